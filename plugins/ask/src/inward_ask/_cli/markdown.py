"""A model's Markdown for a terminal. No character that may carry meaning is lost."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from inward.cli import draw

if TYPE_CHECKING:
    from markdown_it.token import Token
    from rich.console import Console
    from rich.text import Text

_HAS_MARKUP = re.compile(r"(?m)\*\*|`|^ *(?:[-*>|]|#+) ")
# These would hide `<file>`, an address, a backslash or dashes.
_LEFT_AS_TEXT = "link", "image", "autolink", "reference", "entity", "escape", "lheading", "code"


def as_markdown(text: str, console: Console) -> Text:
    """Wrapped to the console's width."""
    lines = [draw.text(line.expandtabs(4)) for line in text.strip("\n").split("\n")]
    if not _HAS_MARKUP.search(text):
        return draw.lines(draw.lines(lines).wrap(console, console.width))
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(_LEFT_AS_TEXT)
    drawn = Markdown("", code_theme="ansi_dark")
    drawn.parsed = parser.parse("\n".join(_unnumbered(line.plain) for line in lines))
    for block in drawn.parsed:
        block.children = block.children and list(map(_literal, block.children))
    rows = []
    for segments in console.render_lines(drawn, pad=False):
        row = draw.text(*((piece.text, str(piece.style or "")) for piece in segments))
        row.rstrip()
        rows.append(row)
    return draw.lines(rows[not rows[0].plain :] if rows else rows)


def _unnumbered(line: str) -> str:
    """A list would get new numbers, so a space that does not break keeps it from being one."""
    return re.sub(r"^( *\d+[.)]) ", "\\1\xa0", line)


def _literal(token: Token) -> Token:
    """`__init__` and `2*3*4` are no emphasis, and a line's end stays one."""
    if token.type == "softbreak":
        return token.copy(type="hardbreak")
    if token.markup in ("*", "_", "__"):
        return token.copy(type="text", tag="", nesting=0, content=token.markup)
    return token
