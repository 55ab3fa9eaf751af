"""A model's Markdown for a terminal. No character that may carry meaning is lost."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from inward.cli import draw

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_HAS_MARKUP = re.compile(r"(?m)\*\*|`|^ *(?:[-*>|]|#+) ")


def as_markdown(text: str, console: Console) -> Text:
    """Wrapped to the console's width."""
    lines = [draw.text(line.expandtabs(4)) for line in text.strip("\n").split("\n")]
    if not _HAS_MARKUP.search(text):
        return draw.lines(draw.lines(lines).wrap(console, console.width))
    from inward_ask._cli.markup import Faithful  # most answers need no parser

    rows = []
    for segments in console.render_lines(Faithful([line.plain for line in lines]), pad=False):
        row = draw.text(*((piece.text, str(piece.style or "")) for piece in segments))
        row.rstrip()
        rows.append(row)
    return draw.lines(rows[not rows[0].plain :] if rows else rows)
