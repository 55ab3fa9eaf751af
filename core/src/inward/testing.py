"""pytest fixtures for plugins. Switch them on with `-p inward.testing`.

```python
def test_it_senses(make_kernel):
    assert as_record(sense(make_kernel(my_pack))) == {"battery_percent": 87}
```
"""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Protocol

import pytest

from inward._kernel import Kernel

__all__ = ["Clock", "MakeKernel", "clock", "home", "make_kernel"]


class Clock:
    """A clock that moves only when told to."""

    def __init__(self) -> None:
        self.time = datetime(2026, 8, 1, 12, 0, 7, tzinfo=UTC)

    def __call__(self) -> datetime:
        return self.time

    def advance(self, seconds: float) -> None:
        """Let time pass."""
        self.time += timedelta(seconds=seconds)


class MakeKernel(Protocol):
    """Makes a kernel of just these plugins. `config` stands in for the home's `config.toml`."""

    def __call__(self, *plugins: object, config: dict[str, Any] | None = None) -> Kernel: ...


@pytest.fixture
def home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A home that does not exist yet. Child processes get it too, and no other `INWARD_` value."""
    for name in [name for name in os.environ if name.startswith("INWARD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("INWARD_HOME", str(path := tmp_path / "home"))
    return path


@pytest.fixture
def clock() -> Clock:
    """The clock of this test's kernels."""
    return Clock()


@pytest.fixture
def make_kernel(home: Path, clock: Clock) -> MakeKernel:
    """Makes kernels with discovery off, on the temporary home and the fixed clock."""
    return lambda *plugins, config=None: Kernel(plugins, home=home, config=config, clock=clock)
