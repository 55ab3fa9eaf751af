"""One home under many callers, edits and damage."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pytest

import inward
import inward_ask
import inward_models
from inward import internalize
from inward.internalize import Message, Options
from inward_ask import Host, ask, collections, find_subject, gather
from inward_ask.collections._index_file import exclusively
from support import snapshot, wait_until
from support.weights import write_gguf

DOSE = "What is the dose?"


@pytest.fixture
def kernel(make_kernel, quotes):
    return make_kernel(quotes, inward_ask, inward_models)


def test_an_adapter_that_is_damaged_just_before_it_is_mounted_gives_no_answer(
    kernel, source, monkeypatch
):
    from inward_quotes.profile import Quoter

    def mount(runtime, artifact, whole=Quoter.mount):
        artifact.adapter.write_text(artifact.adapter.read_text().replace("nine", "five"))
        return whole(runtime, artifact)

    monkeypatch.setattr(Quoter, "mount", mount)
    with pytest.raises(internalize.AdapterDamagedError):
        ask(kernel, "When does the gate open?", source=source, profile="quotes")


def pharmacy(root, number, dose=20):
    (folder := root / f"p{number}" / "docs").mkdir(parents=True, exist_ok=True)
    (folder.parent / "draft").write_text(f"The dose of drug{number} is {dose} mg.")
    (folder.parent / "draft").replace(folder / "dose.md")
    return folder


def verdict(kernel):
    [check] = (c for c in kernel.declared(inward.HealthCheck) if c.name == "indexes")
    return check.run(kernel.context())


def test_eight_first_asks_about_folders_of_one_name(with_examples, tmp_path):
    flags = "ask", "--profile=quotes", "--source"
    asks = [with_examples.start(*flags, pharmacy(tmp_path, n), DOSE) for n in range(8)]
    answers = [process.communicate()[0] for process in asks]
    assert answers == [f"The dose of drug{n} is 20 mg.\n" for n in range(8)]
    assert len({c["name"] for c in with_examples("collections", "list").json}) == 8


def test_additions_to_one_name_at_once_all_count(kernel, tmp_path):
    folders = [pharmacy(tmp_path, number) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda folder: collections.add(kernel, "all", folder), folders))
    assert collections.find(kernel, "all").paths == tuple(folders)


@pytest.mark.parametrize("has_seal", [True, False])
def test_a_changed_byte_in_an_index_is_found_and_mended(kernel, tmp_path, home, has_seal):
    collection = collections.add(kernel, "c", pharmacy(tmp_path, 1), profile="quotes")
    wait_until(lambda: settled(kernel, collection, home))
    [index] = home.glob("collections/indexes/*.sqlite")
    index.write_bytes(index.read_bytes().replace(b"20 mg", b"30 mg"))
    if not has_seal:  # as release 0.1.0 left it
        index.with_suffix(".seal").unlink()
    assert verdict(kernel).state == "warning"
    assert collections.build(kernel, collection).built == 1
    assert verdict(kernel).state == "ok"
    assert ask(kernel, DOSE, collection="c").answer == "The dose of drug1 is 20 mg."


def settled(kernel, collection, home):
    """Whether the index has taken note of its files, which it does not while they are brand new."""
    before = snapshot(home)
    collections.contents(kernel, collection)
    return snapshot(home) == before


def test_a_changed_byte_in_a_definition_never_leads_to_another_folder(kernel, tmp_path, home):
    pharmacy(tmp_path, 0)
    collections.add(kernel, "c", pharmacy(tmp_path, 1), profile="quotes")
    definition = home / "collections" / "c.json"
    definition.write_text(definition.read_text().replace("/p1/", "/p0/"))
    with pytest.raises(inward.InwardError, match="does not match its checksum"):
        ask(kernel, DOSE, collection="c")
    definition.write_text(re.sub(r',\s*"checksum": "\w+"', "", definition.read_text()))
    assert "drug0" in ask(kernel, DOSE, collection="c").answer


def test_an_adopted_model_comes_before_a_path_of_its_name(kernel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "foo").mkdir()
    inward_models.adopt(kernel, write_gguf(tmp_path / "foo.gguf"), name="foo")
    folder, other = pharmacy(tmp_path, 1), write_gguf(tmp_path / "other.gguf")
    assert collections.add(kernel, "c", folder, model="foo").model == "foo"
    assert collections.add(kernel, "c", folder, model="other.gguf").model == str(other)


class World:
    """Four folders of one name, each with a dose that only ever rises."""

    def __init__(self, kernel, host, root):
        self.kernel, self.host, self.root = kernel, host, root
        self.doses, self.editing = [20] * 4, threading.Lock()
        self.folders = [pharmacy(root, number) for number in range(4)]

    def ask(self, number, chance):
        folder, least = self.folders[number], self.doses[number]
        ways = {"source": folder}, {"source": folder / "dose.md"}, {"collection": f"c{number}"}
        way = chance.choice(ways) | {"profile": "quotes"}
        if chance.random() < 0.5:
            answer = ask(self.kernel, DOSE, **way)
            text, sources = answer.answer, answer.sources
        else:
            subject, messages = find_subject(self.kernel, **way), [Message("user", DOSE)]
            text, ending = gather(
                self.host.generate_from(subject, messages, Options(), session="s")
            )
            sources = ending.sources
        found = re.fullmatch(rf"The dose of drug{number} is (\d+) mg\.", text)
        assert found, text
        assert least <= int(found[1]) <= self.doses[number] + 1
        assert sources in ((), (collections.Source(str(folder / "dose.md"), (1, 1)),))
        return True

    def add(self, number, _chance):
        collections.add(self.kernel, f"c{number}", self.folders[number])

    def remove(self, _number, chance):
        for collection in collections.list_collections(self.kernel):
            if collection.automatic and chance.random() < 0.3:
                collections.remove(self.kernel, collection.name)

    def edit(self, number, _chance):
        with self.editing:
            pharmacy(self.root, number, self.doses[number] + 1)
            self.doses[number] += 1

    def gc(self, _number, _chance):
        internalize.gc(self.kernel, max_size=0)

    def damage(self, _number, chance):
        with suppress(OSError, ValueError, IndexError):  # it may be gone, or empty
            files = sorted(path for path in self.kernel.home.rglob("*") if path.is_file())
            files = [path for path in files if "building" not in path.parts]  # it has no hash yet
            path = chance.choice(files)
            # A seal covers an index at rest, and not while it is open.
            is_index = path.parent.name == "indexes" and ".sqlite" in path.suffix
            with exclusively(path) if is_index else nullcontext(), path.open("r+b", 0) as file:
                used = [at for at, byte in enumerate(file.read()) if byte]
                file.seek(chance.choice(used))
                file.write(bytes([chance.choice(b"0123456789\xff")]))


@pytest.mark.parametrize("seed", range(3))
def test_every_answer_is_right_for_its_own_source_or_a_clear_error(kernel, tmp_path, seed):
    steps = {"ask": 12, "add": 2, "remove": 1, "edit": 2, "gc": 1, "damage": 3}

    def live(thread):
        chance, answered = random.Random(f"{seed} {thread}"), 0
        for step in chance.choices(list(steps), list(steps.values()), k=40):
            try:
                answered += bool(getattr(world, step)(chance.randrange(4), chance))
            except inward.InwardError as error:
                assert (error.code != "E_INTERNAL", bool(error.recovery)) == (True, True)  # noqa: PT017
        return answered

    with Host(kernel, max_adapter_bytes=200) as host, ThreadPoolExecutor(6) as pool:
        world = World(kernel, host, tmp_path)
        for number in range(4):
            world.add(number, None)
        assert sum(pool.map(live, range(6))) > 60
