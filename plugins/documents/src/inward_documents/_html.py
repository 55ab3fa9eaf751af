"""The visible text of an HTML page, as Markdown, which keeps its headings, lists and tables."""

import re
from pathlib import Path

import turbohtml
from turbohtml import Element, Markdown, Text

from inward.documents import DocumentText, decode
from inward_documents._limits import MAX_MARKUP_BYTES, content_of
from inward_documents._tables import markdown_table

_INVISIBLE = (
    "script, style, template, noscript, svg, [hidden], "
    "[style*='display:none' i], [style*='display: none' i]"
)
_FOR_LAYOUT = "table, h1, h2, h3, h4, h5, h6, pre"
_BREAKS = "br, p, div, li, dt, dd, blockquote"
_SCRIPTS = {"sup": "^", "sub": "~"}  # or 10 to the third would read 103
_TABLE = "inward-table"
_STYLE = Markdown(
    inline=Markdown.Inline(strong="", emphasis="", sup=_SCRIPTS["sup"], sub=_SCRIPTS["sub"]),
    links=Markdown.Links(ignore=True),  # addresses would only cost tokens
    images=Markdown.Images(mode="ignore"),
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
    converters={_TABLE: lambda table, _inside: f"\n\n{table.attr('markdown')}\n\n"},
)


def read(path: Path, *, encoding: str | None = None) -> DocumentText:
    content = content_of(path, MAX_MARKUP_BYTES)
    page = turbohtml.parse(content, positions=False)
    is_misdeclared = page.encoding == "windows-1252" and _is_utf8(content)
    if page.encoding_confidence == "certain" and not is_misdeclared and not encoding:
        text = _markdown_of(page)
        lost = (f"Some bytes are not {page.encoding}, which it declares. Try --encoding.",)
        return DocumentText(text, warnings=lost if "\ufffd" in text else ())
    del page
    decoded = decode(content, path, encoding=encoding)
    return DocumentText(to_text(decoded.text), warnings=decoded.warnings)


def to_text(html: str) -> str:
    return _markdown_of(turbohtml.parse(html, positions=False))


def _is_utf8(content: bytes) -> bool:
    """An editor that saves a page as UTF-8 leaves its declaration of Latin-1 as it was."""
    return content.decode(errors="ignore").encode() == content


def _markdown_of(page: turbohtml.Document) -> str:
    page.remove(_INVISIBLE)
    _write_out_controls(page)
    for table in [table for table in page.select("table") if _holds_data(table)]:
        table.replace_with(Element(_TABLE, {"markdown": _table_text(table)}))
    for cell in page.select("td, th, caption, option"):
        cell.wrap_children(Element("div"))
    page.strip_tags("table, thead, tbody, tfoot, tr, td, th, caption")
    title = page.select_one("head > title")
    text = f"{title.text.strip() if title else ''}\n\n{page.to_markdown(_STYLE)}"
    return re.sub(r"\n{3,}", "\n\n", text.replace("\xa0", " ").replace("  \n", "\n")).strip()


def _write_out_controls(page: turbohtml.Document) -> None:
    for box in page.select("input[type=checkbox i], input[type=radio i]"):
        box.replace_with(Text(" [x] " if box.checked else " [ ] "))
    for field in page.select("input[value]:not([type=hidden i], [type=password i])"):
        field.replace_with(Text(f" {field.attr('value')} "))
    for picture in page.select("img[alt]:not([alt=''])"):
        picture.replace_with(Text(f" [Picture: {picture.attr('alt')}] "))


def _holds_data(table: Element) -> bool:
    """Any other only lays the page out, and is read as its blocks."""
    return not table.select_one(_FOR_LAYOUT) or bool(
        table.select_one("th") and not table.select_one("table")
    )


def _table_text(table: Element) -> str:
    """A merged cell speaks for each place that it covers. The library gives only a cell's text."""
    for block in table.select(_BREAKS):
        block.insert_before(Text(" "))
        block.insert_after(Text(" "))
    for script in table.select("sup, sub"):
        script.insert_before(Text(_SCRIPTS[script.tag]))
        script.insert_after(Text(_SCRIPTS[script.tag]))
    caption = table.select_one("caption")
    return f"{caption.text.strip() if caption else ''}\n\n{markdown_table(table.rows())}"
