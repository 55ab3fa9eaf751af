"""What users stored with a release opens, whole, in every later one."""

import json
import subprocess

import pytest

from inward_llamacpp._adapter import read_notes
from inward_search._vectors import Vectors
from promises.stored import ARCHIVES, ask
from support.mounts import PlacedCli

pytestmark = [pytest.mark.slow, pytest.mark.torch]


@pytest.fixture(params=sorted(ARCHIVES.iterdir()), ids=lambda path: path.name)
def old(request, mounts):
    cli = PlacedCli(mounts)
    subprocess.run(["tar", "-xf", request.param, "--no-same-owner", "-C", cli.outside], check=True)
    cli.expected = json.loads((cli.outside / "expected.json").read_text())
    return cli


def without_new_keys(found, stored):
    if isinstance(found, dict) and isinstance(stored, dict):
        return {key: without_new_keys(found[key], stored[key]) for key in found if key in stored}
    if isinstance(found, list) and isinstance(stored, list) and len(found) == len(stored):
        return list(map(without_new_keys, found, stored))
    return found


def test_every_record_reads_as_it_did(old):
    for command, stored in old.expected["outputs"].items():
        assert without_new_keys(old(*command.split(), "--strict").json, stored) == stored, command
    assert old("serve", "--print-token").stdout == old.expected["token"]


def test_what_was_read_is_a_cache_hit_and_keeps_its_profile(old, search_on):
    def asked(*flags):
        found = old("ask", *flags, "--max-tokens=1", "--format=json", "The gate?").json
        return found["profile"], found["cache_hit"]

    notes = "--source=notes.txt", "--param=dtype=float32"
    assert asked(*notes) == asked("--collection=garden") == ("kv", True)
    compact = old("internalize", "inspect", "--id", old.expected["artifacts"]["kv-compact"]).json
    sizes = (f"--param={k}={compact['manifest']['chunking_params'][k]}" for k in ("keep", "bits"))
    assert asked(*notes, *sizes) == ("kv-compact", True)
    assert asked("--source=notes.txt") == ("llamacpp", False)


def test_llamacpp_survives_a_model_that_writes_parts_of_characters(old):
    """The stored model is at hand, and picks its bytes at random."""
    flags = "--source=garden/gate.md", "--model=tiny-gguf", "--format=json"
    for question in ("When?", "Where?", "Why?"):
        assert old("ask", *flags, question).json["tokens_reused"] > 0


def test_every_adapter_still_answers_and_the_work_goes_on(old):
    artifacts, session = old.expected["artifacts"], old.expected["session"]
    for name, answer in old.expected["answers"].items():
        found = ask(old, artifacts[name])
        assert (found["answer"], found["tokens_reused"] > 0) == (answer, True)
    # The rest of this adapter is llama.cpp's, and bound to its build.
    folder = old.outside / "home/generated/artifacts/internalizations" / artifacts["llamacpp"]
    assert read_notes(folder / "adapter.bin").document.strip() == "The gate opens at nine."

    assert old("internalize", "replay", "--id", artifacts["fixed"]).json["success"]
    assert old("internalize", "detach", "--id", artifacts["noop"], "--session=held").json[
        "detached"
    ]
    old("assistant", "chat", "--session", session, input="And the honey?\n/end\n")
    assert old("assistant", "status", session).json["result"]["rounds"] == 2
    made = [artifact["internalizer_profile"] for artifact in old("internalize", "list").json]
    assert made.count("llamacpp") == 1, "the conversation stayed with kv"


@pytest.mark.parametrize(
    "old", sorted(ARCHIVES.iterdir())[1:], indirect=True, ids=lambda path: path.name
)
def test_vectors_a_shared_object_and_an_exported_file_are_still_good(old, search_on):
    [vectors] = old.outside.glob("home/collections/indexes/garden.*/meaning/*.vectors")
    assert len(Vectors.read(vectors).keys) == 2
    (old.outside / "copy.txt").write_bytes((old.outside / "notes.txt").read_bytes())
    made = old.create("copy.txt", "--profile=fixed").json
    assert made["manifest"]["provenance"][-1]["op"] == "internalize.fetch"
    imported = old("share", "import", "garden.inward", "--name=again").json
    assert (len(imported["artifact_ids"]), imported["unused"]) == (2, 0)
