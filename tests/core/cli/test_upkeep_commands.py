from argparse import ArgumentTypeError

import pytest
from jsonschema import Draft202012Validator

from inward.cli._options import byte_size
from inward.internalize import create, schemas
from inward.storage import to_data
from support.terminal import in_terminal


def test_every_result_validates_against_the_printed_schema(cli, source):
    printed = cli("internalize", "schema").json
    commands = {command["name"]: command["parameters"] for command in printed["commands"]}
    assert (printed["name"], printed["version"]) == ("internalize", "1.2.0")
    assert commands["attach"] == ["id", "session", "tool", "lease_seconds", "format"]
    target = "--id", cli.create(source, "--ttl=99").json["artifact_id"]
    cli.create(source)
    steps = {
        "create": ["--source", source, "--model=m", "--param", "a=[1]"],
        "attach": [*target, "--session=s"],
        "inspect": target,
        "list": [],
        "validate": [],
        "replay": target,
        "detach": [*target, "--session=s"],
        "history": [],
        "remove": target,
        "gc": ["--max-size", "0"],
    }
    assert {*steps, "schema"} == set(commands)
    for name, args in steps.items():
        schema = printed["schemas"][f"Internalization{name.title()}Result"]
        Draft202012Validator.check_schema(schema)
        Draft202012Validator(schema).validate(cli("internalize", name, *args).json)
        assert not Draft202012Validator(schema).is_valid({})


@pytest.mark.parametrize(
    "edit",
    [
        {"schema_version": "1.1.0"},
        {"id": "int_short"},
        {"source_hash": "A" * 64},
        {"binary_hash": ""},
        {"runtime_fingerprint": ""},
        {"determinism_class": "sure"},
    ],
)
def test_the_manifests_schema_fixes_what_the_format_fixes(kernel, source, edit):
    manifest = to_data(create(kernel, source, model="m").manifest)
    validator = Draft202012Validator(schemas()["InternalizationManifest"])
    assert validator.is_valid(manifest)
    assert not validator.is_valid(manifest | edit)


def test_validate_is_a_gate_and_a_rebuild_says_why(cli, source):
    cli.create(source)
    next(cli.home.rglob("adapter.bin")).write_text("damage")
    assert cli("internalize", "validate", code=1).json["problems"][0]["code"] == "E_ADAPTER_DAMAGED"
    assert cli.create(source).stderr.startswith("Rebuilt: The adapter of")
    assert cli("internalize", "validate").json["success"]


def test_each_command_draws_on_a_terminal(cli, tmp_path):
    (source := tmp_path / "[red]\x1b[2J.txt").write_text("text")
    target = "--id", cli.create(source).json["artifact_id"]
    shown_name = r"[red]\x1b[2J.txt"
    for args, expected in [
        (["attach", *target, "--session=s"], "Attached"),
        (["list"], shown_name),
        (["inspect", *target], shown_name),
        (["validate"], "All in order"),
        (["replay", *target], "same bytes"),
        (["detach", *target, "--session=s"], "Detached"),
        (["history"], "detach"),
        (["gc", "--dry-run", "--max-size=0"], "least-recently-used"),
        (["remove", *target], "Removed"),
    ]:
        assert expected in in_terminal(cli, "internalize", *args, columns=160)


@pytest.mark.parametrize(
    ("text", "size"), [("500", 500), ("1.5GB", 15 * 10**8), (" 2 gib", 2 << 30), ("3k", 3000)]
)
def test_sizes_as_people_type_them(text, size):
    assert byte_size(text) == size


@pytest.mark.parametrize("text", ["", "-1", "1,5GB", "GB", "5 parsecs"])
def test_what_is_no_size(text):
    with pytest.raises(ArgumentTypeError):
        byte_size(text)
