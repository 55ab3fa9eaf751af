"""Shares servers between the builds and the runtimes of this process, and stops each in time."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from attrs import define

import inward
from inward_llamacpp._server import Server


@define
class _Running:
    model: inward.Model
    params: Mapping[str, Any]
    server: Server
    holders: int = 0


_running: list[_Running] = []
_kept = Counter[inward.Model]()
_lock = threading.Lock()


@contextmanager
def shared_server(model: inward.Model, params: Mapping[str, Any]) -> Iterator[Server]:
    """The server for these bound parameters."""
    with _lock:
        fitting = (r for r in _running if (r.model, r.params) == (model, params))
        if not (running := next((r for r in fitting if not r.server.has_died), None)):
            _stop_unneeded(making_way_for=model)
            _running.append(running := _Running(model, params, Server(model, params)))
        running.holders += 1
    try:
        yield running.server
    finally:
        with _lock:
            running.holders -= 1
            _stop_unneeded()


@contextmanager
def keeping(model: inward.Model) -> Iterator[None]:
    """Leave a model's server running between its uses."""
    with _lock:
        _kept[model] += 1
    try:
        yield
    finally:
        with _lock:
            _kept[model] -= 1
            _stop_unneeded()


def _stop_unneeded(making_way_for: inward.Model | None = None) -> None:
    for running in list(_running):
        if not running.holders and (not _kept[running.model] or running.model == making_way_for):
            _running.remove(running)
            running.server.stop()
