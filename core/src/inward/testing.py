"""pytest fixtures for plugins. Switch them on with `-p inward.testing`.

```python
def test_it_senses(make_kernel):
    assert as_record(sense(make_kernel(my_pack))) == {"battery_percent": 87}
```
"""

import io
import json
import os
from collections.abc import Iterable
from contextlib import redirect_stderr
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Protocol

import pytest
from attrs import frozen

from inward._kernel import Kernel
from inward.cli import Output
from inward.cli._builtins import CORE
from inward.cli._main import run_arguments

__all__ = [
    "Clock",
    "Finished",
    "MakeKernel",
    "RunCommand",
    "clock",
    "home",
    "make_kernel",
    "run_command",
]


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


@frozen
class Finished:
    """What a command left: its exit code, and what it printed."""

    code: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        """The result, which is JSON unless the command prints text in a pipe."""
        return json.loads(self.stdout)


class RunCommand(Protocol):
    """Runs `inward ARGUMENTS…` in this process, with core's commands and just these `plugins`."""

    def __call__(
        self,
        *arguments: object,
        plugins: Iterable[object] = (),
        config: dict[str, Any] | None = None,
    ) -> Finished: ...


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


@pytest.fixture
def run_command(make_kernel: MakeKernel) -> RunCommand:
    """Runs a command as in a pipe, on the test's home: `run_command("sense", plugins=[mine])`."""

    def run(
        *arguments: object, plugins: Iterable[object] = (), config: dict[str, Any] | None = None
    ) -> Finished:
        kernel = make_kernel(CORE, *plugins, config=config)
        stdout, stderr = io.StringIO(), io.StringIO()
        try:
            with redirect_stderr(stderr):
                code = run_arguments(list(map(str, arguments)), Output(stdout), kernel)
        except SystemExit as end:  # as after --help
            code = end.code if isinstance(end.code, int) else int(end.code is not None)
        return Finished(code, stdout.getvalue(), stderr.getvalue())

    return run
