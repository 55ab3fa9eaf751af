"""A second home's first answer, over S3 on loopback; a transfer's memory; a lookup's cost."""

import json
import os
import re
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import tomlkit
from bench_status import INWARD
from measuring import compare, report
from subject import write_document

import inward
from inward_share._store import Store
from support.s3 import s3_server


def home_with(folder, table):
    folder.mkdir()
    (folder / "config.toml").write_text(tomlkit.dumps({"share": table}))
    return folder


def inward_in(home, *arguments):
    """The result, the seconds, and the peak memory in MB."""
    command, began = [INWARD, *arguments, "--home", home, "--format=json"], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        result = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    return result, time.perf_counter() - began, usage.ru_maxrss / 1024


def first_answer(scratch, table, log):
    source = write_document(scratch / "long.md")
    (short := scratch / "short.md").write_text("The gate opens at nine.")
    strong, weak, third = (home_with(scratch / name, table) for name in ("strong", "weak", "third"))
    ask = "ask", "--max-tokens=20", "When do backups run?", "--source"
    for home in (strong, weak):  # the model is converted once in each home, whoever reads
        log.write_text("")
        inward_in(home, *ask, short)
    report(
        "requests for a miss",
        len(re.findall(r"serve s3: (?:LIST BUCKET|GET OBJECT|HEAD OBJECT)", log.read_text())),
        at_most=1,
    )
    read, reading, _ = inward_in(strong, *ask, source)
    [pushed], _, pushing = inward_in(strong, "share", "push", read["artifact_id"])
    for home in (weak, third):
        inward_in(home, "models", "trust", pushed["signer"])
    fetched, fetching, _ = inward_in(weak, *ask, source)
    assert (fetched["fetched"], fetched["answer"]) == (True, read["answer"])
    detail = f"{fetching:.1f} s against {reading:.1f} s; {read['tokens_reused']:,} tokens"
    report("first answer, reading over fetching", reading / fetching, detail, at_least=10)
    pulled, _, pulling = inward_in(third, "share", "pull", "--source", source)
    assert pulled["fetched"] == 1
    size = f"of {pushed['size_bytes'] / 1e6:.0f} MB"
    report("MB for a push", pushing, size, at_most=150)
    report("MB for a pull", pulling, size, at_most=150)


def filled(bucket, count):
    """Gives one of the keys."""
    for _ in range(count):
        key = os.urandom(32).hex()
        (folder := bucket / f"{count}/v1/{key[:2]}/{key[:32]}").mkdir(parents=True)
        (folder / f"{key[32:]}.{'0' * 64}").touch()
    return key


def lookup(scratch):
    keys = {count: filled(scratch / "s3" / "team", count) for count in (100, 100_000)}
    with s3_server(scratch / "s3", "--dir-cache-time=5m") as table:
        lookups = []
        for count, key in keys.items():
            config = {"share": table | {"url": f"s3://team/{count}"}}
            lookups.append(partial(Store(inward.Kernel(home=scratch, config=config)).related, key))
            assert len(lookups[-1]()) == 1
        few, many = compare(*lookups, rounds=50)
    report("a lookup among 100,000 over among 100", many / few, f"{many * 1e3:.1f} ms", at_most=1.2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        log = scratch / "rclone.log"
        with s3_server(scratch / "s3", "-vv", f"--log-file={log}") as table:
            first_answer(scratch, table, log)
        lookup(scratch)
