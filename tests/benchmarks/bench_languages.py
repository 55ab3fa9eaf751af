"""Search in other languages, on the Debian FAQ and its translations.

`FAQ_FOLDER` is where the packages debian-faq, debian-faq-de and debian-faq-zh-cn have put it. Each
answer is a file, and its heading is the question. Every third chapter is left out, so that its
questions have no answer. The odd questions are reported; HALF=0 takes those that were tuned on.
"""

import os
import re
import tempfile
from pathlib import Path

from bench_search import HALF, collection_of, percent
from measuring import report

import inward
from inward.documents import Document
from inward_ask.retrieval import search

PAIRS = ("en", "en"), ("de", "de"), ("de", "en"), ("zh-cn", "zh-cn"), ("zh-cn", "en"), ("en", "de")
WITHOUT = {"search": {"multilingual_embedder": "", "multilingual_reranker": ""}}


def sections(kernel, folder, language):
    """The question and its answer, by their number."""
    found = {}
    for path in folder.rglob(f"*.{language}.html"):
        for section in re.split(r"(?m)^#+ ", Document(kernel, path).text)[1:]:
            heading, _, answer = section.partition("\n")
            if (title := re.match(r"(\d+\.[\d.]+)\s+(.+)", heading)) and len(answer) > 100:
                found[title[1]] = title[2], answer.strip()
    return found


def is_kept(number):
    return int(number.partition(".")[0]) % 3


def measure(kernel, collection, questions):
    among, declined = [], ([], [])
    for number, question in questions.items():
        result = search(kernel, question, collection=collection.name, limit=3)
        declined[not is_kept(number)].append(not result.found)
        if is_kept(number):
            among.append(any(Path(p.path).name == f"{number}md" for p in result.passages))
    return percent(among), *map(percent, declined)


def main(scratch, folder):
    kernel = inward.Kernel.load(home=scratch / "home")
    peer = inward.Kernel.load(home=kernel.home, config=WITHOUT)
    faq = {language: sections(kernel, folder, language) for language, _ in PAIRS}
    numbers = sorted(set.intersection(*map(set, faq.values())))
    for written, asked in PAIRS:
        texts = {f"{n}md": faq[written][n][1] for n in numbers if is_kept(n)}
        collection = collection_of(kernel, scratch / written, texts)
        questions = {n: faq[asked][n][0] for n in numbers[HALF::2]}
        own, other = (measure(each, collection, questions) for each in (kernel, peer))
        labels = "among three", "wrongly declined", "rightly declined"
        for label, figure, without in zip(labels, own, other, strict=True):
            detail = f"{without:.1f} without the multilingual models; {len(questions)} questions"
            report(f"{written}, asked in {asked}: % {label}", figure, detail)


if __name__ == "__main__" and "FAQ_FOLDER" in os.environ:
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(os.environ.get("BENCH_HOME") or temporary), Path(os.environ["FAQ_FOLDER"]))
