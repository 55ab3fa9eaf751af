"""Words that OCR gets from pages rendered at 200 dpi, beside Tesseract.

`PDF_FILES` names PDFs with a text layer. A page from the middle of each is taken.
"""

import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pypdfium2
from measuring import report

import inward
from inward.documents import Document

FILES = [Path(name) for name in os.environ.get("PDF_FILES", "").split(os.pathsep) if name]
ANGLES = {"straight": [0], "skewed": [2, -3], "sideways": [90, 270, 180]}


def words(text):
    """Without the words that are broken at a line's end, which not all would join."""
    return Counter(re.findall(r"\w+", re.sub(r"\w+[\x02\ufffe]\w+", "", text)))


def ours(kernel, path):
    return Document(kernel, path, cache=False).text


def tesseract(_kernel, path):
    command = ["tesseract", path, "-", "--psm", "1", "--dpi", "200"]
    env = os.environ | {"OMP_THREAD_LIMIT": "1"}
    return subprocess.run(command, capture_output=True, text=True, check=True, env=env).stdout


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        kernel, scan = inward.Kernel.load(home=Path(folder)), Path(folder, "scan.png")
        for name, angles in ANGLES.items() if FILES else ():
            got, seconds, total = Counter(), Counter(), 0
            for number, file in enumerate(FILES):
                page = (pdf := pypdfium2.PdfDocument(file))[len(pdf) // 2]
                wanted = words(page.get_textpage().get_text_range())
                picture, angle = page.render(200 / 72).to_pil(), angles[number % len(angles)]
                picture.rotate(angle, 3, expand=True, fillcolor="white").save(scan)
                total += wanted.total()
                for reader in (ours, tesseract):
                    started = time.perf_counter()
                    got[reader] += (wanted & words(reader(kernel, scan))).total()
                    seconds[reader] += (time.perf_counter() - started) / len(FILES)
            peer = f"Tesseract {100 * got[tesseract] / total:.1f} in {seconds[tesseract]:.1f} s"
            detail = f"of {total:,}, {seconds[ours]:.1f} s a page; {peer}"
            report(f"{name}: % of words", 100 * got[ours] / total, detail, at_least=97)
