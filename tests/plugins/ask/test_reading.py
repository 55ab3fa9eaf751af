"""What reaches a model from a user's files, and what the user is told of the rest."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import inward
from inward.documents import DocumentText
from inward.internalize import Message
from inward_ask import ask, collections
from inward_ask.collections._index import Index
from inward_ask.collections._indexing import with_index
from inward_ask.collections._walking import walk
from support import need, plugin, wait_until

RUSSIAN = "Порт открыт каждый день с шести утра."


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


def parts_of(kernel, collection):
    hashes = with_index(kernel, collection, Index.inventory)
    return [with_index(kernel, collection, lambda i, h=h: i.part_with(h)) for h in hashes]


@pytest.mark.parametrize(
    ("name", "above", "header", "row"),
    [
        ("a.md", "# Stock\n\n", "| item | note |\n| --- | :-: |\n", "| box{0} | Dry. Keep {0}. |"),
        ("a.csv", "", "item,note\n", 'box{0},"Dry. Keep\n{0}."'),
        ("A.CSV", "Stock;;\n;;\n", "item;note;count\n", 'box{0};Dry. A 5" lid.;{0}'),
    ],
)
def test_each_piece_of_a_table_has_its_header_and_whole_rows(
    kernel, docs, name, above, header, row
):
    rows = [row.format(number) for number in range(400)]
    (docs / name).write_text(above + header + "\n".join(rows))
    collection = collections.add(kernel, "c", docs, profile="quotes")
    before = [part.text for part in parts_of(kernel, collection)]
    assert len(before) > 2
    assert all(text.removeprefix(above).startswith(header) for text in before)
    assert all(any(row in text for text in before) for row in rows)
    (docs / name).write_text(above + header + "\n".join(rows).replace("box200", "bag200"))
    assert len({part.text for part in parts_of(kernel, collection)} - set(before)) == 1


def test_a_readers_warnings_reach_the_answer_and_the_listing(make_kernel, quotes, docs):
    def read(path):
        return DocumentText(path.read_bytes().decode("ascii"), warnings="Page 2 is lost.")

    reader = inward.DocumentReader("odd", read, suffixes=".odd")
    kernel = make_kernel(quotes, plugin("p", document_readers=[reader]))
    (docs / "a.odd").write_text("The gate opens at nine.")
    (docs / "torn.odd").write_bytes(b"\xff")
    (docs / "photo.png").write_bytes(b"\0")
    assert ask(kernel, "gate", source=docs / "a.odd", profile="quotes").warnings == (
        "a.odd: Page 2 is lost.",
    )
    for question in ("gate", "zeppelin"):
        own, other = ask(kernel, question, source=docs, profile="quotes").warnings
        assert (own, other[:25]) == ("a.odd: Page 2 is lost.", "torn.odd: It was skipped.")
    held = collections.contents(kernel, collections.find(kernel, "docs"))
    assert held.warnings[str(docs / "a.odd")] == ("Page 2 is lost.",)


def test_a_new_version_of_a_reader_reads_its_own_files_again(make_kernel, docs):
    calls = []

    def with_version(version):
        def read(path):
            calls.append(path.name)
            return f"edition{version}"

        readers = [
            inward.DocumentReader("one", read, suffixes=".one", version=version),
            inward.DocumentReader("two", read, suffixes=".two"),
        ]
        return make_kernel(plugin("p", document_readers=readers))

    def is_settled():
        calls.clear()
        return collections.contents(with_version("1"), collection) and not calls

    for name in ("a.one", "b.two"):
        (docs / name).touch()
    collection = collections.add(with_version("1"), "c", docs)
    wait_until(is_settled)
    assert collections.pick(with_version("2"), collection, [Message("user", "edition2")])
    assert calls == ["a.one"]


@pytest.mark.parametrize("whole_folder", [False, True])
def test_an_encoding_overrides_the_guess_for_one_question(kernel, docs, whole_folder):
    (docs / "a.txt").write_bytes(f"Gate: {RUSSIAN}".encode("cp1251"))

    def asked(**options):
        source = docs if whole_folder else docs / "a.txt"
        return ask(kernel, "gate", source=source, profile="quotes", **options)

    assert asked(encoding="koi8-r").answer.startswith("Gate: оНПР")
    assert (RUSSIAN in asked().answer, "Windows-1251" in asked().warnings[0]) == (True, True)
    assert asked(encoding="cp1251").warnings == ()


def test_names_that_are_not_utf_8_are_read(kernel, docs):
    (folder := docs / "caf\udce9").mkdir()
    (folder / "men\udcfc.txt").write_text("The gate opens at nine.")
    for source in (docs, folder, folder / "men\udcfc.txt") * 2:
        assert "nine" in ask(kernel, "gate", source=source, profile="quotes").answer


def test_standard_input_is_read_once_and_can_be_shown(with_examples, tmp_path, home):
    cli, page = with_examples, "<!DOCTYPE html><h1>Gate</h1><p>It opens at <b>nine</b>."
    assert cli("read", "-", input=page).stdout == "# Gate\n\nIt opens at nine.\n"
    assert not home.exists()
    command = "ask", "--profile=quotes", "--format=json", "--source", "-", "When does it open?"
    first, second = (cli(*command, input=page).json for _ in range(2))
    assert (first["answer"], second["cache_hit"]) == ("It opens at nine.", True)
    [old] = home.glob("copies/[!.]*")
    os.utime(old, (0, 0))
    assert "empty" in cli(*command, input="", code=1).error["message"]
    assert not old.exists()

    (path := tmp_path / "a.txt").write_bytes(RUSSIAN.encode("koi8-r"))
    shown = cli("read", path)
    assert (shown.stdout, "guessed to be KOI8-R" in shown.stderr) == (f"{RUSSIAN}\n", True)
    assert cli("read", path, "--encoding=koi8-r", "--format=json").json["warnings"] == []


FILES = st.lists(
    st.builds(
        lambda folders, name: "/".join([*folders, name]),
        st.lists(st.sampled_from(["a", "b", "d.md"]), max_size=3),
        st.sampled_from(["x.md", "y.txt", "ab", "é", "#c", "s p"]),
    ),
    min_size=1,
    max_size=12,
)
GLOBS = ["*", "**", "a", "b", "*.md", "?", "??", "[a-x]*", "[!a]*", "a*", "ab ", "\\#c", "s p", "é"]
RULES = st.lists(
    st.builds(
        "{}{}{}{}".format,
        st.sampled_from(["", "!"]),
        st.sampled_from(["", "", "/"]),
        st.lists(st.sampled_from(GLOBS), min_size=1, max_size=3).map("/".join),
        st.sampled_from(["", "", "/"]),
    ),
    max_size=5,
)


@settings(max_examples=100)
@example(["a/x.md", "a/b/x.md", "a/y.txt", "ab"], ["*", "!*/", "!*.md"], [], 0)
@example(["a/b/x.md", "a/b/y.txt"], ["a/"], [], 1)
@given(FILES, RULES, RULES, st.integers(0, 2))
def test_a_folder_holds_what_git_would_keep(files, top_rules, inner_rules, tracked):
    need(shutil.which("git"), "git")
    with tempfile.TemporaryDirectory() as temporary:
        repo = Path(temporary).resolve()

        def git(*arguments):
            return subprocess.check_output(["git", *arguments], cwd=repo, text=True)

        ignore_files = {".gitignore": top_rules, "a/.gitignore": inner_rules}
        for name, lines in (dict.fromkeys(files, ()) | ignore_files).items():
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).write_text("\n".join(lines))
        git("init", "--quiet", "--template=")
        if tracked:
            git("add", "--force", *files[:tracked])
        listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        expected = {str(repo / name) for name in listed if name and name not in ignore_files}
        assert {found.path for found in walk(repo, repo / "home")} == expected
