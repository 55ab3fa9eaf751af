"""Builds a `kv` adapter, after making sure that it will fit."""

import math
from functools import partial
from pathlib import Path

import torch
from safetensors import safe_open

import inward
from inward.capabilities import advertise
from inward.internalize import BuildRequest
from inward.prompting import check_room, document_tokens, shared_length
from inward_transformers import _adapter, _cache
from inward_transformers._engine import Engine
from inward_transformers._runtime import engine_for


def build(request: BuildRequest) -> None:
    request.progress("Loading the tokenizer")
    engine = engine_for(request)
    snapshot = read_document(request, engine, earlier=_earlier_snapshot(request, engine))
    request.progress("Saving the state")
    _adapter.save(snapshot, request.adapter)


def read_document(
    request: BuildRequest,
    engine: Engine,
    *,
    earlier: _adapter.Snapshot | None = None,
    share_on_disk: float = 1,
) -> _adapter.Snapshot:
    """The exact state after the document. What it shares with an `earlier` one is copied."""
    dtype, today = request.params["dtype"], earlier.today if earlier else request.context.now.date()
    prompt = partial(engine.prompter.prompt, request.text, today=today)
    tokens = document_tokens(request, engine.window, engine.prompter.count, prompt)
    size = _cache.estimate_bytes(engine.config, len(tokens), getattr(torch, dtype))
    check_room(
        request, size, free_memory=_free_memory(request, engine), share_on_disk=share_on_disk
    )

    request.progress("Loading the model")
    network, reused = engine.network(dtype), 0
    cache, label = _cache.new_cache(network.config, len(tokens)), f"Reading {request.source.name}"
    if earlier:
        wanted = shared_length(earlier.tokens, tokens)
        reused = _cache.restore(cache, earlier.state, saved=len(earlier.tokens), wanted=wanted)
        del earlier
    request.progress(label, reused, len(tokens), unit="tokens")
    for done, _ in network.read(tokens[reused:], cache):
        request.progress(label, reused + done, len(tokens), unit="tokens")
    return _adapter.Snapshot(request.text, today, tokens, _cache.export(cache))


def _earlier_snapshot(request: BuildRequest, engine: Engine) -> _adapter.Snapshot | None:
    """That of the same file before an edit, from the same weights in the same number format."""
    previous = request.previous
    if previous and previous.params == request.params:
        return _adapter.read(previous.adapter, engine.device)
    return None


def _free_memory(request: BuildRequest, engine: Engine) -> int | None:
    """What is left for the state beside the weights, or `None` if nobody can say."""
    if engine.device.type == "cuda":
        free: int | None = torch.cuda.mem_get_info(engine.device)[0]
    else:
        found = (c for c in advertise(request.context.kernel) if c.id == "mem.system")
        free = next((capability.attrs.get("free") for capability in found), None)
    if free is None or engine.is_loaded(dtype := request.params["dtype"]):
        return free
    shards = [file for file in request.model.files if file.suffix == ".safetensors"]
    weights = sum(map(_count_numbers, shards)) * getattr(torch, dtype).itemsize
    # While they load, the files are in memory too.
    files = 0 if engine.device.type == "cuda" else sum(file.stat().st_size for file in shards)
    if weights + files > free:
        raise inward.InwardError(
            f"Loading {engine.name} in {dtype} needs {weights + files:,} bytes of memory, and only "
            f"{free:,} are free.",
            recovery="Free some memory, or use a smaller model or --profile llamacpp.",
            code="E_NO_ROOM",
        )
    return int(free - weights)


def _count_numbers(shard: Path) -> int:
    with safe_open(shard, framework="pt") as file:
        return sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
