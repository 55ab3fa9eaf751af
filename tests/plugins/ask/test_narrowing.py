"""Some of a collection's files, and what stands around a passage."""

import os
from datetime import UTC, datetime

import pytest

import inward
import inward_ask
from inward_ask import Retriever, ask, collections
from inward_ask.collections import CollectionError
from inward_ask.retrieval import search, surroundings
from support import plugin
from support.folders import write

NAMES = ["a.md", "old/b.md", "old/deep/C.TXT", "notes/old.md"]


@pytest.fixture
def kernel(make_kernel, quotes, tmp_path):
    everything = Retriever("all", lambda _, corpus: dict.fromkeys(corpus.keys(), 1))
    kernel = make_kernel(inward_ask, quotes, plugin("p", retrievers=[everything]))
    folder = write(tmp_path / "docs", {name: f"The gate of {name} opens." for name in NAMES})
    os.utime(folder / "a.md", (0, 0))
    collections.add(kernel, "c", folder)
    return kernel


def found(kernel, **narrowing):
    passages = search(kernel, "gate", collection="c", **narrowing).passages
    return {passage.path.partition("/docs/")[2] for passage in passages}


@pytest.mark.parametrize(
    ("narrowing", "numbers"),
    [
        ({"only": "*.txt"}, [2]),
        ({"only": "old"}, [1, 2]),
        ({"only": "./old/*.md"}, [1]),
        ({"only": ["a.md", "deep/"]}, [0, 2]),
        ({"since": "2d"}, [1, 2, 3]),
        ({"since": datetime(1999, 1, 1, tzinfo=UTC), "only": "*.md"}, [1, 3]),
    ],
)
def test_only_the_files_that_fit_are_found_and_only_for_that_request(kernel, narrowing, numbers):
    assert found(kernel, **narrowing) == {NAMES[number] for number in numbers}
    assert found(kernel) == set(NAMES)


def test_a_match_is_found_behind_any_number_of_better_ones_elsewhere(kernel, tmp_path):
    write(tmp_path / "docs", {f"many/{n}.md": f"Gate, gate, gate {n}." for n in range(250)})
    assert found(kernel, only="a.md") == {"a.md"}


def test_questions_about_files_are_narrowed_too(kernel):
    for question in ("Which files do you have?", "Which files mention gate?"):
        answer = ask(kernel, question, collection="c", profile="quotes", only="notes").answer
        assert answer.split("\n")[1:] == ["- notes/old.md"]


def test_what_leaves_nothing_or_makes_no_sense_is_refused(kernel, source):
    with pytest.raises(CollectionError, match="No file of c fits a.md and was changed since"):
        found(kernel, only="a.md", since="1d")
    for narrowing in ({"since": "soon"}, {"only": "*a" * 7}):
        with pytest.raises(inward.UsageError):
            found(kernel, **narrowing)
    with pytest.raises(inward.UsageError, match="cannot be narrowed"):
        ask(kernel, "Gate?", source=source, profile="quotes", only="*.md")


def test_one_can_read_on_from_a_passage_to_the_end(kernel, tmp_path):
    chapters = [
        f"# Chapter {n}\n\nHeron {n} stood. {'Words fill it. ' * 150}".strip() for n in range(4)
    ]
    path = str(write(tmp_path / "docs", {"book.md": "\n\n".join(chapters)}) / "book.md")
    around = surroundings(kernel, path, "Heron 1\nstood.", collection="c")
    assert [passage.text for passage in around] == chapters[:3]
    further = surroundings(kernel, path, around[-1].quote, collection="c", before=0, after=5)
    assert [passage.text for passage in further] == chapters[2:]


def test_no_file_outside_the_collection_is_read(kernel, source):
    with pytest.raises(CollectionError, match="has that quote"):
        surroundings(kernel, str(source), "", collection="c")
