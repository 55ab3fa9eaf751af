"""The progress bar."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.table import Column

from inward._support.text import one_line
from inward._values import Progress
from inward.cli import draw


@contextmanager
def progress_bar(console: Console) -> Iterator[Progress]:
    """One line that shows the current stage, and is gone at the end."""
    bar = bars.Progress(
        bars.SpinnerColumn(style=draw.ACCENT),
        bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
        bars.BarColumn(bar_width=24, complete_style=draw.ACCENT, pulse_style=draw.ACCENT),
        bars.TextColumn("{task.fields[count]}", style="dim", markup=False),
        bars.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    stage: dict[str, bars.TaskID] = {}
    lock = threading.Lock()  # downloads and hashing report from several threads

    def report(label: str, done: int = 0, total: int | None = None, *, unit: str = "") -> None:
        count = _count(done, total, unit)
        with lock:
            if label not in stage:
                if stage:
                    bar.remove_task(stage.popitem()[1])
                stage[label] = bar.add_task(one_line(label), total=total, count=count)
            bar.update(stage[label], completed=done, total=total, count=count)

    with bar:
        yield report


def _count(done: int, total: int | None, unit: str) -> str:
    if not total:
        return ""
    if unit == "bytes":
        return f"{draw.size(done)} of {draw.size(total)}"
    return one_line(f"{done:,} of {total:,} {unit}")
