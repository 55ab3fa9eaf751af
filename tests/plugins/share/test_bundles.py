import signal
import subprocess
import sys
from pathlib import Path

import pytest

import inward
from inward_ask import Retriever
from inward_share._parcels import Incoming, wrap
from support import ROOT, flip_byte, plugin


@pytest.fixture
def bundle(pair, tmp_path):
    pair[0](
        "share", "export", pair[0].create().artifact_id, "-o", path := tmp_path / "notes.inward"
    )
    return path


def test_an_artifact_travels_with_its_source_and_serves_any_copy_of_it(pair, bundle):
    weak = pair[1]
    weak.configure({})
    imported = weak("share", "import", bundle).json
    found = weak("internalize", "inspect", "--id", imported["artifact_ids"][0]).json
    assert (found["status"], found["manifest"]["source_path"]) == ("valid", imported["path"])
    assert (weak.create(name="mine.txt").fetched, weak.builds) == (True, [])


def test_a_collection_travels_with_its_parts_and_what_its_retrievers_keep(node, quotes, tmp_path):
    def prepare(corpus, *_):
        corpus.folder.mkdir(parents=True, exist_ok=True)
        (corpus.folder / "vectors").write_text(" ".join(sorted(corpus.keys())))

    def retrieve(_query, corpus):
        assert (corpus.folder / "vectors").read_text().split() == sorted(corpus.keys())
        return {}

    vectors = plugin("vectors", retrievers=[Retriever("vectors", retrieve, prepare=prepare)])
    strong, weak = node(quotes, vectors), node(quotes, vectors)
    weak.trust(strong)
    (folder := strong.folder / "docs" / "inner").mkdir(parents=True)
    (folder / "picture.png").write_bytes(bytes(100))
    (alone := strong.folder / "bees.md").write_text("Honey is harvested in August.")
    rules = [f"Rule {n} is that gate {n} stays shut.\n\n" for n in range(40)]
    (secret := folder / "secret.txt").write_text("The password is zebrawood.")
    for start in (7, 0):  # after an edit, the parts are not those of a first reading
        (folder / "rules.md").write_text("".join(rules[start:]))
        strong(
            "collections",
            "add",
            "farm",
            folder.parent,
            alone,
            "--profile=quotes",
            "--part-size=300",
        )
    secret.unlink()
    parts = strong("collections", "build", "farm").json["parts"]
    strong("share", "export", "--collection=farm", "-o", bundle := tmp_path / "farm.inward")
    assert str(strong.folder).encode() not in bundle.read_bytes()
    assert b"zebrawood" not in bundle.read_bytes()

    imported = weak("share", "import", bundle, "--into", tmp_path / "here").json
    assert (len(imported["artifact_ids"]), imported["unused"]) == (parts, 0)
    answer = weak("ask", "--collection=farm", "--format=json", "What is rule 23?").json
    assert (answer["cache_hit"], answer["warnings"]) == (True, [])
    assert answer["sources"][0]["path"].startswith(str(tmp_path / "here"))
    assert "already" in weak("share", "import", bundle, code=1).stderr
    assert weak("collections", "build", "farm").json["built"] == 0


def test_an_import_keeps_the_artifacts_restrictions(pair, source, tmp_path):
    strong, weak = pair
    flags = "--model=m", "--profile=upper", "--ttl=60", "--scope=audit", "--permit-tool=mine"
    made = strong("internalize", "create", "--source", source, *flags).json
    strong("share", "export", made["artifact_id"], "-o", path := tmp_path / "bundle")
    [imported] = weak("share", "import", path).json["artifact_ids"]
    copy = weak("internalize", "inspect", "--id", imported).json["manifest"]
    assert (copy["ttl_seconds"], copy["capabilities_contract"]) == (
        60,
        made["manifest"]["capabilities_contract"],
    )


def with_file_named(name):
    def change(bundle, signer):
        with bundle.open("rb") as stream:
            label = Incoming(signer.kernel, stream).label
        bundle.write_bytes(
            b"".join(wrap(signer.kernel, label, {name: signer.folder / "notes.txt"}).chunks)
        )

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_file_named("documents/../../../escaped"), "leads out"),
        (with_file_named("/escaped"), "leads out"),
        (lambda path, _: path.write_bytes(path.read_bytes() + bytes(999)), "past its stated size"),
        (lambda path, _: path.write_bytes(path.read_bytes()[:-3]), "cut short"),
        (lambda path, _: path.write_bytes(b""), "cut short"),
        (lambda path, _: flip_byte(path), "signed hash"),
    ],
)
def test_a_bad_bundle_is_refused_and_leaves_nothing(pair, bundle, tmp_path, change, cause):
    change(bundle, pair[0])
    assert cause in pair[1]("share", "import", bundle, code=1).stderr
    assert [*tmp_path.rglob("escaped"), *pair[1].home.glob("share/documents/*")] == []
    assert pair[1]("internalize", "list").json == []


def test_a_strangers_bundle_and_another_programs_are_refused(node, pair, bundle, monkeypatch):
    assert "inward models trust" in node()("share", "import", bundle, code=1).stderr
    monkeypatch.setattr(inward.Program, "of_recipe", lambda _: inward.Program("2", "2"))
    assert "another model, engine or version" in pair[1]("share", "import", bundle, code=1).stderr
    assert list(pair[1].home.glob("share/documents/*")) == []


KILLED_WHILE_IMPORTING = """
import os, signal, sys, inward, inward_models, inward_share
from pathlib import Path
from inward_share import _bundles
from support import plugin, profile
_bundles._Importer.take = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
plugins = inward_models, plugin("p", internalizer_profiles=[profile()])
kernel = inward.Kernel(plugins, home=sys.argv[1])
_bundles.import_file(
    kernel, Path(sys.argv[2]), into=None, name=None, model=None, progress=inward.no_progress
)
"""


@pytest.mark.slow
def test_gc_takes_the_documents_of_a_killed_import_and_keeps_a_finished_ones(pair, bundle):
    weak = pair[1]
    command = [sys.executable, "-c", KILLED_WHILE_IMPORTING, weak.home, bundle]
    assert subprocess.run(command, cwd=ROOT / "tests", check=False).returncode == -signal.SIGKILL
    assert list(weak.home.rglob("notes.txt"))
    kept = Path(weak("share", "import", bundle).json["path"])
    for _ in range(2):  # the first takes its artifact too
        weak("internalize", "gc", "--max-size=0")
    assert list(weak.home.glob("share/documents/*")) == [kept.parent]
