"""Whole processes in a new home, beside the `inward` that `EARLIER_INWARD` names.

`PDF_FILES` names PDFs of prose, and `FILINGS` some with many tables. The small files are made here.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench_documents import WRITERS, mail
from measuring import report

PROSE, FILINGS = (
    [Path(name) for name in os.environ.get(variable, "").split(os.pathsep) if name]
    for variable in ("PDF_FILES", "FILINGS")
)
SMALL = {"pdf": WRITERS["prose.pdf"], "html": WRITERS["list.html"], "docx": WRITERS["prose.docx"]}
SMALL |= {"eml": mail, "txt": WRITERS["prose.txt"]}


def seconds(program, arguments):
    with tempfile.TemporaryDirectory() as home:
        started = time.perf_counter()
        subprocess.run(
            [*program, "--home", home, *arguments], check=True, capture_output=True, env=ENV
        )
        return time.perf_counter() - started


def compare(name, *arguments, at_most, rounds):
    programs = [sys.executable, "-m", "inward"], [os.environ["EARLIER_INWARD"]]
    times = [[seconds(program, arguments) for program in programs] for _ in range(rounds)]
    now, before = map(min, zip(*times, strict=True))
    report(f"{name}: times as long", now / before, f"{now:.2f} s, {before:.2f} s", at_most=at_most)


ENV = os.environ | {"INWARD_DISABLE_PLUGINS": "search"}  # its vectors would hide the readers' time

if __name__ == "__main__" and "EARLIER_INWARD" in os.environ:
    for file in (*PROSE, *FILINGS):
        compare(file.stem[:20], "read", file, at_most=3 if file in FILINGS else 1.5, rounds=3)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(200):
            for suffix, write in SMALL.items():
                write(path := Path(folder, f"{number}.{suffix}"), 2000 + 250 * (number % 20))
                with path.open("ab") as end:  # or the cache would spare the reading of copies
                    end.write(b"\n" * number)
        compare("1,000 small files", "collections", "add", "c", folder, at_most=1.3, rounds=2)
