"""Collections, asked through the third-party `quotes` profile."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from attrs import evolve
from fpdf import FPDF

import inward
from inward import internalize
from inward.internalize import Message
from inward_ask import ask, collections
from support import plugin, snapshot
from support.folders import write
from support.terminal import in_terminal

FILES = {
    "backups.md": "# Backups\n\nBackups run nightly at two.\nThe archive was built in 2019.\n",
    "garden/bees.txt": "\n\nThe hive was built by Ada.\nHoney is harvested in August.",
    "天気.txt": "東京の天気は晴れです。大阪は雨です。",
}


def chapters(count):
    filler = "Some words to fill the page. " * 30
    return "".join(
        f"# Chapter {n}\n\nThe sign of room{n} is {n * 7}. {filler}\n\n" for n in range(count)
    )


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", FILES)


@pytest.fixture
def add(kernel, docs):
    return lambda *paths, **options: collections.add(
        kernel, "c", paths or [docs], profile="quotes", **options
    )


@pytest.fixture
def picked(kernel, add):
    """The name of the file whose part is picked after these questions."""
    collection = add()

    def pick(*questions):
        part = collections.pick(kernel, collection, [Message("user", q) for q in questions])
        return part and Path(part.source.path).name

    return pick


def test_the_answer_names_its_file_and_lines_and_only_its_part_is_built(kernel, add, docs):
    add()
    answer = ask(kernel, "When is honey harvested?", collection="c")
    assert answer.answer == "Honey is harvested in August."
    assert answer.sources == (collections.Source(str(docs / "garden/bees.txt"), lines=(3, 4)),)
    assert [a.artifact_id for a in internalize.list_artifacts(kernel)] == [answer.artifact_id]
    assert ask(kernel, "Who built the hive?", collection="c").cache_hit


def test_when_nothing_matches_the_answer_says_so(kernel, add):
    add()
    answer = ask(kernel, "What is the zeppelin?", collection="c")
    assert answer.answer.startswith("Nothing in c matches")
    assert (answer.artifact_id, answer.sources, answer.warnings) == (None, (), ())


@pytest.mark.parametrize(
    "question",
    [
        '"honey',
        "honey NOT hive",
        "NEAR(honey",
        "body: honey*",
        "^honey AND -",
        "hónéy's\0",
        "ＨＯＮＥＹ",
        "zz " * 9999 + "honey",
    ],
    ids=len,
)
def test_a_question_is_plain_words(picked, question):
    assert picked(question) == "bees.txt"


def test_text_without_spaces_is_found(picked):
    assert [picked(q) for q in ("大阪の天気は？", "雨", "京都")] == ["天気.txt", "天気.txt", None]


@pytest.mark.parametrize(
    ("follow_up", "name"),
    [
        ("Why?", "backups.md"),
        ("And when was it built?", "backups.md"),
        ("Is that before August?", "backups.md"),
        ("When is honey harvested?", "bees.txt"),
        ("Is there honey?", "bees.txt"),
        ("What about Ada?", "bees.txt"),
    ],
)
def test_a_follow_up_stays_on_its_part_unless_another_clearly_fits(picked, follow_up, name):
    assert picked("When do backups run?", follow_up) == name


def test_the_files_are_checked_at_each_request(picked, docs):
    write(
        docs,
        {
            "new.md": "Zeppelins fly.",
            "backups.md": FILES["backups.md"].replace("nightly", "monthly"),
        },
    )
    (docs / "garden" / "bees.txt").unlink()
    assert [picked(q) for q in ("zeppelin", "monthly", "nightly", "honey")] == [
        "new.md",
        "backups.md",
        None,
        None,
    ]


def test_bad_files_are_skipped_and_listed_and_a_pdf_has_pages(kernel, add, docs, tmp_path):
    pdf = FPDF()
    pdf.set_font("helvetica")
    for text in ("Introduction. " * 200, "Nothing. " * 300, "The zeppelin lands at noon. " * 90):
        pdf.add_page()
        pdf.multi_cell(0, text=text)
    bad = {
        "empty.txt": "",
        "photo.png": b"\x89PNG\0\0",
        "torn.pdf": "%PDF-1.7",
    }
    write(docs, bad | {"book.pdf": bytes(pdf.output()), "old.txt": "Café\r\n".encode("utf-16")})
    os.mkfifo(docs / "pipe")
    (docs / "out").symlink_to(write(tmp_path / "private", {"a.txt": "secret"}))
    (docs / "garden" / "loop").symlink_to(docs)
    held = collections.contents(kernel, add())
    assert {Path(path).name for path in held.skipped} == {*bad, "pipe", "out"}
    assert len(held.files) == 5
    assert ask(kernel, "When does the zeppelin land?", collection="c").sources[0].pages == (3, 3)
    assert ask(kernel, "cafe", collection="c").sources[0].path == str(docs / "old.txt")


def test_it_leaves_out_what_git_does_and_hidden_files(kernel, add, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "XDG_CONFIG_HOME",
        str(
            write(
                tmp_path / "config",
                {"git/config": f"[core]\nexcludesFile = {tmp_path}/config/mine", "mine": "*.bak"},
            )
        ),
    )
    names = "a.md a.log keep.log a.bak x.tmp top.md s/top.md s/b.log s/c.txt"
    names += " build/a.md s/build/keep.log .env .d/a"
    repo = write(tmp_path / "repo", {f"docs/{name}": "text" for name in names.split()})
    subprocess.run(["git", "init", "--quiet", repo], check=True)
    rules = {
        ".gitignore": "\ufeff*.log\r\n!keep.log\r\nbuild/\r\n!\r\n",
        ".git/info/exclude": "*.tmp",
    }
    write(repo, rules | {"docs/.gitignore": "/top.md", "docs/s/.gitignore": "!b.log\n*.txt"})
    listed = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard"], cwd=repo, text=True
    )
    expected = {str(repo / name) for name in listed.split() if "/." not in f"/{name}"}
    assert len(expected) == 4
    assert set(collections.contents(kernel, add(repo / "docs")).files) == expected
    assert collections.contents(
        kernel, collections.for_sources(kernel, [repo / "docs/build"])
    ).parts


def test_an_ejected_drive_is_a_clear_error_and_loses_nothing(kernel, add, docs, home):
    add()
    ask(kernel, "honey", collection="c")
    before, away = snapshot(home / "collections"), docs.rename(docs.with_name("away"))
    for leave_behind in (lambda: None, docs.mkdir):
        leave_behind()
        with pytest.raises(collections.CollectionError, match=f"Cannot read {docs}"):
            ask(kernel, "honey", collection="c")
    assert snapshot(home / "collections") == before
    away.rename(docs)
    assert ask(kernel, "honey", collection="c").cache_hit


def test_too_much_or_nothing_is_refused_and_leaves_no_collection(kernel, add, docs, tmp_path):
    with (docs / "huge.txt").open("wb") as file:
        file.truncate(3 << 30)
    with pytest.raises(inward.InwardError, match="more than 2,147,483,648 bytes"):
        add()
    with pytest.raises(collections.CollectionError, match="(?s)has text.*is binary"):
        add(write(tmp_path / "photos", {"a.raw": b"\0"}))
    for name in ("../x", "int_1", ""):
        with pytest.raises(inward.InwardError, match="name"):
            collections.add(kernel, name, [docs / "garden"])
    assert collections.list_collections(kernel) == []


def test_a_build_resumes_and_an_edit_rebuilds_only_its_part(kernel, add, tmp_path):
    book = write(tmp_path, {"book.md": chapters(6)}) / "book.md"
    collection = add(book)
    first = collections.build(kernel, collection, on_estimate=lambda _: False)
    assert (first.parts, first.built, first.estimate.parts) == (6, 1, 5)
    rest = collections.build(kernel, collection)
    assert (rest.built, rest.reused) == (5, 1)
    assert first.estimate.size_bytes == pytest.approx(rest.size_bytes - first.size_bytes, rel=0.05)
    book.write_text(f"\n{chapters(6).replace('is 14.', 'is 15.')}")
    assert collections.build(kernel, collection).built == 1
    answer = ask(kernel, "What is the sign of room5?", collection="c")
    assert (answer.cache_hit, answer.sources[0].lines, answer.sources[0].heading) == (
        True,
        (22, 24),
        "Chapter 5",
    )


def test_the_cap_takes_superseded_parts_first_and_refuses_a_build_that_cannot_fit(
    make_kernel, quotes, configure, tmp_path, clock
):
    book = write(tmp_path, {"book.md": chapters(3)}) / "book.md"
    collection = collections.add(kernel := make_kernel(quotes), "c", [book], profile="quotes")
    collections.build(kernel, collection)
    full = sum(artifact.size_bytes for artifact in internalize.list_artifacts(kernel))
    configure(f"[internalize]\nmax_size = '{full + 100}B'")
    clock.advance(60)
    recent = ask(kernel, "room1", collection="c").artifact_id
    book.write_text(chapters(3).replace("is 7.", "is 8."))
    kernel = make_kernel(quotes)
    assert ask(kernel, "room1", collection="c").answer == "The sign of room1 is 8."
    assert recent not in [artifact.artifact_id for artifact in internalize.list_artifacts(kernel)]
    assert collections.build(kernel, collection).reused == 3

    book.write_text(chapters(30))
    with pytest.raises(collections.CollectionError, match="the store keeps at most"):
        collections.build(kernel, collection)


def test_a_long_file_becomes_a_collection_whose_parts_fit_the_window(make_kernel, quotes, tmp_path):
    [original] = quotes.inward_internalizer_profiles()
    refused = []

    def build(request):
        if len(request.text) > 500:
            refused.append(request.source.name)
            raise internalize.ContextLengthError("Too long.", recovery="")
        original.build(request)

    kernel = make_kernel(plugin("p", internalizer_profiles=[evolve(original, build=build)]))
    book = write(tmp_path, {"My Book.md": chapters(4)}) / "My Book.md"
    for _ in range(2):
        answer = ask(kernel, "What is the sign of room2?", source=book, profile="quotes")
        assert (answer.answer, answer.collection) == ("The sign of room2 is 14.", "My-Book.md")
    assert len(refused) == 2, "the file once, and the one part once"
    book.write_text("The sign of room2 is gone.")
    assert ask(kernel, "room2", source=book, profile="quotes").collection is None
    book.write_text(chapters(4))
    result = collections.build(kernel, collections.find(kernel, "My-Book.md"), profile="quotes")
    assert result.built + result.reused == result.parts > 4


def test_damage_hides_no_other_collection_and_an_index_can_be_made_anew(kernel, add, docs, home):
    add()
    collections.add(kernel, "torn", [docs])
    (home / "collections" / "torn.json").write_text("{")
    problems = []
    assert [c.name for c in collections.list_collections(kernel, problems=problems)] == ["c"]
    assert "torn.json is damaged" in problems[0].message
    collections.remove(kernel, "torn")
    [index] = home.glob("collections/indexes/*.sqlite")
    index.write_text("not a database, not at all")
    assert "August" in ask(kernel, "honey", collection="c").answer
    shutil.rmtree(index.parent)
    assert "August" in ask(kernel, "honey", collection="c").answer


@pytest.mark.slow
def test_the_commands(with_examples, docs):
    cli, quoting = with_examples, ["--profile", "quotes"]
    (docs / "empty.md").touch()
    assert list(cli("collections", "add", "c", docs, *quoting).json["skipped"]) == [
        str(docs / "empty.md")
    ]
    built = cli("collections", "build", "c")
    assert (built.json["built"], "Parts left: 2, in about" in built.stderr) == (3, True)
    assert "garden/bees.txt" in in_terminal(cli, "collections", "show", "c")
    assert "bees.txt, lines 3-4, in c" in cli("ask", "--collection", "c", "honey").stderr
    bees, backups = docs / "garden" / "bees.txt", docs / "backups.md"
    for words in (
        [docs, "honey"],
        [backups, bees, "When is honey harvested?"],
        [backups, bees, "ripe", "honey"],
    ):
        answer = cli("ask", *quoting, "--format=json", "--source", *words).json
        place = {"path": str(bees), "lines": [3, 4], "quote_lines": [3, 4]}
        assert answer["sources"] == [place | {"quote": FILES["garden/bees.txt"].strip()}]
    for question in ("Why not?", "Why?"):
        assert (
            "typo.md" in cli("ask", *quoting, "--source", bees, "typo.md", question, code=1).stderr
        )
    cli("collections", "remove", "c")
    assert "backups.md-" in in_terminal(cli, "collections", "list")


def test_a_tiny_first_file_does_not_skew_the_estimate_and_a_build_sets_the_default(
    make_kernel, quotes, tmp_path
):
    [original] = quotes.inward_internalizer_profiles()
    padded = evolve(original, build=lambda r: r.adapter.write_bytes(bytes(500 + len(r.text))))
    kernel = make_kernel(plugin("p", internalizer_profiles=[padded]))
    book = collections.add(
        kernel, "c", [write(tmp_path / "book", {"a.md": "Title", "b.md": chapters(20)})]
    )
    first = collections.build(kernel, book, profile="quotes", on_estimate=lambda _: False)
    assert collections.find(kernel, "c").profile is None  # an estimate decides nothing
    whole = collections.build(kernel, book, profile="quotes").size_bytes
    assert first.estimate.size_bytes + first.size_bytes == pytest.approx(whole, rel=0.15)
    assert collections.build(kernel, collections.find(kernel, "c")).reused == 21


def test_an_edit_during_a_build_is_followed(kernel, add, tmp_path):
    collection = add(book := write(tmp_path, {"book.md": chapters(9)}) / "book.md")

    def shorten(_estimate):
        book.write_text(chapters(2))
        return collections.contents(kernel, collection).parts

    assert collections.build(kernel, collection, on_estimate=shorten).parts == 2


def test_a_deleted_file_or_a_film_is_skipped_and_a_link_is_followed_anew(
    kernel, add, docs, tmp_path
):
    write(tmp_path, {"notes.md": "Notes.", "v2/a.md": "```\n# comment\n```\nZeppelins fly."})
    (tmp_path / "current").symlink_to(docs)
    with (tmp_path / "v2" / "film.mp4").open("wb") as file:
        file.truncate(3 << 30)
    collection = add(tmp_path / "current", tmp_path / "notes.md")
    for name in ("notes.md", "current"):
        (tmp_path / name).unlink()
    (tmp_path / "current").symlink_to("v2")
    assert {Path(p).name for p in collections.contents(kernel, collection).skipped} == {
        "notes.md",
        "film.mp4",
    }
    assert ask(kernel, "zeppelin", collection="c").sources == (
        collections.Source(str(tmp_path / "v2/a.md"), (1, 4)),
    )
