"""Builds a `kv-compact` adapter, and mounts one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch

import inward
from inward.internalize import BuildRequest, ModelError, Runtime
from inward_transformers import _adapter
from inward_transformers._adapter import Snapshot
from inward_transformers._build import read_document
from inward_transformers._cache import State
from inward_transformers._compact import _codec
from inward_transformers._compact._blocks import Blocks
from inward_transformers._compact._rehearsal import Rehearsal, recitals
from inward_transformers._compact._selection import choose, gather
from inward_transformers._decoder import MODELS, Decoder, covers
from inward_transformers._engine import Engine, Network
from inward_transformers._mount import KvMount
from inward_transformers._runtime import KvRuntime, engine_for

_USUAL_RANK = 0.85  # an entry that is worth more than this share of all gets the usual step


def build(request: BuildRequest) -> None:
    request.progress("Loading the tokenizer")
    engine = _covered(engine_for(request))
    keep, bits = request.params["keep"], request.params["bits"]
    exact = read_document(request, engine, share_on_disk=keep * bits / 16)
    decoder = engine.network(request.params["dtype"]).decoder
    rehearsal = _rehearse(request, engine, decoder, exact)
    request.progress("Compacting the state")
    state = compact(decoder, exact.state, rehearsal, keep, bits)
    _adapter.save(exact._replace(state=state), request.adapter)


@torch.inference_mode()
def compact(
    decoder: Decoder, state: State, rehearsal: Rehearsal, keep: float, bits: float
) -> State:
    """The tensors to store for an exact state."""
    layers = range(len(decoder.layers))
    worth, sensitivity = map(torch.stack, zip(*map(rehearsal.effects, layers), strict=True))
    usual = worth.flatten().kthvalue(round(worth.numel() * _USUAL_RANK)).values
    chosen = choose(worth, keep)
    scaled = [
        _codec.scale(
            decoder,
            gather(state, layer, chosen[layer], rehearsal),
            rehearsal.queries(layer)[0],
            sensitivity[layer],
            usual,
        )
        for layer in layers
    ]
    return _codec.encode(scaled, bits)


@contextmanager
def load(model: inward.Model) -> Iterator[Runtime]:
    yield KvRuntime(_covered(Engine(model)), _mount)


def _mount(engine: Engine, network: Network, adapter: Path) -> KvMount:
    packed = _adapter.read(adapter, torch.device("cpu"))
    blocks = Blocks(_codec.decode(network.decoder, packed.state), len(packed.tokens))
    return KvMount(engine, network, packed._replace(state={}), compact=blocks)


def _rehearse(
    request: BuildRequest, engine: Engine, decoder: Decoder, exact: Snapshot
) -> Rehearsal:
    length, body = len(exact.tokens), engine.prompter.encode(exact.document)
    rehearsal = Rehearsal(decoder, exact.state, length)
    prompt = partial(engine.prompter.prompt, exact.document, today=exact.today)
    room = (engine.window or sys.maxsize) - length
    label = f"Weighing {request.source.name}"
    request.progress(label, 0, len(body), unit="tokens")
    for done, tokens in recitals(body, engine.tokenizer.decode, prompt, saved=length, room=room):
        rehearsal.repeat(tokens)
        request.progress(label, done, len(body), unit="tokens")
    return rehearsal


def _covered(engine: Engine) -> Engine:
    if not covers(engine.config):
        raise ModelError(
            f"The profile kv-compact cannot run {engine.name}, a {engine.config.model_type} model. "
            f"It takes {', '.join(sorted(MODELS))}, with full attention and plain weights.",
            recovery="Use --profile kv.",
            code="E_UNSUPPORTED_MODEL",
        )
    return engine
