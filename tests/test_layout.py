"""The rules of the codebase."""

import re
import tomllib
from importlib import import_module

import pytest

from support import ROOT
from support.imports import imports_of

LAYERS = {"cli": 4, "__main__": 4, "testing": 4, "runs": 3, "prompting": 3}
LAYERS |= dict.fromkeys(["storage", "processes", "documents"], 1)
LAYERS |= dict.fromkeys(["status", "conditions", "capabilities", "internalize"], 2)


def own_imports_of(path):
    return [found for found in imports_of(path) if found[0].startswith("inward")]


def test_core_imports_point_one_way_and_at_no_plugin():
    package, upward = ROOT / "core" / "src" / "inward", set()
    for path in package.rglob("*.py"):
        own = LAYERS.get(path.relative_to(package).with_suffix("").parts[0], 0)
        for module, name in own_imports_of(path):
            top, part, *_ = f"{module}.{name}".split(".")
            if top != "inward" or LAYERS.get(part, 0) > own:
                upward.add((path.name, module))
    assert upward == {
        ("_config.py", "inward.storage"),  # settings are read through cattrs
        ("_parameters.py", "inward.storage"),  # and so are parameters
        ("prompting.py", "inward.prompting"),  # a released name
    }


ASK_LAYERS = [
    "_request _passages _events _declarations _defaults _words _matching _copies _endpoint"
    " _fetching _tools _languages _figures",
    "_choosing _loaded _handover",
    "collections",
    "retrieval _subjects",
    "_pipeline _responders _checks _tables _leasing _recording _trials",
    "_host _asking evaluation",
    "commands",
]
STEPS = {"find", "respond", "check"}


def ask_layer_of(parts):
    if parts[0] == "_cli" or parts[-1].endswith(("_command", "_commands")):
        parts = ["commands"]
    return next(n for n, names in enumerate(ASK_LAYERS) if parts[0] in names.split())


def imports_inside_ask():
    package = ROOT / "plugins" / "ask" / "src" / "inward_ask"
    for path in sorted(set(package.rglob("*.py")) - {package / "__init__.py"}):
        own = path.relative_to(package).with_suffix("").parts
        for module, name in own_imports_of(path):
            top, *parts = module.split(".")
            if top == "inward_ask":
                yield own, tuple(parts or [name])


def test_imports_inside_ask_point_one_way():
    upward = {(own, to) for own, to in imports_inside_ask() if ask_layer_of(to) > ask_layer_of(own)}
    assert upward == set()


def test_no_step_of_the_answering_path_knows_another():
    inside = [
        (own[1], to[-1]) for own, to in imports_inside_ask() if own[0] == to[0] == "_pipeline"
    ]
    assert {own for own, to in inside if to in STEPS} == {"path"}
    assert {to for _, to in inside} >= STEPS


@pytest.mark.parametrize(
    "project", sorted(ROOT.glob("[pe]*/*/pyproject.toml")), ids=lambda path: path.parent.name
)
def test_a_plugin_imports_only_public_names_that_it_declares(project):
    [own] = (project.parent / "src").glob("[a-z]*")
    metadata = tomllib.loads(project.read_text())["project"]
    declared = str([metadata["dependencies"], metadata.get("optional-dependencies")])
    for path in own.rglob("*.py"):
        for module, name in own_imports_of(path):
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


def test_only_the_command_line_and_command_modules_draw_or_print():
    def is_for_a_command(path):
        return {"cli", "_cli"} & set(path.parts) or path.stem.endswith(
            ("_command", "_commands", "_chat", "testing")
        )

    sources = [*ROOT.glob("core/src/**/*.py"), *ROOT.glob("plugins/*/src/**/*.py")]
    drawing = [
        path
        for path in sources
        for module, name in imports_of(path)
        if module.split(".")[0] == "rich" or name in ("draw", "Invocation", "Output")
    ]
    assert [path for path in drawing if not is_for_a_command(path)] == []  # ruff bans `print`


def plugins_named_in(source):
    """By distribution or module anywhere; by bare name as a string, or in backticks or a path."""
    found = set()
    for name in (path.name for path in ROOT.glob("plugins/*")):
        spelled = name.replace("-", "[-_]")
        if re.search(rf"""inward[-_]{spelled}\b|["'`]{spelled}["'`]|plugins/{spelled}\b""", source):
            found.add(name)
    return found


@pytest.mark.parametrize(
    "source", ["extra_command('noop')", 'profile: str = "noop"', "import inward_noop", "`noop`"]
)
def test_a_plugins_name_is_noticed(source):
    assert plugins_named_in(source) == {"noop"}


def test_core_knows_no_plugin_by_name():
    named = {
        (path.name, name)
        for path in ROOT.glob("core/src/**/*.py")
        for name in plugins_named_in(path.read_text())
    }
    assert named == {  # words that mean something else there
        ("_render.py", "backlog"),  # a line of the status
        ("_kernel.py", "share"),  # an argument
        ("_runtime.py", "assistant"),  # a role
        ("_tool.py", "mcp"),  # the protocol
    }


def test_a_package_is_imported_before_its_modules():
    """Python locks a module and then its package, and an `__init__` locks them the other way round.

    So two threads can deadlock. A distribution's top package is there before any thread starts.
    """
    modules = {
        ".".join(path.relative_to(src).with_suffix("").parts): path
        for src in [ROOT / "core" / "src", *ROOT.glob("plugins/*/src")]
        for path in src.rglob("*.py")
    }
    eager = {
        package
        for name, path in modules.items()
        if "." in (package := name.removesuffix(".__init__")) != name
        and any(module.startswith(f"{package}.") for module, _ in imports_of(path))
    }
    too_soon = set()
    for name, path in modules.items():
        imported = {package for package in eager if name.startswith(f"{package}.")}
        for module, _ in own_imports_of(path):
            if any(module.startswith(f"{package}.") for package in eager - imported):
                too_soon.add((name, module))
            imported.add(module)
    assert "inward.storage" in eager
    assert too_soon == set()
