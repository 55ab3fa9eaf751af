"""A Jupyter notebook: its cells, and what they printed."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from inward.documents import DocumentText, decode
from inward_documents._html import to_text
from inward_documents._limits import content_of

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_INLINE_DATA = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")


def read(path: Path) -> DocumentText:
    decoded = decode(content_of(path), path)
    notebook = json.loads(decoded.text)
    sheets = notebook.get("worksheets", [notebook])  # before version 4 of the format
    cells = [cell for sheet in sheets for cell in sheet["cells"]]
    outputs = (output.get("data", output) for cell in cells for output in cell.get("outputs", ()))
    pictures = sum(any(kind.startswith("image/") for kind in output) for output in outputs)
    lost = (f"Pictures that its cells drew were not read: {pictures:,}.",) if pictures else ()
    text = "\n\n".join(filter(None, (piece for cell in cells for piece in _pieces(cell))))
    return DocumentText(text, warnings=decoded.warnings + lost)


def _pieces(cell: Mapping[str, Any]) -> Iterator[str]:
    source = _joined(cell.get("source") or cell.get("input"))
    yield _fenced(source) if cell["cell_type"] == "code" else _INLINE_DATA.sub("", source)
    for output in cell.get("outputs", ()):
        data = output.get("data", {})
        if "ename" in output:
            yield _fenced(f"{output['ename']}: {output.get('evalue', '')}")
        elif "text/markdown" in data:
            yield _joined(data["text/markdown"])
        elif shown := to_text(_joined(data["text/html"])) if "text/html" in data else "":
            yield shown
        else:
            yield _fenced(_joined(data.get("text/plain") or output.get("text")))


def _joined(lines: str | list[str] | None) -> str:
    return _COLOURS.sub("", "".join(lines or "")).strip("\n")


def _fenced(code: str) -> str:
    return code and f"```\n{code}\n```"
