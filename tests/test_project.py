"""The rules of the codebase, and the manual's agreement with it."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

from support import ROOT

LAYERS = {"cli": 4, "__main__": 4, "runs": 3, "storage": 1, "processes": 1, "testing": 4}
LAYERS |= dict.fromkeys(["status", "conditions", "capabilities", "internalize"], 2)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def imports_of(path):
    """Each import of inward's own code that happens at run time, as (module, name)."""

    def walk(node):
        if isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for child in ast.iter_child_nodes(node):
                yield from walk(child)

    return [found for found in walk(ast.parse(path.read_text())) if found[0].startswith("inward")]


def test_core_imports_point_one_way_and_at_no_plugin():
    package, upward = ROOT / "core" / "src" / "inward", set()
    for path in package.rglob("*.py"):
        own = LAYERS.get(path.relative_to(package).with_suffix("").parts[0], 0)
        for module, name in imports_of(path):
            top, part, *_ = f"{module}.{name}".split(".")
            if top != "inward" or LAYERS.get(part, 0) > own:
                upward.add((path.name, module))
    assert upward == {("_config.py", "inward.storage")}  # settings are read through cattrs


@pytest.mark.parametrize(
    "project", sorted(ROOT.glob("[pe]*/*/pyproject.toml")), ids=lambda path: path.parent.name
)
def test_a_plugin_imports_only_public_names_that_it_declares(project):
    [own] = (project.parent / "src").glob("[a-z]*")
    metadata = tomllib.loads(project.read_text())["project"]
    declared = str([metadata["dependencies"], metadata.get("optional-dependencies")])
    for path in own.rglob("*.py"):
        for module, name in imports_of(path):
            if (top := module.split(".")[0]) != own.name:
                assert ("inward-core" if top == "inward" else top.replace("_", "-")) in declared
                assert "._" not in module, path
                if name and name not in import_module(module).__all__:
                    assert import_module(f"{module}.{name}").__all__, path


def test_the_root_installs_every_plugin_or_offers_it_as_an_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    named = project["dependencies"] + project["optional-dependencies"]["all"]
    folders = {requirement.partition("{root:uri}/")[2] for requirement in named}
    assert folders == {"core", *(f"plugins/{path.name}" for path in ROOT.glob("plugins/*"))}


def test_every_hook_is_in_the_manual():
    manual = (ROOT / "docs" / "plugins.md").read_text()
    sources = "".join(map(Path.read_text, ROOT.glob("[cp]*/**/src/**/*.py")))
    hooks = set(re.findall(r"def (inward_\w+)", sources))
    assert {"inward_sensors", "inward_http_routes"} <= hooks
    assert [hook for hook in hooks if f"`{hook}`" not in manual] == []


def test_ci_runs_the_readmes_test_command():
    command = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert f"```sh\n{command}\n```" in (ROOT / "README.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=page.name)
        for page in PAGES
        for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    ],
)
def test_the_manuals_programs_run(code, cli, configure):
    configure('[ask]\nmodel = "HuggingFaceTB/SmolLM2-135M-Instruct"')
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=cli.env(), check=False)
    assert done.returncode == 0
