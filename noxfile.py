"""`nox` runs the first three sessions, and CI goes on with `slow` and `packaging`."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "none"

ROOT = Path(__file__).parent
MEMBERS = [ROOT / "core", *sorted(p.parent for p in ROOT.glob("plugins/*/pyproject.toml"))]


class Environment(NamedTuple):
    """One that sessions share, so that torch installs once."""

    name: str
    python: str
    has_torch: bool

    def run(self, session: nox.Session, *args: str | Path, **env: str) -> None:
        """Run its Python, after installing whatever the project files now ask for."""
        folder = ROOT / ".nox" / self.name
        python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        projects = [member / "pyproject.toml" for member in (ROOT, *MEMBERS)]
        wanted = hashlib.sha256(b"".join(map(Path.read_bytes, projects))).hexdigest()
        if not (stamp := folder / "installed").exists() or stamp.read_text() != wanted:
            self._install(session, folder, python)
            stamp.write_text(wanted)
        # The tests start many processes, and each would compile the editable sources again.
        session.run(python, *args, env={"PYTHONDONTWRITEBYTECODE": None, **env})

    def _install(self, session: nox.Session, folder: Path, python: Path) -> None:
        groups = nox.project.load_toml()["dependency-groups"]
        session.run(self.python, "-m", "venv", folder)
        # torch by pip, whose settings may name a build for the CPU. uv is quicker for the rest.
        torch = groups["torch"] if self.has_torch else []
        session.run(python, "-m", "pip", "install", "--quiet", "--no-compile", "uv", *torch)
        install = python, "-m", "uv", "pip", "install", "--quiet", "--no-sources"
        session.run(*install, *groups["dev"])
        # Each folder by name, because an editable root leaves the siblings non-editable.
        members = (m for m in MEMBERS if self.has_torch or m.name != "transformers")
        session.run(*install, "--no-build-isolation", *(f"--editable={m}" for m in members))
        session.run(*install, "--no-build-isolation", "--no-deps", ROOT)  # it tells of the extras

    def test(self, session: nox.Session, *args: str) -> None:
        """Run pytest on every core."""
        spread = "--numprocesses=logical", "--maxprocesses=4", "--dist=worksteal"
        self.run(session, "-m", "pytest", *spread, *args, OMP_NUM_THREADS="1")


def _newest_python() -> str:
    """A shim on PATH may have no Python behind it. Only CI must have one."""
    with suppress(OSError, subprocess.CalledProcessError):
        subprocess.run(["python3.13", "-V"], capture_output=True, check=True)
        return "python3.13"
    return "python3.13" if os.environ.get("CI") else sys.executable


DEV = Environment("dev", sys.executable, has_torch=True)
NEWEST = Environment("newest", _newest_python(), has_torch=False)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all code."""
    DEV.run(session, "-m", "ruff", "check")
    DEV.run(session, "-m", "ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Run strict mypy on the source."""
    examples = [*ROOT.glob("examples/*.py"), *ROOT.glob("examples/*/src")]
    DEV.run(session, "-m", "mypy", *(member / "src" for member in MEMBERS), *examples, __file__)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the quick tests and those that need torch, or what the arguments after `--` choose."""
    chosen = session.posargs or ["-m", "torch or not slow"]
    DEV.test(session, "--ignore=tests/packaging", *chosen)


@nox.session
def slow(session: nox.Session) -> None:
    """Run the other tests, on Python 3.13 if it is there."""
    NEWEST.test(session, "--ignore=tests/packaging", "-m", "slow and not torch", *session.posargs)


@nox.session
def packaging(session: nox.Session) -> None:
    """Install into empty environments, and use what was installed."""
    DEV.test(session, "tests/packaging", "--dist=loadfile", *session.posargs)


@nox.session
def quick(session: nox.Session) -> None:
    """Run the tests that need no model and no process of their own, in under a minute."""
    DEV.test(session, "-m", "not slow", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure against peers. Name some to run only those: `nox -s bench -- first_token`."""
    DEV.run(session, "-m", "uv", "pip", "install", "--quiet", "--group", "bench")
    scripts = sorted(ROOT.glob("tests/benchmarks/bench_*.py"))
    for name in session.posargs or [script.stem.removeprefix("bench_") for script in scripts]:
        DEV.run(session, f"tests/benchmarks/bench_{name}.py", PYTHONPATH="tests")


@nox.session
def picture(session: nox.Session) -> None:
    """Draw the README's picture of a chat again."""
    DEV.run(session, "docs/images/draw_chat.py", PYTHONPATH="tests")


@nox.session
def api(session: nox.Session) -> None:
    """Write the API reference again, from the docstrings."""
    DEV.run(session, "docs/make_api.py", PYTHONPATH="tests")
