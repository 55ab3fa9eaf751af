"""Each distribution, with nothing but what it declares."""

import re
import tomllib
import zipfile

import pytest

from support import ROOT
from support.imports import imports_of

pytestmark = pytest.mark.slow

FOLDERS = {"inward-core": ROOT / "core"} | {f"inward-{p.name}": p for p in ROOT.glob("plugins/*")}
OPTIONAL = {
    "inward-documents": {"numpy", "rapidocr"},
    "inward-search": {"inward_serve", "starlette"},  # for the route of embeddings
    "inward-core": {"pytest"},  # for inward.testing
    "inward-assistant": {"inward_backlog", "inward_serve", "starlette"},  # for optional hooks
    "inward-mcp": {"inward_serve"},  # to offer what a running server serves
}


def with_siblings(name):
    project = tomllib.loads((FOLDERS[name] / "pyproject.toml").read_text())["project"]
    siblings = re.findall(r"inward-[a-z-]+", " ".join(project["dependencies"]))
    return {name}.union(*map(with_siblings, siblings))


@pytest.mark.parametrize("name", sorted(FOLDERS))
def test_it_installs_loads_and_finds_all_that_it_imports(environment, wheels, name, request):
    needed = with_siblings(name)
    torch = [request.getfixturevalue("torch_wheel")] if name == "inward-transformers" else []
    environment.uv_install(*(wheels[sibling] for sibling in needed), *torch)

    plugins = environment.cli("--strict").json["plugins"]
    assert {p["distribution"] for p in plugins if p["state"] == "loaded"} == needed
    sources = (FOLDERS[name] / "src").rglob("*.py")
    imported = {module.split(".")[0] for path in sources for module, _ in imports_of(path)}
    missing = environment.evaluate(
        "import importlib.util, json\n"
        f"print(json.dumps([n for n in {imported} if not importlib.util.find_spec(n)]))"
    )
    assert set(missing) == OPTIONAL.get(name, set())
    assert any(file.endswith("/py.typed") for file in zipfile.ZipFile(wheels[name]).namelist())
    if name == "inward-core":
        environment.cli("run", "--", *environment.cli.command, "status")
        assert environment.cli("runs", "list").json[0]["state"] == "succeeded"
