"""What a sensor remembers of a run's command from one sample to the next."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

from inward import Absent, Context

T = TypeVar("T")

NO_COMMAND = Absent("the run has no command of its own")


class Memory(Generic[T]):
    """`begin` is called at a run's first reading, which comes before its command starts."""

    def __init__(self, begin: Callable[[Context], T]) -> None:
        self._begin, self._by_run = begin, dict[str, T]()

    def of(self, context: Context, *, forget: bool = False) -> T | None:
        if not context.run or context.run.pid == os.getpid():
            return None
        if (run_id := context.run.id) not in self._by_run:
            self._by_run[run_id] = self._begin(context)
        return self._by_run.pop(run_id) if forget else self._by_run[run_id]
