"""The manual's examples run, page by page, and it leaves out no hook, command or page."""

import re
import runpy
import shlex
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import inward
from inward.cli import Output
from inward.cli._builtins import CORE
from inward.cli._parser import build_parser, parse
from support import ROOT, SMALL_MODEL, need

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?s)(<!-- not run[^\n]*\n)?```(\w+)\n(.*?)```(?:\n<!-- prints: (.*?) -->)?")
FILE_NAME = re.compile(r"# (\S+\.py)\n")


def blocks(page, *languages, only_runnable=False):
    return [
        (language, code, prints)
        for excuse, language, code, prints in BLOCK.findall(page.read_text())
        if language in languages and not (excuse and only_runnable)
    ]


def each_page(*languages, **options):
    pages = [page for page in PAGES if blocks(page, *languages, **options)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def installed(home):
    return inward.Kernel.load(home=home, extra=[CORE])


@pytest.fixture
def reader(cli, configure, tmp_path):
    """Runs code in a copy of the clone, in an environment of its own on top of this one."""
    need(shutil.which("bash"), "bash")
    configure(f'[ask]\nmodel = "{SMALL_MODEL}"')
    for name in ("examples", "docs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    venv.create(folder := tmp_path / ".venv", symlinks=True)
    inherit = f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
    (next(folder.glob("lib/*/site-packages")) / "inherit.pth").write_text(inherit)
    for name in ("inward", "pip", "pytest"):
        (script := folder / "bin" / name).write_text(f'#!/bin/sh\nexec python -m {name} "$@"')
        script.chmod(0o755)
    env = cli.env(PATH=f"{folder / 'bin'}:{cli.env()['PATH']}")
    shells = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": ["python", "-c"]}

    def follow(language, code):
        if named := FILE_NAME.match(code):
            (tmp_path / named[1]).write_text(code[named.end() :])
            return ""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(
            [*shells[language], code], cwd=tmp_path, env=env, **streams, check=False
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return follow


@pytest.mark.torch
@each_page("sh", "python", only_runnable=True)
def test_a_pages_examples_print_what_it_says(page, reader, tmp_path):
    """The comment after an example has words of its output. One without must print nothing."""
    for language, code, prints in blocks(page, "sh", "python", only_runnable=True):
        printed = reader(language, code)
        assert bool(prints) == bool(printed), printed
        assert [words for words in prints.split("; ") if words not in printed] == [], printed
    if page.name == "tutorial.md":
        for file in ("src/inward_vitals/__init__.py", "tests/test_inward_vitals.py"):
            ours = (tmp_path / "inward-vitals" / file).read_text()
            assert ours == (ROOT / "examples" / "vitals" / file).read_text()


@each_page("sh")
def test_even_a_command_that_is_not_run_is_one_that_inward_takes(page, installed):
    for _, code, _ in blocks(page, "sh"):
        for arguments in re.findall(r"(?:^|[ /(])inward ([^\n&>|)]*)", code):
            assert parse(installed, shlex.split(arguments, comments=True), Output(sys.stdout))


@pytest.mark.torch
def test_every_table_for_the_config_is_taken(cli, configure):
    found = [
        code for page in PAGES for _, code, _ in blocks(page, "toml") if "[project" not in code
    ]
    configure("\n".join(found))
    rows = {row["name"]: row for row in cli("doctor", "--strict").json}
    assert (len(found) > 5, rows["config"]["state"]) == (True, "ok")


def test_every_hook_is_in_the_manual():
    manual = (ROOT / "docs" / "plugins.md").read_text()
    sources = "".join(map(Path.read_text, ROOT.glob("[cp]*/**/src/**/*.py")))
    hooks = set(re.findall(r"def (inward_\w+)", sources))
    assert {"inward_sensors", "inward_http_routes"} <= hooks
    assert [hook for hook in hooks if f"`{hook}`" not in manual] == []


def test_every_command_is_in_the_manual(installed):
    manual = (ROOT / "docs" / "commands.md").read_text()
    commands = build_parser(installed, Output(sys.stdout)).populate()
    assert [name for name in commands if f"`{name}`" not in manual] == []


def test_the_readme_lists_every_page_and_has_the_command_that_ci_runs():
    readme, command = PAGES[0].read_text(), (ROOT / ".ci" / "run").read_text().splitlines()[-2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    assert f"```sh\n{command}\n```" in readme


def test_the_manual_stays_short():
    written = "".join(page.read_text() for page in PAGES if page.name != "api.md")
    assert len(re.sub(r"(?s)```.*?```|<!--.*?-->", "", written).split()) < 20_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.torch  # so that it runs on the Python that writes the page, with every plugin
def test_the_api_reference_is_current():
    reference = runpy.run_path(ROOT / "docs" / "make_api.py")
    assert reference["PAGE"].read_text() == reference["page"](), "run `nox -s api`"
