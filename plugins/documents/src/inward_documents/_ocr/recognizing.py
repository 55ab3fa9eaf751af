"""A picture's lines of text with their places, by RapidOCR, however the page lies."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rapidocr import RapidOCR

from inward_documents._ocr import DOTS_PER_INCH, LONGEST_SIDE

_GLANCE_SIDE = 960  # pixels, at which lines can be found but not read
_SAMPLES = 4
_SHORT_LINE = 15  # times as long as high
_MOST_THREADS = 8
_POINTS = 72 / DOTS_PER_INCH
_TYPE_SHARE = 0.72  # of a box's height

Boxes = NDArray[np.floating[Any]]


class Seen(NamedTuple):
    """In the order of a `Piece`'s fields."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float


def recognize(picture: Image.Image) -> tuple[float, list[list[Seen]], bool]:
    """The page's height and its lines in points, and whether much of it could not be made out."""
    if not len(glanced := _glance(picture := picture.convert("RGB"))):
        return 0, [], False
    upright, squares = _upright(picture, glanced), sum(_squares_in(box) for box in glanced)
    found = _engine()(upright, use_det=True, use_cls=False, use_rec=True)
    letters = sum(map(str.isalnum, "".join(found.txts or ())))
    is_illegible = squares > _SHORT_LINE and letters < squares / 2
    if found.boxes is None:
        return 0, [], is_illegible
    boxes = np.asarray(found.boxes, dtype=float) * _POINTS
    heights = np.linalg.norm(boxes[:, 3] - boxes[:, 0], axis=1)
    usual = float(np.median(np.repeat(heights, [len(text) for text in found.txts])))
    pieces = []
    for text, box, height in zip(found.txts, boxes, heights.tolist(), strict=True):
        # Boxes of one type differ by a third, with the letters that they hold.
        size = round(_TYPE_SHARE * (usual if height < 1.4 * usual else height), 1)
        (left, _), (right, _), middle = box.min(0), box.max(0), float(box[:, 1].mean())
        top, bottom = middle - 0.55 * size, middle + 0.55 * size
        # A dollar sign that stands alone is easily mistaken.
        said = "$" if text.strip() in ("S", "§") and "$" in found.txts else text.strip()
        pieces.append(Seen(said, left + size / 5, right - size / 5, top, bottom, size))
    return upright.height * _POINTS, _lines_of(pieces), is_illegible


@cache
def _engine() -> Callable[..., Any]:
    """What it gives depends on which of its steps are used."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.max_side_len": LONGEST_SIDE,
            "Det.limit_type": "max",
            "Det.use_dilation": False,  # it runs close lines together
            "Rec.rec_batch_num": 1,
            "EngineConfig.onnxruntime.intra_op_num_threads": min(cores or 1, _MOST_THREADS),
        }
    )


def _glance(picture: Image.Image) -> Boxes:
    """The corners of each line."""
    (small := picture.copy()).thumbnail((_GLANCE_SIDE, _GLANCE_SIDE))
    found = _engine()(small, use_det=True, use_cls=False, use_rec=False).boxes
    boxes: Boxes = np.asarray([] if found is None else found, dtype=float)
    return boxes * (picture.width / small.width)


def _sides_of(box: Boxes) -> list[float]:
    """A line's thickness and its length."""
    return sorted(float(np.linalg.norm(box[n] - box[0])) for n in (1, 3))


def _squares_in(box: Boxes) -> float:
    """No script has fewer letters in a line than that."""
    thickness, length = _sides_of(box)
    return length / max(1.0, thickness)


def _upright(picture: Image.Image, boxes: Boxes) -> Image.Image:
    """Turned so that its lines are level."""
    across, down = boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 0]
    widths, heights = np.linalg.norm(across, axis=1), np.linalg.norm(down, axis=1)
    lengths, along = (heights, down) if heights.sum() > widths.sum() else (widths, across)
    longest = np.argsort(-lengths)[: 3 * _SAMPLES]
    angle = float(np.median(np.degrees(np.arctan2(along[longest, 1], along[longest, 0]))))
    samples = [_cropped(picture, box, angle) for box in boxes[longest[:_SAMPLES]]]
    if _legibility([sample.rotate(180) for sample in samples]) > _legibility(samples):
        angle += 180
    if abs(angle - (square := 90 * round(angle / 90))) < 0.2:  # turning by a little would blur it
        angle = square
    return picture.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def _cropped(picture: Image.Image, box: Boxes, angle: float) -> Image.Image:
    """The middle of a line, which is enough to tell up from down."""
    thickness, length = _sides_of(box)
    (x, y), reach = box.mean(0), min(length, 10 * thickness) / 2
    around = picture.crop((x - reach, y - reach, x + reach, y + reach))
    level = around.rotate(angle, Image.Resampling.BICUBIC, fillcolor="white")
    return level.crop((0, reach - thickness / 2, level.width, reach + thickness / 2))


def _legibility(lines: list[Image.Image]) -> float:
    read = (_engine()(line, use_det=False, use_cls=False, use_rec=True) for line in lines)
    return sum(float(score) for each in read for score in getattr(each, "scores", None) or ())


def _lines_of(pieces: list[Seen]) -> list[list[Seen]]:
    lines: list[list[Seen]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top):
        if lines and piece.top - lines[-1][0].top < 0.5 * piece.size:
            first = lines[-1][0]
            lines[-1].append(piece._replace(top=first.top, bottom=first.bottom))
        else:
            lines.append([piece])
    return [sorted(line, key=lambda piece: piece.left) for line in lines]
