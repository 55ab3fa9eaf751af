"""The text of a Word document, with its headings, tables and footnotes, by way of HTML."""

from pathlib import Path
from zipfile import ZipFile

import mammoth

from inward_documents._html import check_size, to_text


def read(path: Path) -> str:
    with ZipFile(path) as archive:
        markup = (part for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
        check_size(path, sum(part.file_size for part in markup))
    with path.open("rb") as file:
        result = mammoth.convert_to_html(file, convert_image=lambda _image: [])
    return to_text(result.value)
