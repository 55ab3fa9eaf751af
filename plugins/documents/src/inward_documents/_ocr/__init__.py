"""Optical character recognition, which the extra `ocr` brings."""

import json
import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from inward_documents._pdf.lines import Line, Page, Piece

if TYPE_CHECKING:
    from PIL.Image import Image

    from inward.documents import Reading

DOTS_PER_INCH = 200
LONGEST_SIDE = 2400  # pixels
_RECIPE = 1


@cache
def version() -> str | None:
    from importlib import metadata

    try:
        metadata.version("onnxruntime")
        return f"{_RECIPE}+{metadata.version('rapidocr')}"
    except metadata.PackageNotFoundError:
        return None


def is_installed() -> bool:
    return version() is not None


def how_to_install() -> str:
    from inward.cli import extra_command

    return f"The extra `ocr` reads scans and pictures: {extra_command('ocr')}"


def page_of(picture: Callable[[], "Image"], index: int, reading: "Reading") -> Page:
    """The picture is made only if an earlier reading has not kept this page."""
    key = f"ocr {version()} page {index}"
    if (kept := reading.recall(key)) is None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it as it loads
        from inward_documents._ocr.recognizing import recognize

        reading.keep(key, kept := json.dumps(recognize(picture())))
    height, rows, is_illegible = json.loads(kept)
    lines = [Line([Piece(*piece) for piece in row]) for row in rows]
    return Page(lines, height, is_garbled=is_illegible, is_ocr=True)
