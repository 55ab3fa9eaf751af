"""Adoption and a full check beside OpenSSF model-signing, and advertising many models."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import compare, peak_memory, report

import inward
import inward_models
from inward.capabilities import advertise
from support.weights import safetensors_header

SHARDS, SHARD_BYTES = 4, 500_000_000


def write_model(folder, shards, size):
    folder.mkdir(parents=True)
    for name in ("config.json", "tokenizer.json"):
        (folder / name).write_text("{}")
    for number in range(1, shards + 1):
        with (folder / f"model-{number:05}-of-{shards:05}.safetensors").open("wb") as file:
            file.write(safetensors_header(size))
            file.writelines([os.urandom(min(size, 10**6))] * max(1, size // 10**6))
            os.fsync(file.fileno())
    return folder


def hashing(scratch):
    from model_signing import hashing

    folder = write_model(scratch / "model", SHARDS, SHARD_BYTES)
    kernel = inward.Kernel.load(home=scratch / "home")
    peer, *ours = compare(
        partial(hashing.hash, folder),
        partial(inward_models.adopt, kernel, folder),
        partial(inward_models.verify, kernel, "model"),
        rounds=7,
    )
    for what, seconds in zip(("adopt", "full verify"), ours, strict=True):
        detail = f"{2 / seconds:.1f} GB/s against {2 / peer:.1f}"
        report(f"{what}, times as fast as model-signing", peer / seconds, detail, at_least=2)
    subprocess.run([sys.executable, __file__, scratch], check=True)


def memory(scratch):
    """Runs in a process of its own, so that the peer is not in its peak."""
    kernel = inward.Kernel.load(home=scratch / "home")
    inward_models.verify(kernel, inward_models.adopt(kernel, scratch / "model").name)
    report("peak memory of both, MB", peak_memory() / 1e6, at_most=150)


def advertising(scratch):
    few, many = (inward.Kernel([inward_models], home=scratch / name) for name in ("few", "many"))
    for number in range(1000):
        folder = write_model(scratch / "small" / str(number), 2, 100)
        for kernel in (few, many)[number >= 100 :]:
            inward_models.adopt(kernel, folder)
    assert len(advertise(many)) == 1000
    small, large = compare(partial(advertise, few), partial(advertise, many), rounds=7)
    report("advertising 1,000 models over 100", large / small, f"{large:.2f} s; linear is 10")


if __name__ == "__main__":
    if sys.argv[1:]:
        memory(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            hashing(Path(temporary))
            advertising(Path(temporary))
