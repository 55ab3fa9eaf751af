"""Whole `inward ask` processes on a cache hit, beside `kv` and a llama-server that reads cold.

LLAMA_SERVER names a llama-server that was built for this processor.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
from measuring import compare, report
from subject import HANDBOOK, QUESTION, write_document
from transformers import AutoTokenizer

from inward_models import DEFAULT_MODEL
from support import ROOT
from support.models import cold_prompt
from support.stores import free_port

ANSWER_TOKENS = 20


def ask_command(home, source, profile):
    """`llamacpp` runs from what the README's first command installs, beside the home."""
    python = sys.executable if profile == "kv" else home.with_name("env") / "bin" / "python"
    flags = f"--home={home}", f"--profile={profile}", f"--max-tokens={ANSWER_TOKENS}"
    return [
        python,
        "-m",
        "inward",
        "ask",
        f"--model={DEFAULT_MODEL}",
        *flags,
        "--source",
        source,
        QUESTION,
    ]


class Ask:
    def __init__(self, home, source, profile):
        self.command, self.rates = ask_command(home, source, profile), []

    def __call__(self):
        """The rate is that at which the answer reaches the pipe."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(self.command, **pipes) as process:
            pieces = iter(lambda: os.read(process.stdout.fileno(), 1000), b"")
            arrivals = [time.perf_counter() for piece in pieces if piece != b"\n"]
        assert process.returncode == 0
        self.rates.append((len(arrivals) - 1) / (arrivals[-1] - arrivals[0]))


class ColdServer:
    """With its own defaults, on the same GGUF file, and given the prompt as ids."""

    def __init__(self, weights, source):
        self.weights, self.rates = weights, []
        tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
        prompt = cold_prompt(tokenizer, source.read_text(), QUESTION)
        settings = {"n_predict": ANSWER_TOKENS, "temperature": 0, "ignore_eos": True}
        self.body = json.dumps({"prompt": prompt, **settings}).encode()

    def __call__(self):
        port = free_port()
        command = [os.environ["LLAMA_SERVER"], "--model", self.weights, "--port", str(port)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            reply = None
            while not reply and process.poll() is None:
                time.sleep(0.005)
                with suppress(OSError):
                    reply = json.load(urlopen(f"http://127.0.0.1:{port}/completion", self.body))
            process.kill()
        timings = reply["timings"]
        self.rates.append((timings["predicted_n"] - 1) / timings["predicted_ms"] * 1000)


def timed(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def race(home, source, name, *, rounds, over_kv, over_server=None, rate=None):
    ours, kv = Ask(home, source, "llamacpp"), Ask(home, source, "kv")
    first, first_kv = timed(ours), timed(kv)
    weights = max(home.rglob("weights.bin"), key=os.path.getsize)  # the other is the reader's
    server = ColdServer(weights, source)
    own, torch, cold = compare(ours, kv, server, rounds=rounds)
    report(f"{name}: sooner than kv", torch / own, f"{own:.2f} s, {torch:.2f} s", at_least=over_kv)
    report(f"{name}: sooner than a cold server", cold / own, f"{cold:.2f} s", at_least=over_server)
    own, cold = statistics.median(ours.rates), statistics.median(server.rates)
    detail = f"{own:.1f} tokens a second, {cold:.1f}"
    report(f"{name}: decoding, over the server's", own / cold, detail, at_least=rate)
    report(f"{name}: first ask, over kv's", first / first_kv, f"{first:.1f} s, {first_kv:.1f} s")


def peak_memory(command):
    """The resident sizes of the process and its children together, the mapped weights included."""
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = process, *process.children(recursive=True)
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.01)
    return peak


def install(folder):
    """Gives the bytes that it takes on disk."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", f"{ROOT}[local]"], check=True)
    return int(subprocess.check_output(["du", "-s", "--block-size=1", folder]).split()[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary, "home")
        report("environment, MB", install(home.with_name("env")) / 1e6, at_most=450)
        race(home, HANDBOOK, "handbook", rounds=7, over_kv=6, over_server=3, rate=0.9)
        memory = peak_memory(ask_command(home, HANDBOOK, "llamacpp"))
        report("handbook: peak memory, MB", memory / 1e6, at_most=600)
        long = write_document(Path(temporary, "document.md"))
        race(home, long, "4,000 tokens", rounds=3, over_kv=3.5)
