"""Empty environments outside the checkout, and an index that notes what it is asked for."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version

import pytest

from support import ROOT, Cli


def uv(*args, **options):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *args], check=True, **options)


class Environment:
    """Every install also consults a second index, which has nothing."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / "bin" / "python"
        self.cli = Cli(folder / "home", folder / "site")
        self.cli.command = [folder / "bin" / "inward"]
        uv("venv", "--seed", "--no-project", "--python", sys.executable, folder)

    def uv_install(self, *args):
        self.install(sys.executable, "-m", "uv", "pip", "install", "--python", self.python, *args)

    def pip_install(self, *args):
        self.install(self.python, "-m", "pip", "install", "--no-compile", *args)

    def install(self, *command):
        self.asked = asked = set()

        class EmptyIndex(BaseHTTPRequestHandler):
            def do_GET(self):
                asked.add(self.path.strip("/"))
                self.send_error(404)

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), EmptyIndex) as index:
            threading.Thread(target=index.serve_forever, args=[0.01], daemon=True).start()
            url = f"http://127.0.0.1:{index.server_port}"
            flags = "--quiet", "--extra-index-url", url
            try:
                subprocess.run([*command, *flags], cwd=self.folder, check=True)
            finally:
                index.shutdown()
        assert [name for name in asked if name.startswith("inward")] == []

    def evaluate(self, code):
        """The JSON that a program prints there."""
        return json.loads(subprocess.check_output([self.python, "-I", "-c", code]))


@pytest.fixture(autouse=True)
def _every_plugin(search_on):
    pass


@pytest.fixture
def environment(tmp_path):
    yield Environment(tmp_path / "environment")
    shutil.rmtree(tmp_path / "environment")


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A git repository of the files as they are now."""
    folder = tmp_path_factory.mktemp("clone")
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in os.fsdecode(subprocess.check_output(listed, cwd=ROOT)).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = "-c", "user.name=tests", "-c", "user.email=tests@example.invalid"
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        subprocess.run(["git", *step], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def wheels(clone, tmp_path_factory):
    """Each member's wheel, by its distribution's name."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--all-packages", "--wheel", "--out-dir", folder, cwd=clone)
    return {path.name.split("-")[0].replace("_", "-"): path for path in folder.glob("inward_*.whl")}


@pytest.fixture(scope="session")
def torch_wheel(tmp_path_factory):
    """Fetched by pip, so that it is the build that the other tests use."""
    folder, wanted = tmp_path_factory.mktemp("torch"), version("torch").partition("+")[0]
    download = "pip", "download", "--quiet", "--no-deps", "--dest", folder, f"torch=={wanted}"
    subprocess.run([sys.executable, "-m", *download], check=True)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def from_a_clone(clone, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("module") / "environment")
    environment.pip_install(clone)
    return environment
