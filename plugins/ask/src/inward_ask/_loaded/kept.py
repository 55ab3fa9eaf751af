"""The small models of retrievers, rerankers and checks. They idle out with the language models."""

import threading
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import inward

T = TypeVar("T")

_MAX_KEPT = 8
_lock = threading.Lock()
_kept = WeakKeyDictionary[inward.Kernel, dict[Hashable, tuple[Any, datetime]]]()


def keep_loaded(kernel: inward.Kernel, key: Hashable, load: Callable[[], T]) -> T:
    """What `load` gives, which is kept under `key` until it has been idle for as long as a model.

    A kernel keeps the eight that were used last. Raises what `load` does.
    """
    with _lock:
        own = _kept.setdefault(kernel, {})
        value: T = own.pop(key)[0] if key in own else load()
        own[key] = value, kernel.now()
        if len(own) > _MAX_KEPT:
            del own[next(iter(own))]
        return value


def unload_kept(kernel: inward.Kernel, idle_seconds: float) -> bool:
    """Says whether any went."""
    if _lock.locked():  # one is loading, which may take long
        return False
    with _lock:
        own, since = _kept.get(kernel, {}), kernel.now() - timedelta(seconds=idle_seconds)
        idle = [key for key, (_, used) in own.items() if used <= since]
        for key in idle:
            del own[key]
    return bool(idle)
