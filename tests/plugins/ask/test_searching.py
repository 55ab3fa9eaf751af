"""The search by words, and other plugins' retrievers and rerankers."""

import sys
from pathlib import Path

import pytest

import inward
import inward_ask
from inward_ask import Reranker, Retriever, collections
from inward_ask.retrieval import Matches, _patience, prepare, search
from support import plugin
from support.folders import write
from support.terminal import in_terminal

FILLER = "Some words to fill the page. " * 80
PETS = {"cats.txt": "Cats purr when they rest.", "dogs.txt": "Dogs bark at strangers."}


@pytest.fixture
def searched(make_kernel, tmp_path):
    def run(files, query, *, limit=5, **hooks):
        kernel = make_kernel(inward_ask, plugin("other", **hooks))
        return search(kernel, query, source=write(tmp_path / "docs", files), limit=limit)

    return run


def names(result):
    return [passage.path.partition("/docs/")[2] for passage in result.passages]


def having(word):
    def retrieve(query, corpus):
        return {key: word in text for key, text in corpus.texts(corpus.keys()).items()}

    return retrieve


def test_passages_come_best_first_and_each_part_once(searched):
    book = "".join(
        f"# Chapter {n}\n\n{'A heron stood there. ' * n}\n\n{FILLER}\n\nThe heron left.\n\n"
        for n in range(1, 7)
    )
    passages = searched({"book.md": book}, "heron", limit=4).passages
    assert len({passage.lines for passage in passages}) == 4
    assert [p.score for p in passages] == sorted((p.score for p in passages), reverse=True)
    assert passages[0].heading == "Chapter 6"
    assert all(p.quote in p.text and p.text in book and "heron" in p.quote for p in passages)


@pytest.mark.parametrize(
    ("right", "wrong", "query"),
    [
        ("Die Straße ist lang.", "Der Weg ist lang.", "STRASSE"),
        ("DIE STRASSE IST LANG.", "Der Weg ist lang.", "Straße"),
        ("Ёлка стоит дома.", "Сосна стоит дома.", "елка"),
        ("Ο καφές είναι ζεστός.", "Το τσάι είναι ζεστό.", "ΚΑΦΕΣ"),
        ("यह किताब नई है।", "कल तब बात की।", "किताब"),
        ("בַּיִת גדול", "גן גדול", "בית"),
    ],
)
def test_a_word_is_found_however_it_is_spelt(searched, right, wrong, query):
    assert names(searched({"a.txt": wrong, "b.txt": right}, query)) == ["b.txt"]


def test_the_names_of_folders_and_files_are_searched(searched):
    files = {f"{year}/{kind}.txt": "Due: 9." for year in (2021, 2022) for kind in ("gas", "water")}
    assert names(searched(files, "What was the water bill in 2022?"))[0] == "2022/water.txt"


def test_the_asked_row_beats_the_tables_header(searched):
    table = "box,weight,colour\n" + "".join(f"box{n},{n * 3},grey\n" for n in range(900))
    [passage] = searched({"boxes.csv": table}, "What is the weight of box620?", limit=1).passages
    assert (passage.quote, passage.table_header) == ("box620,1860,grey", "box,weight,colour")


@pytest.mark.parametrize("line", ["{} . . . . . . 12", "1.2 {}", "- [{}](#place)"])
def test_the_answer_beats_the_table_of_contents(searched, line):
    titles = ["How do I prune roses?", "How do I sow beans?", "When do I prune apples?"]
    contents = "\n".join(map(line.format, titles))
    text = f"{contents}\n\n{FILLER}\n\n# {titles[0]}\n\nCut above a bud. {FILLER}"
    [passage] = searched({"garden.md": text}, titles[0], limit=1).passages
    assert passage.quote.startswith("Cut above a bud.")


@pytest.mark.parametrize(("query", "limit"), [(" ", 5), ("cats", 0), ("cats", 101)])
def test_bad_arguments_are_refused(searched, query, limit):
    with pytest.raises(inward.UsageError):
        searched(PETS, query, limit=limit)


def test_a_retriever_finds_what_shares_no_word_with_the_question(searched):
    assert names(searched(PETS, "hound")) == []
    assert names(searched(PETS, "hound", retrievers=[Retriever("r", having("bark"))])) == [
        "dogs.txt"
    ]


def test_a_retriever_keeps_a_folder_until_the_collection_is_removed(make_kernel, tmp_path):
    seen = []

    def note(corpus, context, progress):
        write(corpus.folder, {"state": corpus.revision})
        seen.append(corpus)

    retriever = Retriever("r", lambda query, corpus: Matches({}, warnings="Half."), prepare=note)
    kernel = make_kernel(inward_ask, plugin("other", retrievers=[retriever]))
    collection = collections.add(kernel, "c", [write(tmp_path / "docs", PETS)])
    for files in ({}, {}, {"fish.txt": "Fish swim."}):
        write(tmp_path / "docs", files)
        prepare(kernel, collection)
    assert seen[0].revision == seen[1].revision != seen[2].revision
    assert search(kernel, "fish", collection="c").warnings == ("Half.",)
    collections.remove(kernel, "c")
    assert not seen[0].folder.exists()


def test_a_reranker_has_the_last_word_and_may_decline(searched):
    def judged(score):
        def judge(query, texts):
            return [score if "bark" in text else score and -9 for text in texts]

        return searched(PETS, "cats purr, dogs", rerankers=[Reranker("r", judge, floor=1)])

    assert (names(judged(5))[0], judged(5).found) == ("dogs.txt", True)
    assert (len(judged(-2).passages), judged(-2).found) == (2, False)
    assert (names(judged(None))[0], judged(None).found) == ("cats.txt", True)


@pytest.mark.parametrize(
    "fault",
    [lambda *_: 1 / 0, lambda *_: sys.exit(), lambda *_: 7, "no.such:module", "hang", "nan"],
    ids=["raises", "exits", "nonsense", "missing", "hangs", "nan"],
)
def test_a_provider_that_fails_costs_only_a_warning(searched, hang, monkeypatch, fault):
    monkeypatch.setattr(_patience, "SILENT_SECONDS", 0.2 if fault == "hang" else 30)
    retrieve = score = hang if fault == "hang" else fault
    if fault == "nan":
        nan = float("nan")
        retrieve, score = lambda *_: {"key": nan}, lambda _, texts: [nan] * len(texts)
    providers = {"retrievers": [Retriever("a", retrieve)], "rerankers": [Reranker("b", score)]}
    result = searched(PETS, "purr", **providers)
    assert (names(result), result.found) == (["cats.txt"], True)
    assert [warning.partition(".")[0] for warning in result.warnings] == [
        "The search went without the retriever a",
        "The search went without the reranker b",
    ]


def test_the_command_gives_a_list_and_marks_the_matches(cli, tmp_path):
    docs = write(tmp_path / "docs", PETS | {"odd.txt": "[red]Owls[/red] hoot \x1b[2J at night."})
    [passage] = cli("search", "who barks?", "--source", docs).json
    assert (Path(passage["path"]).name, passage["lines"]) == ("dogs.txt", [1, 1])
    assert {"heading", "text", "score"} <= set(passage)
    shown = in_terminal(cli, "search", "hoot", "--source", docs)
    assert "[red]Owls[/red] \x1b[1;33mhoot\x1b[0m" in shown
    assert "\x1b[2J" not in shown
