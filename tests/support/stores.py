"""Model stores, as their real programs write them."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support import SMALL_MODEL, need, wait_until


def download(**options):
    from huggingface_hub import snapshot_download

    wanted = [
        "model.safetensors",
        "*config.json",
        "tokenizer.json",
        "special*",
        "vocab*",
        "merges*",
    ]
    return Path(snapshot_download(SMALL_MODEL, allow_patterns=wanted, **options))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_ollama(folder, **settings):
    """Gives the options with which its command line reaches it."""
    need(shutil.which("ollama"), "ollama")
    own = {"HOME": folder, "OLLAMA_MODELS": folder / "store", "OLLAMA_NO_CLOUD": 1} | settings
    # In one conda prefix with llama.cpp, Ollama would load that one's ggml, and crash.
    prefix = Path(shutil.which("ollama")).parents[1]
    if (library := prefix / "lib" / "ollama" / "libggml-base.so").exists():
        own["LD_PRELOAD"] = library
    own["OLLAMA_HOST"] = f"127.0.0.1:{free_port()}"
    options = {"env": os.environ | {k: str(v) for k, v in own.items()}, "cwd": folder}
    options |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["ollama", "serve"], **options) as server:
        try:
            wait_until(lambda: subprocess.call(["ollama", "list"], **options) == 0)
            yield options
        finally:
            server.terminate()


def write_ollama_store(folder, model=None):
    shutil.copytree(model or download(), folder / "source")
    (folder / "Modelfile").write_text("FROM ./source\nPARAMETER temperature 0\n")
    with running_ollama(folder) as options:
        subprocess.run(["ollama", "create", "smol", "-q", "q8_0"], check=True, **options)
    return folder / "store"
