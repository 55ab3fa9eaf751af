"""`inward ask` through a server beside a stock script, and its memory over 1,000 requests."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
from measuring import report
from subject import MODEL, QUESTION, write_document

import inward
from inward import internalize
from support import Cli
from support.serving import chat, serving_process

STOCK = """
import sys, torch, transformers
name, dtype, path, question = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, dtype))
chat = [{"role": "user", "content": open(path).read() + "\\n\\n" + question}]
prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
print(tokenizer.decode(model.generate(**prompt, max_new_tokens=1)[0, -1:]), flush=True)
"""


def until_first_byte(command, env):
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout.read(1)
        seconds = time.perf_counter() - started
        process.communicate()
    return seconds


def whole_process(scratch):
    cli, source = Cli(scratch / "home", scratch), write_document(scratch / "document.md")
    with serving_process(cli, "--source", source, "--model", MODEL, "--profile=kv") as server:
        dtype = internalize.verify(inward.Kernel(home=cli.home), server.names[0]).params["dtype"]
        stock = [sys.executable, "-c", STOCK, MODEL, dtype, source, QUESTION]
        ask = [
            *cli.command,
            "ask",
            "--source",
            source,
            "--model",
            MODEL,
            "--profile=kv",
            "--max-tokens=1",
            QUESTION,
        ]
        rounds = [[until_first_byte(c, cli.env()) for c in (stock, ask)] for _ in range(4)]
    peer, ours = map(median, zip(*rounds[1:], strict=True))
    report(
        "ask through a server, times sooner",
        peer / ours,
        f"{ours:.2f} s against {peer:.1f} s",
        at_least=20,
    )


def memory(scratch, name):
    """Eight documents take turns under a cap that holds about three."""
    sources = [write_document(scratch / f"{number}.md", 150 + number) for number in range(8)]
    flags = "--source", *sources, "--model", MODEL, "--profile", name, "--max-adapter-bytes=20MB"
    with serving_process(Cli(scratch / f"{name}-home", scratch), *flags) as server:
        sizes = {}
        for number in range(1, 1001):
            chat(server, f"Fact {number}?", model=server.names[number % 8], max_tokens=2)
            if number in (100, 1000):
                sizes[number] = resident(psutil.Process(server.pid))
    detail = f"{sizes[100] / 1e6:.0f} MB, then {sizes[1000] / 1e6:.0f} MB"
    report(
        f"{name}: memory growth in %, request 100 to 1,000",
        (sizes[1000] / sizes[100] - 1) * 100,
        detail,
        at_most=5,
    )


def resident(process):
    total = 0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        whole_process(folder := Path(temporary))
        memory(folder, "kv")
        memory(folder, "llamacpp")
