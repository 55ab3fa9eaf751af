"""`nox` runs lint, types, tests and packaging. `nox -s quick` and `nox -s bench` are extras."""

import hashlib
import os
import sys
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests", "packaging"]
nox.options.default_venv_backend = "none"

ROOT = Path(__file__).parent
MEMBERS = [ROOT / "core", *sorted(p.parent for p in ROOT.glob("plugins/*/pyproject.toml"))]
ENVIRONMENT = ROOT / ".nox" / "dev"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
ON_EVERY_CORE = "--numprocesses=logical", "--maxprocesses=4", "--dist=worksteal"


def run(session: nox.Session, *args: str | Path, **env: str) -> None:
    """Run Python in the one environment that all sessions share, so that torch installs once."""
    projects = [folder / "pyproject.toml" for folder in (ROOT, *MEMBERS)]
    wanted = hashlib.sha256(b"".join(map(Path.read_bytes, projects))).hexdigest()
    stamp = ENVIRONMENT / "installed"
    if not stamp.exists() or stamp.read_text() != wanted:
        session.run(sys.executable, "-m", "venv", ENVIRONMENT)
        install = PYTHON, "-m", "pip", "install", "--quiet", "--no-compile"
        session.run(*install, *nox.project.dependency_groups(nox.project.load_toml(), "dev"))
        # Each folder by name, because `pip install -e .` leaves the siblings non-editable.
        session.run(*install, "--no-build-isolation", *(f"--editable={m}" for m in MEMBERS))
        stamp.write_text(wanted)
    # The tests start many processes, and each would compile the editable sources again.
    session.run(PYTHON, *args, env={"PYTHONDONTWRITEBYTECODE": None, **env})


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all code."""
    run(session, "-m", "ruff", "check")
    run(session, "-m", "ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Run strict mypy on the source."""
    sources = [*(member / "src" for member in MEMBERS), *ROOT.glob("examples/*.py")]
    run(session, "-m", "mypy", *sources, "examples/quotes/src", "noxfile.py")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, with real models. Arguments after `--` go to pytest."""
    run(
        session,
        "-m",
        "pytest",
        "--ignore=tests/packaging",
        *ON_EVERY_CORE,
        *session.posargs,
        OMP_NUM_THREADS="1",
    )


@nox.session
def packaging(session: nox.Session) -> None:
    """Install into an empty environment, and use what was installed."""
    run(session, "-m", "pytest", "tests/packaging", *session.posargs)


@nox.session
def quick(session: nox.Session) -> None:
    """Run the tests that need no model and no process of their own, in under a minute."""
    run(session, "-m", "pytest", "-m", "not slow", *ON_EVERY_CORE, *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure against peers. Name some to run only those: `nox -s bench -- first_token`."""
    scripts = sorted(ROOT.glob("tests/benchmarks/bench_*.py"))
    for name in session.posargs or [script.stem.removeprefix("bench_") for script in scripts]:
        run(session, f"tests/benchmarks/bench_{name}.py", PYTHONPATH="tests")
