"""The installer's command. The packaging tests run it."""

import re
import tomllib

import pytest

import inward
from inward._support.environment import own_parts
from inward.cli import _installing
from support import ROOT


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def siblings(requirements):
    names = (re.match(r"inward-([a-z-]+(\[\w+\])?)", each) for each in requirements)
    return [name[1] for name in names if name and name[1] != "core"]


def test_the_list_of_inwards_parts_is_that_of_the_projects():
    extras = project(ROOT)["optional-dependencies"].items()
    assert own_parts() == {
        "extras": {name: siblings(requirements) for name, requirements in extras},
        "plugins": {p.name: siblings(project(p)["dependencies"]) for p in ROOT.glob("plugins/*")},
    }


@pytest.mark.parametrize("name", ["share", "Share", "inward_share", "inward[share]", " share "])
def test_an_extra_comes_from_where_inward_came(name, tmp_path):
    assert _installing.install([name], [], tmp_path)[-1] == (ROOT / "plugins" / "share").as_uri()


@pytest.mark.parametrize(
    "name", ["share==1.0", "mcp[cli]", "inward", "inward-core>=0.1", "inward[x]"]
)
def test_no_other_spelling_of_a_part_goes_to_an_index(name, tmp_path):
    with pytest.raises(inward.UsageError, match="on no index"):
        _installing.install([name], [], tmp_path)


def test_a_tool_of_uv_keeps_its_constraints_and_takes_own_plugins_as_extras(tmp_path, monkeypatch):
    (receipt := tmp_path / "uv-receipt.toml").write_text("""[tool]
        constraints = [{ name = "rich", specifier = "<99" }]
        requirements = [
            { name = "inward", extras = ["local"], git = "file:///clone" },
            { name = "inward-mcp", git = "file:///clone?subdirectory=plugins%2Fmcp&rev=abc" },
            { name = "some-pack" },
        ]""")
    monkeypatch.setattr(_installing, "UV_RECEIPT", receipt)
    *_, pack, tool = _installing.install(["ocr"], [], tmp_path)
    assert (pack, tool) == ("some-pack", "inward[local,mcp,ocr] @ git+file:///clone")
    assert (tmp_path / "constraints.txt").read_text() == "rich<99"
    tool = _installing.uninstall({"inward-search", "inward-mcp"}, tmp_path)[-1]
    assert tool == "inward[documents,llamacpp,serve] @ git+file:///clone"
