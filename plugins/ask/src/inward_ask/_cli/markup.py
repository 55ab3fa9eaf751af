"""Rich's Markdown, without the rules that would change what an answer says."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

# These would hide `<file>`, an address, a backslash, dashes or an indent, or renumber a list.
_LEFT_AS_TEXT = (
    *("link", "image", "autolink", "reference", "entity", "escape"),
    *("lheading", "code", "newline", "list"),
)
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(_LEFT_AS_TEXT)
_BULLET = re.compile(r"(?m)^( *)[-*] (?=[^\d$€£])")  # before a number it may be a sign


class _WholeCells(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class Faithful(Markdown):
    elements = Markdown.elements | {"table_open": _WholeCells}

    def __init__(self, lines: list[str]) -> None:
        super().__init__("", code_theme="ansi_dark")
        self.parsed = _PARSER.parse("\n".join(lines))
        for before, block in zip(self.parsed, self.parsed[1:], strict=False):
            if block.type != "inline":
                continue
            content = block.content
            if before.type == "paragraph_open" and before.map:
                first = lines[before.map[0]]
                indent = " " * (len(first) - len(first.lstrip(" ")))
                content = _BULLET.sub("\\1• ", indent + content)
            block.children = list(_with_only_bold(_PARSER.parseInline(content)[0].children or []))


def _with_only_bold(tokens: list[Token]) -> Iterator[Token]:
    """`__init__`, `2*3*4` and `2**3 and 4**5` have no emphasis."""
    last, are_bold = "", list[bool]()
    for token in tokens:
        if token.nesting > 0:
            are_bold.append(token.markup == "**" and not last.strip())
        if not token.nesting or (are_bold[-1] if token.nesting > 0 else are_bold.pop()):
            yield token
        else:
            yield token.copy(type="text", tag="", nesting=0, content=token.markup)
        last = token.content[-1:] or last
