"""Shares engines between the builds and the runtimes of this process, and stops each in time."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from attrs import define

import inward
from inward_llamacpp._engine import Engine


@define
class _Shared:
    home: Path
    engine: Engine
    holders: int = 0


_shared: list[_Shared] = []
_kept = Counter[inward.Model]()
_lock = threading.Lock()


@contextmanager
def shared_engine(
    kernel: inward.Kernel, model: inward.Model, params: Mapping[str, Any]
) -> Iterator[Engine]:
    """The engine for these bound parameters."""
    with _lock:
        wanted = kernel.home, model, params
        fitting = (s for s in _shared if (s.home, s.engine.model, s.engine.params) == wanted)
        if not (shared := next(fitting, None)):
            _stop_unneeded(making_way_for=model)
            _shared.append(shared := _Shared(kernel.home, Engine(kernel, model, params)))
        shared.holders += 1
    try:
        yield shared.engine
    finally:
        with _lock:
            shared.holders -= 1
            _stop_unneeded()


@contextmanager
def keeping(model: inward.Model) -> Iterator[None]:
    """Leave a model's engine running between its uses."""
    with _lock:
        _kept[model] += 1
    try:
        yield
    finally:
        with _lock:
            _kept[model] -= 1
            _stop_unneeded()


def _stop_unneeded(making_way_for: inward.Model | None = None) -> None:
    for shared in list(_shared):
        model = shared.engine.model
        if not shared.holders and (not _kept[model] or model == making_way_for):
            _shared.remove(shared)
            shared.engine.stop()
