"""Collections: indexing and the freshness check; or, on SQuAD data, the size of parts.

SQUAD_FILE names that data, and PART_BYTES the sizes to compare. The search is by words alone.
"""

import json
import os
import random
import string
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from measuring import compare, report
from subject import HANDBOOK, MODEL, QUESTION

import inward
from inward.internalize import Message, Options
from inward_ask import Host, collections, find_subject, gather
from inward_ask.collections._definition import DEFAULT_PART_BYTES
from inward_ask.collections._index import Index
from inward_ask.collections._indexing import with_index

WORDS_ONLY = {"search": {"embedder": "", "reranker": ""}}


def write_prose(folder, files, size):
    """Made-up words with the long-tailed frequencies of real ones."""
    dice = random.Random(0)
    words = [
        "".join(dice.choices(string.ascii_lowercase, k=dice.randint(2, 9))) for _ in range(50_000)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    folder.mkdir()
    for number in range(files):
        paragraphs = (
            " ".join(dice.choices(words, cum_weights=weights, k=100)) for _ in range(size // 650)
        )
        (folder / f"{number}.md").write_text(".\n\n".join(paragraphs))
    return folder


def indexing(scratch):
    kernel, rates = inward.Kernel.load(home=scratch / "home", config=WORDS_ONLY), {}
    for megabytes in (1, 10, 100):
        folder = write_prose(scratch / f"{megabytes}mb", 1, megabytes * 10**6)
        started = time.perf_counter()
        collections.add(kernel, folder.name, [folder])
        rates[megabytes] = (time.perf_counter() - started) / megabytes
    detail = ", ".join(f"{size} MB: {seconds * size:.1f} s" for size, seconds in rates.items())
    report(
        "indexing, time a MB at 100 MB over at 1 MB",
        rates[100] / rates[1],
        f"{detail}; linear is 1",
    )


def freshness(scratch):
    kernel = inward.Kernel.load(home=scratch / "home", config=WORDS_ONLY)
    folder = write_prose(scratch / "thousand", 999, 3000)
    (folder / "handbook.md").write_text(HANDBOOK.read_text().replace("#", ""))
    (folder / ".gitignore").write_text("*.log\nbuild/\n")
    asked, one = [Message("user", QUESTION)], Options(max_tokens=1)
    subject = find_subject(kernel, source=folder, model=MODEL, profile="kv")
    with Host(kernel) as host:
        whole, choice = compare(
            lambda: gather(host.generate_from(subject, asked, one, session="bench")),
            lambda: collections.pick(kernel, subject.what, asked),
            rounds=20,
        )
    detail = f"{choice * 1e3:.0f} ms on top of {(whole - choice) * 1e3:.0f} ms"
    report(
        "1,000 files: % added to a warm first token",
        choice / (whole - choice) * 100,
        detail,
        at_most=25,
    )


def write_articles(scratch, articles):
    (folder := scratch / "articles").mkdir()
    texts = ["\n\n".join(p["context"] for p in article["paragraphs"]) for article in articles]
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text)
    (scratch / "long.txt").write_text("\n\n".join(texts))
    return folder, scratch / "long.txt"


def finding(kernel, path, questions, size):
    collection = collections.add(kernel, f"{path.stem}-{size}", [path], part_bytes=size)
    parts = (
        collections.pick(kernel, collection, [Message("user", q["question"])]) for _, q in questions
    )
    hits = sum(
        bool(part) and paragraph.strip() in part.text
        for part, (paragraph, _) in zip(parts, questions, strict=True)
    )
    report(
        f"{collection.name}: % with the right paragraph", hits / len(questions) * 100, at_least=95
    )
    return collection


def editing(kernel, collection, paragraphs):
    [path], most = collection.paths, 0
    original = path.read_text()

    def part_hashes():
        return set(with_index(kernel, collection, Index.inventory))

    for number, paragraph in enumerate(paragraphs):
        before = part_hashes()
        edits = f"First of all: {paragraph}", f"{paragraph} {paragraph[:300]}", paragraph[:60]
        path.write_text(path.read_text().replace(paragraph, edits[number % 3], 1))
        most = max(most, len(part_hashes() - before))
    path.write_text(original)
    report(f"most parts rebuilt by one of {len(paragraphs)} edits", most, at_most=2)


def with_data(scratch, articles):
    kernel = inward.Kernel.load(home=scratch / "home", config=WORDS_ONLY)
    paragraphs = [p for article in articles for p in article["paragraphs"]]
    questions = [(p["context"], question) for p in paragraphs for question in p["qas"]]
    folder, long_file = write_articles(scratch, articles)
    for size in map(int, os.environ.get("PART_BYTES", str(DEFAULT_PART_BYTES)).split(",")):
        long_one = finding(kernel, long_file, questions, size)
        editing(kernel, long_one, [p["context"] for p in paragraphs])
        finding(kernel, folder, questions, size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        if data := os.environ.get("SQUAD_FILE"):
            with_data(Path(temporary), json.loads(Path(data).read_bytes())["data"])
        else:
            indexing(Path(temporary))
            freshness(Path(temporary))
