import signal
import subprocess
import sys
import threading

import hypothesis
import pytest

import inward_noop
from inward_serve._starting import stop_resident
from support import ROOT, Cli, plugin, profile
from support.mounts import Mounts
from support.stores import write_ollama_store

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# A background job ignores some signals, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in (signal.SIGHUP, signal.SIGQUIT):
    signal.signal(number, signal.SIG_DFL)

IMPORT_TORCH = ["plugins/transformers", "plugins/both_engines", "e2e/test_serving.py"]


def needs_torch(path):
    return any(path.is_relative_to(ROOT / "tests" / place) for place in IMPORT_TORCH)


def pytest_ignore_collect(collection_path, config):
    return (config.option.markexpr.endswith("not torch") and needs_torch(collection_path)) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts the command line or an installer is slow without saying so."""
    for item in items:
        if {"cli", "examples_site"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if needs_torch(item.path):
            item.add_marker(pytest.mark.torch)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, home):
    for name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("INWARD_DISABLE_PLUGINS", "search")  # or every home converts its two models
    yield
    stop_resident(home)  # a question in a terminal starts one


@pytest.fixture
def search_on(_own_environment, monkeypatch):
    monkeypatch.delenv("INWARD_DISABLE_PLUGINS")


@pytest.fixture
def configure(home):
    def write(text):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(text)

    return write


@pytest.fixture
def kernel(make_kernel):
    """A kernel with the profiles `noop` and `upper`."""
    return make_kernel(inward_noop, plugin("upper", internalizer_profiles=[profile()]))


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("The gate opens at nine.\nThe key hangs by the door.\n")
    return path


@pytest.fixture
def hang():
    """A function that blocks until the test is over."""
    over = threading.Event()
    yield lambda *_: over.wait()
    over.set()


@pytest.fixture
def cli(home, tmp_path):
    return Cli(home, tmp_path / "site")


@pytest.fixture(scope="session")
def examples_site(tmp_path_factory):
    """The example plugins, built and installed by pip."""
    site = tmp_path_factory.mktemp("examples")
    projects = [path.parent for path in ROOT.glob("examples/*/pyproject.toml")]
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *projects], check=True)
    return site


@pytest.fixture
def quotes(examples_site, monkeypatch):
    """The example plugin whose profile can be asked without a model."""
    monkeypatch.syspath_prepend(examples_site)
    return __import__("inward_quotes")


@pytest.fixture
def with_examples(cli, examples_site):
    cli.paths.append(examples_site)
    return cli


@pytest.fixture
def mounts():
    with Mounts() as namespace:
        yield namespace


@pytest.fixture(scope="session")
def ollama_store(tmp_path_factory):
    """A store in which the real Ollama has converted the small model to `smol:latest`."""
    return write_ollama_store(tmp_path_factory.mktemp("ollama"))
