"""The search of a collection, with the default models.

RETRIEVAL_FILES names sets of documents with questions and their evidence, and SQUAD_FILE articles
with questions and answers. Without either, the speed is measured. The weights were chosen on the
even questions and articles, so the odd ones are reported; HALF=0 takes the others.
"""

import json
import os
import random
import tempfile
from pathlib import Path

import numpy as np
from attrs import evolve
from bench_collections import WORDS_ONLY, write_prose
from measuring import compare, report
from subject import HANDBOOK, QUESTION

import inward
from inward_ask import Request, collections, find_subject
from inward_ask._pipeline.find import find
from inward_ask.collections._definition import retrievers_folder
from inward_ask.collections._indexing import with_index
from inward_ask.evaluation import Question, is_right
from inward_ask.retrieval import prepare, search
from inward_search._vectors import Vectors
from support import Cli

HALF = int(os.environ.get("HALF", "1"))
FIRST_TARGETS = {"python-faq": 73, "chunking-evaluation": 80}


def collection_of(kernel, folder, texts):
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text)
    prepare(kernel, collection := collections.add(kernel, folder.name, [folder]))
    return collection


def percent(results):
    return 100 * sum(results) / len(results)


def holds(passage, evidence):
    """It is from the evidence's document, and has the first or last 60 characters of its text."""
    text = evidence.get("text", "").strip()
    is_there = text[:60] in passage.text or text[-60:] in passage.text
    return is_there and Path(passage.path).name == evidence["document"]


def finding(kernel, scratch, path):
    data = json.loads(path.read_bytes())
    name = collection_of(kernel, scratch / path.stem, data["documents"]).name
    plain = inward.Kernel.load(home=kernel.home, config=WORDS_ONLY)

    def measure(searcher):
        first, among, declined = [], [], []
        for question in data["questions"][HALF::2]:
            result = search(searcher, question["question"], collection=name, limit=4)
            hits = [any(holds(p, e) for e in question["evidence"]) for p in result.passages]
            first.append(any(hits[:1]))
            among.append(any(hits))
            declined.append(not result.found)
        return map(percent, (first, among, declined))

    (first, among, declined), (first_peer, among_peer, _) = measure(kernel), measure(plain)
    target = FIRST_TARGETS.get(name)
    report(f"{name}: % first", first, f"by words {first_peer:.1f}", at_least=target)
    report(f"{name}: % among four", among, f"by words {among_peer:.1f}", at_least=90)
    report(f"{name}: % wrongly declined", declined)


def without_third_paragraphs(kernel, scratch, path):
    """The articles as a collection, and one half's questions. Some have lost their answers."""
    texts, questions = {}, []
    for number, article in enumerate(json.loads(path.read_bytes())["data"]):
        kept = (p["context"] for n, p in enumerate(article["paragraphs"]) if n != 2)
        texts[f"{article['title']}.txt"] = "\n\n".join(kept)
        questions += [
            Question(asked["question"], tuple(a["text"] for a in asked["answers"] if n != 2))
            for n, paragraph in enumerate(article["paragraphs"])
            for asked in paragraph["qas"]
            if number % 2 == HALF
        ]
    return collection_of(kernel, scratch / "articles", texts), questions


def quoting(kernel, collection, questions):
    subject, quoted, declined = find_subject(kernel, collection=collection.name), [], ([], [])
    for question in questions:
        found = find(kernel, Request(question.text), subject, inward.no_progress)
        declined[not question.answers].append(not found.found)
        if question.answers:
            quoted.append(any(is_right(p.quote, question.answers) for p in found.passages))
    wrongly, rightly = declined
    report(f"% of {len(quoted)} with the answer in a quote", percent(quoted), at_least=88)
    report("% of those declined", percent(wrongly))
    report(f"% of {len(rightly)} others declined", percent(rightly), at_least=85)


def made_up_collection(kernel, scratch, name, files, size):
    """Random vectors stand in for those of the made-up words, which would take hours."""
    folder = write_prose(scratch / name, files, size)
    (handbook := folder / "handbook.md").write_text(HANDBOOK.read_text())
    small = collections.add(kernel, "handbook", [handbook])
    prepare(kernel, small)
    [real] = retrievers_folder(kernel, small).glob("*/*.vectors")
    collection = collections.add(kernel, folder.name, [folder])
    keys, revision = with_index(kernel, collection, lambda i: (i.terms.keys(), i.terms.revision()))
    vectors, missing = Vectors.read(real).narrowed_to(keys)
    rows = np.random.default_rng(0).normal(0, 0.05, (len(missing), vectors.rows.shape[1]))
    vectors = evolve(vectors.plus(dict(zip(missing, rows, strict=True))), revision=revision)
    vectors.write(retrievers_folder(kernel, collection) / real.parent.name / real.name)
    return collection


def searching(kernel, collection):
    """With words of the prose at their own frequencies, and never the same question twice."""
    dice, words = random.Random(0), (collection.paths[0] / "0.md").read_text().split()
    return lambda: search(
        kernel, f"What about {' '.join(dice.sample(words, 4))}?", collection=collection.name
    )


def speed(kernel, scratch):
    made = {n: made_up_collection(kernel, scratch, f"{n}mb", 100, n * 10_000) for n in (1, 10, 100)}
    cli, fixed = Cli(kernel.home, scratch), ("--max-tokens=20", QUESTION)
    whole, single = compare(
        lambda: cli("ask", "--collection=1mb", *fixed),
        lambda: cli("ask", "--source", HANDBOOK, *fixed),
        rounds=9,
    )
    detail = f"{whole:.2f} s, {single:.2f} s"
    report("a whole ask on 1 MB, over one document", whole / single, detail, at_most=2)

    seconds = compare(*(searching(kernel, each) for each in made.values()), rounds=15)
    detail = ", ".join(f"{size} MB: {s:.2f} s" for size, s in zip(made, seconds, strict=True))
    report("a search of 100 MB, over 1 MB", seconds[-1] / seconds[0], detail, at_most=100)


def many_files(kernel, scratch):
    made = [made_up_collection(kernel, scratch, f"{n}files", n, 700) for n in (2_000, 20_000)]
    few, many = compare(*(searching(kernel, each) for each in made), rounds=15)
    report(
        "a search of 20,000 files, over 2,000", many / few, f"{many:.2f} s, {few:.2f} s", at_most=2
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        kernel = inward.Kernel.load(home=scratch / "home")
        sets, squad = os.environ.get("RETRIEVAL_FILES", "").split(), os.environ.get("SQUAD_FILE")
        for path in sets:
            finding(kernel, scratch, Path(path))
        if squad:
            articles = without_third_paragraphs(kernel, scratch, Path(squad))
            quoting(kernel, *articles)
        if not (sets or squad):
            speed(kernel, scratch)
            many_files(kernel, scratch)
