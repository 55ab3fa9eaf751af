"""What a question leaves in the home, and what gc takes from it."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from attrs import evolve

import inward
import inward_ask
from inward import internalize
from inward.storage import NewerFormatError, is_locked
from inward_ask import ask, collections
from inward_ask.collections._definition import index_path
from inward_ask.retrieval import search
from support import flip_byte, plugin, snapshot
from support.folders import write

FILES = {"gate.md": "The gate opens at nine.", "pay.odd": "The salary is zebrawood."}
BOOK = "".join(f"The sign of room{n} is {n * 7}. {'Words fill it. ' * 12}\n\n" for n in range(9))


@pytest.fixture
def kernel(make_kernel, quotes):
    """`narrow` is `quotes` with a window, and `.odd` files need a reader."""
    [original] = quotes.inward_internalizer_profiles()

    def build(request):
        if len(request.text) > 500:
            raise internalize.ContextLengthError("Too long.", recovery="")
        original.build(request)

    other = plugin(
        "other",
        internalizer_profiles=[evolve(original, name="narrow", build=build)],
        document_readers=[inward.DocumentReader("odd", lambda p: p.read_text(), suffixes=".odd")],
    )
    return make_kernel(inward_ask, quotes, other)


@pytest.fixture
def docs(tmp_path):
    folder = write(tmp_path / "docs", FILES)
    time.sleep(0.03)  # a file that is younger than the clock's tick is indexed at each request
    return folder


def copies(home):
    found = (path for path, content in snapshot(home).items() if b"zebrawood" in (content or b""))
    return {path.relative_to(home).parts[0] for path in found}


def indexes(home):
    return snapshot(home / "collections" / "indexes")


def test_a_small_window_cuts_a_part_for_that_question_alone(kernel, docs, home):
    write(docs, {"book.md": BOOK})
    time.sleep(0.03)
    collection = collections.add(kernel, "c", docs, profile="quotes")
    before = indexes(home)
    answer = ask(kernel, "What is the sign of room7?", collection="c", profile="narrow")
    [cited] = answer.sources
    assert (answer.answer, cited.lines[0] <= 15 <= cited.lines[1]) == (
        "The sign of room7 is 49.",
        True,
    )
    assert cited.lines != (1, 17)
    collections.build(kernel, collection, profile="narrow", on_estimate=lambda _: False)
    assert indexes(home) == before
    internalize.gc(kernel)
    assert ask(kernel, "The sign of room7?", collection="c", profile="narrow").cache_hit


def test_an_encoding_indexes_anew_for_that_question_alone(kernel, docs, home):
    write(docs, {"port.txt": "Port: Порт открыт.".encode("cp1251")})
    time.sleep(0.03)
    collections.add(kernel, "c", docs, profile="quotes", encoding="cp1251")
    before = indexes(home)
    assert "оНПР" in ask(kernel, "port", collection="c", encoding="koi8-r").answer
    assert indexes(home).items() > before.items()
    assert "Порт" in ask(kernel, "port", collection="c").answer
    internalize.gc(kernel)
    assert indexes(home).keys() == before.keys()


@pytest.mark.parametrize(
    "lose",
    [
        lambda kernel, docs: (docs / "pay.odd").unlink(),
        lambda kernel, docs: (docs / ".gitignore").write_text("pay.*"),
        lambda kernel, docs: collections.remove(kernel, "docs"),
        lambda kernel, docs: shutil.rmtree(docs),
        lambda kernel, docs: (docs / "pay.odd").write_text(""),
        lambda kernel, docs: (shutil.rmtree(docs), write(docs, {".DS_Store": "x"})),
    ],
    ids=["deleted", "ignored", "collection removed", "folder deleted", "emptied", "only hidden"],
)
def test_gc_leaves_no_copy_of_a_file_that_no_collection_has(kernel, docs, home, lose):
    ask(kernel, "What is the salary?", source=docs, profile="quotes")
    assert internalize.gc(kernel).freed_bytes == 0
    assert copies(home) == {"collections", "generated", "texts"}
    lose(kernel, docs)
    before = snapshot(home)
    planned = internalize.gc(kernel, dry_run=True)
    assert snapshot(home) == before
    done = internalize.gc(kernel)
    assert [removal.reason for removal in done.removed] == ["orphaned"]
    assert (planned.removed, copies(home), kernel.problems) == (done.removed, set(), {})


def test_gc_keeps_what_another_collection_has_or_a_drive_may_bring_back(kernel, docs, tmp_path):
    twin = shutil.copytree(docs, tmp_path / "twin")
    for name, folder in (("one", docs), ("two", twin)):
        collections.add(kernel, name, folder, profile="quotes")
    ask(kernel, "What is the salary?", collection="one")
    (docs / "pay.odd").unlink()
    away = twin.rename(tmp_path / "away")
    assert internalize.gc(kernel).removed == ()
    away.rename(twin)
    assert ask(kernel, "What is the salary?", collection="two").cache_hit


@pytest.mark.parametrize(
    "disturb",
    [
        lambda docs, index: (docs / "gate.md").rename(write(docs / "sub", {"a.md": "A."}) / "g.md"),
        lambda docs, index: index.unlink(),
        lambda docs, index: flip_byte(index, 3),
    ],
    ids=["file moved", "index missing", "index damaged"],
)
@pytest.mark.parametrize("dry_run", [True, False])
def test_gc_keeps_the_artifacts_of_files_that_are_still_there(kernel, docs, disturb, dry_run):
    collection = collections.add(kernel, "c", docs, profile="quotes")
    ask(kernel, "When does the gate open?", collection="c")
    disturb(docs, index_path(kernel, collection))
    assert internalize.gc(kernel, dry_run=dry_run).removed == ()
    assert ask(kernel, "When does the gate open?", collection="c").cache_hit


def test_an_ejected_drive_does_not_keep_what_another_folder_lost(kernel, docs, home, tmp_path):
    drive = write(tmp_path / "drive", {"key.md": "The key hangs by the door."})
    collections.add(kernel, "c", [docs, drive], profile="quotes")
    kept = ask(kernel, "Where does the key hang?", collection="c").artifact_id
    ask(kernel, "What is the salary?", collection="c")
    (docs / "pay.odd").unlink()
    shutil.rmtree(drive)
    internalize.gc(kernel)
    assert ([a.artifact_id for a in internalize.list_artifacts(kernel)], copies(home)) == (
        [kept],
        set(),
    )


def test_a_single_files_artifact_outlives_its_source_and_gc(kernel, docs):
    made = ask(kernel, "salary", source=docs / "pay.odd", profile="quotes").artifact_id
    shutil.rmtree(docs)
    internalize.gc(kernel)
    assert ask(kernel, "salary", artifact_id=made).answer == FILES["pay.odd"]


def test_a_sweeper_that_fails_or_leaves_the_home_costs_only_itself(make_kernel, home, source):
    write(home, {"mine/old": "text"})
    sweepers = [
        inward.Sweeper("a", lambda *_: 1 / 0),
        inward.Sweeper("b", lambda *_: [home / ".." / source.name]),
        inward.Sweeper("c", lambda *_: [home / "mine" / "old"]),
    ]
    kernel = make_kernel(plugin("p", sweepers=sweepers))
    assert internalize.gc(kernel).leftovers == (str(home / "mine" / "old"),)
    assert (source.exists(), [len(found) for found in kernel.problems.values()]) == (True, [2])


KILLED_WHILE_INDEXING = """
import os, signal, sys, inward
from inward_ask import collections
from inward_ask.collections import _indexing
_indexing.supersede = lambda *_: os.kill(os.getpid(), signal.SIGKILL)  # just after a commit
collections.add(inward.Kernel(), "c", sys.argv[1])
"""


def add_and_be_killed(folder):
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_INDEXING, folder], check=False)
    assert done.returncode == -signal.SIGKILL


@pytest.mark.slow
def test_gc_takes_the_index_of_a_killed_first_add(kernel, docs, home):
    add_and_be_killed(docs)
    assert (collections.list_collections(kernel), copies(home)) == ([], {"collections"})
    internalize.gc(kernel)
    assert copies(home) == set()


def health(kernel):
    [check] = (c for c in kernel.declared(inward.HealthCheck) if c.name == "indexes")
    return check.run(kernel.context()).state


@pytest.mark.slow
def test_an_index_that_a_kill_left_open_is_not_trusted(kernel, docs):
    collection = collections.add(kernel, "c", docs, profile="quotes")
    built = ask(kernel, "When does the gate open?", collection="c").artifact_id
    write(docs, {"zoo.md": "A zebra lives here."})
    time.sleep(0.03)
    add_and_be_killed(docs)
    path = index_path(kernel, collection)
    whole = path.read_bytes()
    in_the_text = whole.index(b"A zebra lives")
    damaged = whole.replace(b"zebra", b"zebrb")
    path.write_bytes(damaged[:in_the_text] + b"A zebra" + damaged[in_the_text + 7 :])
    assert health(kernel) == "warning"
    assert "zoo.md" in ask(kernel, "Which files mention zebra?", collection="c").answer
    again = ask(kernel, "When does the gate open?", collection="c")
    assert (again.artifact_id, again.cache_hit, health(kernel)) == (built, True, "ok")


def test_a_flipped_version_is_damage_and_a_newer_one_is_left_alone(kernel, docs):
    path = index_path(kernel, collections.add(kernel, "c", docs, profile="quotes"))
    flip_byte(path, 62)  # in SQLite's user_version
    assert ask(kernel, "gate", collection="c").answer == FILES["gate.md"]
    path.with_suffix(".seal").write_text("open, version 99")
    with pytest.raises(NewerFormatError):
        ask(kernel, "gate", collection="c")


def test_an_interrupted_indexing_is_sealed_and_goes_on(kernel, docs):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    collection = collections.add(kernel, "c", docs)
    os.utime(docs / "gate.md", (5, 5))
    with pytest.raises(KeyboardInterrupt):
        collections.contents(kernel, collection, progress=interrupt)
    assert health(kernel) == "ok"


def test_the_index_is_not_locked_while_a_slow_reader_runs(make_kernel, tmp_path, home):
    def read(path, reading):
        locks = (lock for lock in home.rglob("c.*.lock") if "reading" not in lock.name)
        return f"Locked: {any(map(is_locked, locks))}."

    reader = inward.DocumentReader("odd", read, suffixes=".odd", takes_reading=True)
    kernel = make_kernel(inward_ask, plugin("p", document_readers=[reader]))
    collections.add(kernel, "c", write(tmp_path / "f", {"a.odd": "a"}))
    assert search(kernel, "locked", collection="c").passages[0].text == "Locked: False."
