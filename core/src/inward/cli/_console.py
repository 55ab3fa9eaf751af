"""The rich console, and the layout that needs to know its width."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

from rich.console import Console, ConsoleOptions, RenderableType
from rich.panel import Panel
from rich.table import Table

SIDE_BY_SIDE_WIDTH = 100


class PlainConsole(Console):
    """Reads no markup or emoji codes into text, and leaves a closed pipe to its caller."""

    def __init__(self, file: TextIO) -> None:
        super().__init__(file=file, markup=False, emoji=False, highlight=False)
        if not self.width or "COLUMNS" not in os.environ:
            self.width = self.width or 80
            with suppress(OSError):  # rich would measure descriptor 1, which is not ours any more
                self.width = os.get_terminal_size(file.fileno()).columns or self.width

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


class SideBySide:
    """Two panels of one height, or one above the other in a narrow terminal."""

    def __init__(self, left: Panel, right: Panel) -> None:
        self._panels = left, right

    def __rich_console__(
        self, console: Console, options: ConsoleOptions
    ) -> Iterator[RenderableType]:
        if options.max_width < SIDE_BY_SIDE_WIDTH:
            yield from self._panels
            return
        left = options.max_width * 54 // 100
        widths = left, options.max_width - left
        sized = list(zip(self._panels, widths, strict=True))
        height = max(len(console.render_lines(p, options.update_width(w))) for p, w in sized)
        row = Table.grid()
        for panel, width in sized:
            panel.height = height
            row.add_column(width=width)
        row.add_row(*self._panels)
        yield row
