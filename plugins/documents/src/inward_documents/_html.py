"""The visible text of an HTML page, as Markdown, which keeps its headings, lists and tables."""

import re
from pathlib import Path

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from inward.internalize import DocumentError, decode_text

MAX_MARKUP_BYTES = 64 << 20
_INVISIBLE = (
    "script, style, template, noscript, svg, [hidden], "
    "[style*='display:none' i], [style*='display: none' i]"
)
# The converter would run these together with their neighbours.
_BLOCKS = (
    "title, header, main, aside, footer, nav, address, details, summary, figure, fieldset, "
    "legend, form, center, dialog, hgroup, option"
)


def read(path: Path) -> str:
    check_size(path, path.stat().st_size)
    content = path.read_bytes()
    declared = EncodingDetector.find_declared_encoding(content, is_html=True)
    return to_text(decode_text(content, path, declared=declared))


def check_size(path: Path, size: int) -> None:
    """Refuse markup whose tree would take gigabytes."""
    if size > MAX_MARKUP_BYTES:
        raise DocumentError(
            f"{path} holds {size:,} bytes of markup; the limit is {MAX_MARKUP_BYTES:,}.",
            recovery="Split it into smaller files.",
        )


def to_text(html: str) -> str:
    """Links keep their words and lose their addresses, which would only cost tokens."""
    soup = BeautifulSoup(html, "lxml")
    for element in soup.select(_INVISIBLE):
        element.extract()
    for element in soup.select(_BLOCKS):
        element.name = "div"
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["a", "img", "b", "strong", "i", "em"],
        sup_symbol="^",  # or 10 to the third would read 103
        sub_symbol="~",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    try:
        text = converter.convert_soup(soup)
    except RecursionError:
        raise ValueError("its tags are nested hundreds deep, or are never closed") from None
    return re.sub(r"\n{3,}", "\n\n", text.replace("\xa0", " ")).strip()
