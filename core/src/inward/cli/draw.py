"""The parts that every view is drawn from. Text stays text, and rich is imported only on use."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from inward._support.text import counted, one_line

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.panel import Panel
    from rich.text import Text

__all__ = [
    "ACCENT",
    "bars",
    "counted",
    "duration",
    "gauge",
    "lines",
    "panel",
    "size",
    "stack",
    "state",
    "table",
    "text",
]

Piece: TypeAlias = "str | tuple[object, str] | Text"

# The terminal's own sixteen colours, so that light and dark themes both stay readable.
ACCENT = "cyan"
_STYLES = {
    "green": "ok present valid loaded available succeeded ready routed settled verified yes",
    "yellow": "warning degraded best-effort busy reserved expired lost half-built newer-format "
    "untrusted unchecked stranded",
    "red": "error failed integrity-failed damaged refused revoked no",
    ACCENT: "running parked provisioning working awaiting_operator",
}


def text(*pieces: Piece) -> Text:
    """One line from strings and `(value, style)` pairs, with control characters spelled out."""
    from rich.text import Text

    line = Text(overflow="fold")
    for piece in pieces:
        if isinstance(piece, Text):
            line.append_text(piece)
        else:
            value, style = piece if isinstance(piece, tuple) else (piece, "")
            line.append(one_line(str(value)), style)
    return line


def lines(parts: Iterable[Text]) -> Text:
    """Several lines in one cell."""
    from rich.text import Text

    return Text("\n").join(parts)


def state(word: str, *label: Piece) -> Text:
    """A dot in the colour of a state, then the label or the state itself."""
    colour = next((c for c, words in _STYLES.items() if word in words.split()), "dim")
    mark = {"green": "●", "yellow": "▲", "red": "✗", ACCENT: "◐"}.get(colour, "○")
    return text((f"{mark} ", colour), *label or [(word, colour)])


def gauge(fraction: float, *, width: int = 10, colour: str | None = None) -> Text:
    """A bar that turns from green through yellow to red as it fills."""
    filled = round(min(max(fraction, 0), 1) * width)
    colour = colour or ("green" if fraction < 0.7 else "yellow" if fraction < 0.9 else "red")
    return text(("━" * filled, colour), ("─" * (width - filled), "bright_black"))


def bars(fractions: Iterable[float | None], *, colour: str = ACCENT) -> Text:
    """A small chart, one character for each value from 0 to 1. `None` leaves a gap."""
    return text(
        *(
            ("·", "bright_black")
            if f is None
            else ("▁▂▃▄▅▆▇█"[round(min(max(f, 0), 1) * 7)], colour)
            for f in fractions
        )
    )


def size(count: float) -> str:
    """A number of bytes for people, in decimal units."""
    from rich.filesize import decimal

    return decimal(int(count))


def duration(seconds: float) -> str:
    """A length of time for people: `40 ms`, `2.5 s`, `3m 20s` or `5h 07m`."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes:
        return f"{minutes // 60}h {minutes % 60:02}m" if minutes >= 60 else f"{minutes}m {rest:02}s"
    return f"{seconds * 1000:.0f} ms" if 0 < seconds < 0.9995 else f"{round(seconds, 1):g} s"


def table(
    rows: Iterable[Sequence[Piece]], *, headers: Sequence[str] = (), empty: str = "none"
) -> RenderableType:
    """Aligned rows. A header that starts with `>` aligns its column to the right."""
    from rich.table import Table

    if not (cells := [[text(cell) for cell in row] for row in rows]):
        return text((empty, "dim"))
    grid = Table(box=None, show_header=bool(headers), header_style="dim", pad_edge=False)
    for header in headers or [""] * len(cells[0]):
        justify = header.startswith(">")
        grid.add_column(header.lstrip(">"), justify="right" if justify else "left", overflow="fold")
    for row in cells:
        grid.add_row(*row)
    return grid


def stack(*parts: RenderableType) -> RenderableType:
    """Parts, one below the other."""
    from rich.console import Group

    return Group(*parts)


def panel(title: str, *parts: RenderableType, subtitle: str = "") -> Panel:
    """A titled frame."""
    from rich.panel import Panel

    heading = text((title, f"bold {ACCENT}"), (f" · {subtitle}" if subtitle else "", "italic"))
    return Panel(stack(*parts), title=heading, title_align="left", border_style="bright_black")
