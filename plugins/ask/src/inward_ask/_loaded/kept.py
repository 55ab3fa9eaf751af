"""The small models of retrievers, rerankers and checks. They idle out with the language models."""

import threading
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from attrs import define, field

import inward

T = TypeVar("T")

_MAX_KEPT = 8
_UNLOADED = object()


@define
class _Slot:
    """It has a lock of its own, so that a long load holds up no other model."""

    used: datetime
    lock: threading.Lock = field(factory=threading.Lock)
    value: Any = _UNLOADED


_lock = threading.Lock()
_kept = WeakKeyDictionary[inward.Kernel, dict[Hashable, _Slot]]()


def keep_loaded(kernel: inward.Kernel, key: Hashable, load: Callable[[], T]) -> T:
    """What `load` gives, which is kept under `key` until it has been idle for as long as a model.

    A kernel keeps the eight that were used last. Raises what `load` does.
    """
    with _lock:
        own = _kept.setdefault(kernel, {})
        own[key] = slot = own.pop(key, None) or _Slot(kernel.now())
        if len(own) > _MAX_KEPT:
            del own[next(iter(own))]
    with slot.lock:
        if slot.value is _UNLOADED:
            slot.value = load()
        slot.used = kernel.now()
        return cast("T", slot.value)


def unload_kept(kernel: inward.Kernel, idle_seconds: float) -> bool:
    """Says whether any went."""
    with _lock:
        own, since = _kept.get(kernel, {}), kernel.now() - timedelta(seconds=idle_seconds)
        idle = [key for key, slot in own.items() if slot.used <= since and not slot.lock.locked()]
        for key in idle:
            del own[key]
    return bool(idle)
