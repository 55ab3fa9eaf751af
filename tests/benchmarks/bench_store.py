"""The store at scale: a 2 GB source, and 10,000 artifacts."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import compare, report

import inward
import inward_noop
from inward import internalize

HASH_ONCE = "import hashlib, sys; hashlib.file_digest(open(sys.argv[1], 'rb'), 'sha256')"


def run(*args):
    """Run Python, and give the most memory that it held."""
    process = subprocess.Popen([sys.executable, *map(str, args)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024


def large_source(folder):
    source, block, peaks = folder / "large", os.urandom(1_000_000), []
    with source.open("wb") as file:
        file.writelines([block] * 2_000)
        os.fsync(file.fileno())

    def create():
        flags = "--source", source, "--model=m", "--home", folder / f"home-{len(peaks)}"
        peaks.append(run("-m", "inward", "internalize", "create", *flags))

    peer, ours = compare(lambda: run("-c", HASH_ONCE, source), create, rounds=7)
    report(
        "noop on 2 GB over one SHA-256 pass",
        ours / peer,
        f"{ours:.2f} s against {peer:.2f} s",
        at_most=1.3,
    )
    report("noop on 2 GB, peak MB", max(peaks) / 1e6, at_most=100)
    source.unlink()


def store_of(folder, count):
    """Every tenth artifact is leased, each to a session of its own."""
    kernel = inward.Kernel([inward_noop], home=folder / f"store-{count}")
    (source := folder / "small").write_text("text")
    for number in range(count):
        artifact_id = internalize.create(kernel, source, model=f"m{number}").artifact_id
        if not number % 10:
            internalize.attach(kernel, artifact_id, session=f"s{number}")
    return kernel, artifact_id


def many_artifacts(folder):
    small, medium, large = (store_of(folder, count) for count in (10, 1_000, 10_000))
    os.sync()
    for name, operation in {
        "attach": lambda kernel, found: internalize.attach(kernel, found, session="s"),
        "inspect": internalize.inspect,
    }.items():
        few, many = compare(*(lambda s=s, f=operation: f(*s) for s in (small, large)), rounds=200)
        report(
            f"{name}, 10,000 artifacts over 10", many / few, f"{many * 1000:.2f} ms", at_most=1.2
        )
    for name, operation in {"list": internalize.list_artifacts, "gc": internalize.gc}.items():
        few, many = compare(*(lambda k=k, f=operation: f(k) for k, _ in (medium, large)), rounds=3)
        report(f"{name}, 10,000 artifacts over 1,000", many / few, f"{many:.2f} s; linear is 10")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        large_source(Path(scratch))
        many_artifacts(Path(scratch))
