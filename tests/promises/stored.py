"""A home with every stored format in it. Run this to write the archive of a new release.

Records hold absolute paths, so a home is written and opened at one place, in a mount namespace.
"""

import json
import re
import shutil
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from support import SMALL_MODEL
from support.mounts import Mounts, PlacedCli
from support.stores import write_ollama_store

ARCHIVES = Path(__file__).with_name("homes")
QUESTION = "When does the gate open?"
_CENTURY = 100 * 365 * 86400
_FILES = {
    "notes.txt": "The gate opens at nine.\n",
    "garden/bees.md": "# Bees\n\nHoney is harvested in August.\n",
    "garden/gate.md": "# Gate\n\nThe gate opens at nine.\n",
    "home/config.toml": """
[plugins]
deadline_seconds = 30
[internalize]
max_size = "1GB"
[ask]
model = "tiny"
[assistant]
allowed_roots = ["/srv/garden"]
[search]
embedder = "/srv/embedder"
reranker = ""
reader = ""
[share]
url = "/srv/store"
[serve]
max_queue = 8
""",
    "home/generated/profiles/internalizers/fixed.json": json.dumps(
        {
            "name": "fixed",
            "version": "1.0.0",
            "executable": "/srv/fixed.py",
            "default_params": {"rank": 8},
            "adapter_format": "text",
            "determinism_class": "deterministic",
        }
    ),
    "nested.py": """
import inward, inward.runs, os
from inward.runs import Call
from inward_ask import Download, Loader
from inward_ask._fetching.keeping import fetch
kernel = inward.Kernel.load()
outer = Call(at=kernel.now(), kind="tool", name="delegate", span="0a", contains=("0b",))
inward.runs.record_calls(kernel, os.environ["INWARD_RUN"], [outer, Call(at=outer.at, span="0b")])
loader = Loader("https", lambda *_: Download("gate.txt", [b"Nine."], version="1"))
fetch(kernel.context(), loader, "https://127.0.0.1:1/gate.txt", inward.no_progress)
""",
    "fixed.py": """#!/usr/bin/env python3
import json, sys
for name in ("adapter.bin", "extra.txt"):
    open(json.loads(sys.argv[2])["output_dir"] + "/" + name, "w").write("fixed")
""",
}


def ask(cli, artifact_id):
    return cli("ask", "--id", artifact_id, "--max-tokens=6", "--format=json", QUESTION).json


def write(cli):
    for name, text in _FILES.items():
        (path := cli.outside / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_text(text)
    (cli.outside / "fixed.py").chmod(0o755)
    _adopt_models(cli)
    artifacts = _create_artifacts(cli)
    cli("collections", "add", "garden", "garden", "--param=dtype=float32")
    cli("collections", "build", "garden")
    cli("backlog", "add", "outbox", "send the report", "--at=2026-08-01T12:00:00Z")
    report = "-m", "inward", "runs", "observe", "--tokens=1200", "--name=tiny"
    script = f"import os; os.system('python {' '.join(report)}'); exit('out of honey')"
    cli(
        "run",
        "--name=nightly",
        "--ctx-limit=8000",
        "--keep-text",
        "--",
        "python",
        "-c",
        script,
        code=1,
    )
    nightly = cli("runs", "list").json[0]["id"]
    cli("run", "--name=nested", "--", "python", "nested.py")
    nested = cli("runs", "list").json[0]["id"]
    cli("share", "push", artifacts["fixed"])
    cli("share", "export", "--collection=garden", "--output=garden.inward")
    cli("serve", "--print-token")
    session = _park_a_session(cli)
    answers = {name: ask(cli, artifacts[name])["answer"] for name in ("kv", "kv-compact")}
    reads = [
        *(f"internalize inspect --id {artifact_id}" for artifact_id in artifacts.values()),
        *(f"{group} list" for group in ("models", "collections", "backlog", "runs", "assistant")),
        "internalize validate",
        "internalize history",
        f"runs show {nightly}",
        f"runs show {nested}",
        "open --format=json",
        "read https://127.0.0.1:1/gate.txt --format=json",  # nobody listens, so the copy serves
        "models trust",
        "models export tiny",
        "collections show garden",
        "assistant versions",
    ]
    return {
        "artifacts": artifacts,
        "answers": answers,
        "session": session,
        "token": cli("serve", "--print-token").stdout,
        "outputs": {command: cli(*command.split()).json for command in reads},
    }


def _adopt_models(cli):
    _save_tiny_model(cli.outside / "tiny")
    _save_tiny_embedder(cli.outside / "embedder")
    with tempfile.TemporaryDirectory() as folder:
        store = write_ollama_store(Path(folder), cli.outside / "tiny")
        layers = json.loads(next(store.glob("manifests/**/latest")).read_text())["layers"]
        [digest] = (layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
        shutil.copyfile(store / "blobs" / digest.replace(":", "-"), cli.outside / "tiny.gguf")
    cli("models", "adopt", "tiny", "--name=tiny", "--redistributable")
    cli("models", "adopt", "tiny.gguf", "--name=tiny-gguf")
    cli("models", "hide", "tiny-gguf")
    cli("models", "revoke", "ab" * 32)


def _create_artifacts(cli):
    exact = "--model=tiny", "--param=dtype=float32"
    requests = {"noop": (), "fixed": (), "kv": exact, "kv-compact": exact}
    made = {
        name: cli.create("notes.txt", f"--profile={name}", *flags).json["artifact_id"]
        for name, flags in (requests | {"llamacpp": ["--model=tiny-gguf"]}).items()
    }
    for session in ("held", "ended"):
        lease = f"--id={made['noop']}", f"--session={session}"
        cli("internalize", "attach", *lease, f"--lease-seconds={_CENTURY}")
    cli("internalize", "detach", *lease)
    return made


def _park_a_session(cli):
    cli(
        "assistant",
        "chat",
        "--repo=garden",
        "--model=tiny",
        "--profile=kv",
        input=f"{QUESTION}\n/quit\n",
    )
    return cli("assistant", "list").json[0]["session_id"]


def _save_tiny_model(folder):
    """Random weights and a token for each byte, so that it can be stored too."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    words = ["<|im_start|>", "<|im_end|>", *sorted(pre_tokenizers.ByteLevel.alphabet()), "th"]
    bpe = Tokenizer(models.BPE({word: n for n, word in enumerate(words)}, [("t", "h")]))
    bpe.pre_tokenizer, bpe.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=bpe,
        bos_token=words[0],
        eos_token=words[1],
        chat_template=transformers.AutoTokenizer.from_pretrained(SMALL_MODEL).chat_template,
    ).save_pretrained(folder, save_jinja_files=False)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(words),
        num_attention_heads=2,
        num_key_value_heads=1,
        bos_token_id=0,
        eos_token_id=1,
        initializer_range=0.3,
        max_position_embeddings=4096,
        **sizes,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)


def _save_tiny_embedder(folder):
    import transformers

    text = " ".join(_FILES[name] for name in _FILES if name.startswith("garden/")) + QUESTION
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted(set(re.findall(r"\w+|\S", text.lower()))),
    ]
    transformers.BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=len(words), num_attention_heads=2, **sizes)
    transformers.BertModel(config).save_pretrained(folder)


def _without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with Mounts() as namespace:
        placed = PlacedCli(namespace)
        (placed.outside / "expected.json").write_text(json.dumps(write(placed), indent=1))
        with tarfile.open(ARCHIVES / f"{version('inward-core')}.tar.xz", "x:xz") as archive:
            for entry in placed.outside.iterdir():
                archive.add(entry, entry.name, filter=_without_owner)
