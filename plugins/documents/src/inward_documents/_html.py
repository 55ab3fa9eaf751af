"""The visible text of an HTML page, as Markdown, which keeps its headings, lists and tables."""

import re
from pathlib import Path

import turbohtml
from attrs import evolve
from turbohtml import Element, Markdown, Text

from inward.documents import DocumentText, decode
from inward_documents._limits import MAX_MARKUP_BYTES, content_of
from inward_documents._tables import markdown_table
from inward_documents._titles import real_title

_INVISIBLE = (
    "script, style, template, noscript, svg, [hidden], "
    "[style*='display:none' i], [style*='display: none' i]"
)
_FOR_LAYOUT = "table, h1, h2, h3, h4, h5, h6, pre"
_BREAKS = "br, p, div, li, dt, dd, blockquote"
_SCRIPTS = {"sup": "^", "sub": "~"}  # or 10 to the third would read 103
_TABLE = "inward-table"
_PREFORMATTED = ":is(div, p):is(.literallayout, [style$='white-space:pre' i], [style$=': pre;' i])"
_VOID = rb"(?:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)\b"
_CLOSED_AT_ONCE = re.compile(rb"<(?!%b)([\w:-]++)([^<>]*)/>" % _VOID)
_CHARACTER_DATA = re.compile(rb"(?s)<!\[CDATA\[(.*?)(?:\]\]>|\Z)")
# What stands before, between and after the two parts.
_FORMULAS = {"mfrac": ("(", ")/(", ")"), "msup": ("", "^", "^"), "msub": ("", "~", "~")}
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
        found = _read_page(page)
        lost = (f"Some bytes are not {page.encoding}, which it declares. Try --encoding.",)
        return evolve(found, warnings=lost if "\ufffd" in found.text else ())
    del page
    decoded = decode(content, path, encoding=encoding)
    found = _read_page(turbohtml.parse(decoded.text, positions=False))
    return evolve(found, warnings=decoded.warnings)


def to_text(html: str) -> str:
    return _read_page(turbohtml.parse(html, positions=False)).text


def read_chapter(xhtml: bytes) -> tuple[str, int]:
    """Its text, and how many of its pictures have no description.

    Books are seldom strict XML, so the two things that HTML would misread are spelled its way.
    """
    content = _CHARACTER_DATA.sub(
        lambda data: data[1].replace(b"&", b"&amp;").replace(b"<", b"&lt;"), xhtml
    )
    content = _CLOSED_AT_ONCE.sub(rb"<\1\2></\1>", content)
    markup = content.decode("utf-8-sig") if _is_utf8(content) else content
    page = turbohtml.parse(markup, positions=False)
    unread = len(page.select("img:not([alt]), img[alt='']"))
    return _markdown_of(page), unread


def _is_utf8(content: bytes) -> bool:
    """An editor that saves a page as UTF-8 leaves its declaration of Latin-1 as it was."""
    return content.decode(errors="ignore").encode() == content


def _read_page(page: turbohtml.Document) -> DocumentText:
    head = page.select_one("head > title")
    title = " ".join(head.text.split()) if head else ""
    return DocumentText(f"{title}\n\n{_markdown_of(page)}".strip(), title=real_title(title))


def _markdown_of(page: turbohtml.Document) -> str:
    page.remove(_INVISIBLE)
    _write_out_controls(page)
    _write_out_formulas(page)
    for span in page.select("span[style*='white-space' i]"):  # editors set it on any words
        del span.attrs["style"]
    for listing in page.select(_PREFORMATTED):
        if not listing.closest("pre") and not listing.select_one("pre, br"):
            listing.wrap(Element("pre"))
    for table in [table for table in page.select("table") if _holds_data(table)]:
        table.replace_with(Element(_TABLE, {"markdown": _table_text(table)}))
    for cell in page.select("td, th, caption, option"):
        cell.wrap_children(Element("div"))
    page.strip_tags("table, thead, tbody, tfoot, tr, td, th, caption")
    _join_definitions(page)
    page.remove(":is(h1, h2, h3, h4, h5, h6):empty")
    text = page.to_markdown(_STYLE).replace("\xa0", " ").replace("  \n", "\n")
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _join_definitions(page: turbohtml.Document) -> None:
    """Terms open the first paragraph of their definition, so that nothing is cut between them."""
    for listing in page.select("dl"):
        terms: list[Element] = []
        for entry in listing.select(":scope > dt, :scope > dd, :scope > div > :is(dt, dd)"):
            if entry.tag == "dt":
                terms.append(entry)
            elif terms:
                names = (" ".join(term.to_markdown(_STYLE).split()).rstrip(":") for term in terms)
                _opening_of(entry).insert(0, Text(f"{', '.join(filter(None, names))}: "))
                for term in terms:
                    term.extract()
                terms = []


def _opening_of(block: Element) -> Element:
    """The paragraph that it opens with, or else itself."""
    first = next((node for node in block.children if node.text.strip()), None)
    return _opening_of(first) if isinstance(first, Element) and first.tag in ("p", "div") else block


def _write_out_controls(page: turbohtml.Document) -> None:
    for box in page.select("input[type=checkbox i], input[type=radio i]"):
        box.replace_with(Text(" [x] " if box.checked else " [ ] "))
    for field in page.select("input[value]:not([type=hidden i], [type=password i])"):
        field.replace_with(Text(f" {field.attr('value')} "))
    for picture in page.select("img[alt]:not([alt=''])"):
        picture.replace_with(Text(f" [Picture: {picture.attr('alt')}] "))


def _write_out_formulas(page: turbohtml.Document) -> None:
    for formula in page.select("math[alttext]"):
        formula.replace_with(Text(formula.attr("alttext") or ""))
    page.remove("math annotation, math annotation-xml")
    for root in page.select("msqrt"):
        root.insert(0, Text("√("))
        root.append(Text(")"))
    for pair in page.select(", ".join(_FORMULAS)):
        before, between, after = _FORMULAS[pair.tag]
        for second in pair.select(":scope > :nth-child(2)"):
            second.insert_before(Text(between))
        pair.insert(0, Text(before))
        pair.append(Text(after))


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
