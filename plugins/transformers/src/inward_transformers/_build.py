"""Builds a `kv` adapter, after making sure that it will fit."""

from shutil import disk_usage

import torch

import inward
from inward.capabilities import advertise
from inward.internalize import BuildRequest, ContextLengthError
from inward_transformers import _adapter, _cache
from inward_transformers._binding import DTYPES
from inward_transformers._engine import Engine

ANSWER_ROOM = 256  # tokens left free for a question and its answer
_SAMPLE_CHARACTERS_PER_TOKEN = 16  # far above real text, so a sample this long overfills a window


def build(request: BuildRequest) -> None:
    request.progress("Loading the tokenizer")
    engine, dtype = Engine.of(request.model), request.params["dtype"]
    today = request.context.now.date()
    _refuse_far_too_long(request, engine)
    tokens = engine.prompter.prefix(request.text, today)
    _check_window(request, engine, len(tokens))
    _check_space(request, engine, _cache.estimate_bytes(engine.config, len(tokens), DTYPES[dtype]))

    request.progress("Loading the model")
    network = engine.network(dtype)
    cache, label = _cache.new_cache(network.config, len(tokens)), f"Reading {request.source.name}"
    request.progress(label, 0, len(tokens), unit="tokens")
    for done, _ in network.read(tokens, cache):
        request.progress(label, done, len(tokens), unit="tokens")
    request.progress("Saving the state")
    snapshot = _adapter.Snapshot(request.text, today, tokens, _cache.export(cache))
    _adapter.save(snapshot, request.adapter)


def _refuse_far_too_long(request: BuildRequest, engine: Engine) -> None:
    """Tokenizing a huge file just to refuse it would take minutes and gigabytes."""
    if engine.window and len(request.text) > (size := engine.window * _SAMPLE_CHARACTERS_PER_TOKEN):
        counted = engine.prompter.count(request.text[:size])
        if counted > engine.window:
            _check_window(request, engine, counted * len(request.text) // size, about="about ")


def _check_window(request: BuildRequest, engine: Engine, tokens: int, about: str = "") -> None:
    if engine.window and tokens > engine.window - (room := min(ANSWER_ROOM, engine.window // 4)):
        raise ContextLengthError(
            f"{request.source.name} takes {about}{tokens} tokens, but the window of "
            f"{request.model.name} is {engine.window} tokens, and {room} must stay free to answer.",
            recovery="Use a shorter document, or a model with a larger window.",
        )


def _check_space(request: BuildRequest, engine: Engine, state_bytes: int) -> None:
    free = {"disk space": disk_usage(request.scratch).free, "memory": _free_memory(request, engine)}
    for resource, available in free.items():
        if available is not None and state_bytes > available:
            raise inward.InwardError(
                f"The state of {request.source.name} needs {state_bytes:,} bytes of {resource}, "
                f"and only {available:,} are free.",
                recovery=f"Free some {resource}, or use a shorter document or a smaller model.",
                code="E_NO_ROOM",
            )


def _free_memory(request: BuildRequest, engine: Engine) -> int | None:
    """What is left for the state beside the weights, or `None` if nobody can say."""
    if engine.device.type == "cuda":
        free: int | None = torch.cuda.mem_get_info(engine.device)[0]
    else:
        found = (c for c in advertise(request.context.kernel) if c.id == "mem.system")
        free = next((capability.attrs.get("free") for capability in found), None)
    if free is None or engine.is_loaded(request.params["dtype"]):
        return free
    return max(0, free - sum(file.stat().st_size for file in request.model.files))
