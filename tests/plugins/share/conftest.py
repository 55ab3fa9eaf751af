import itertools

import pytest
import tomlkit

import inward
import inward_ask
import inward_models
import inward_share
from inward import internalize
from inward.cli import Output
from inward.cli._builtins import CORE
from inward.cli._main import run_arguments
from inward.testing import Finished
from support import plugin, profile
from support.s3 import s3_server


class Node:
    """A home of its own, with its own copies of the documents."""

    def __init__(self, folder, table, plugins, capsys):
        self.folder, self.home, self.builds = folder, folder / "home", []
        self._plugins, self._capsys = plugins, capsys
        self.home.mkdir(parents=True)
        self.configure(table)

    def configure(self, table):
        (self.home / "config.toml").write_text(tomlkit.dumps({"share": table}))

    @property
    def kernel(self):
        def build(request):
            self.builds.append(request.source if request.params.get("opens") else request.text)
            request.adapter.write_text(request.text.upper() * request.params.get("times", 1))
            (request.extras / "notes.json").write_text("{}")
            return {"words": len(request.text.split())}

        ours = plugin(
            "upper",
            internalizer_profiles=[
                profile(build=build, program=lambda: inward.Program.of_recipe("1"))
            ],
        )
        return inward.Kernel(
            [CORE, inward_ask, inward_models, inward_share, ours, *self._plugins], home=self.home
        )

    def create(self, text="The gate opens at nine.\n", name="notes.txt", **params):
        source = self.folder / name
        if (
            not source.exists() or source.read_bytes() != text.encode()
        ):  # another thread may read it
            source.write_bytes(text.encode())
        return internalize.create(self.kernel, source, model="m", profile="upper", params=params)

    def __call__(self, *arguments, code=0):
        with (self.folder / "out").open("w+") as out:
            found = run_arguments(list(map(str, arguments)), Output(out), self.kernel)
            out.seek(0)
            done = Finished(found, out.read(), self._capsys.readouterr().err)
        assert done.code == code, done.stderr
        return done

    def push(self, *arguments, **options):
        return self("share", "push", self.create(*arguments, **options).artifact_id).json[0]

    def trust(self, other):
        inward_models.trust(self.kernel, inward_models.sign_message(other.kernel, "any", b"")[0])


@pytest.fixture
def place(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def table(request, place):
    if getattr(request, "param", "folder") == "folder":
        place.mkdir()
        yield {"url": str(place)}
    else:
        with s3_server(place) as found:
            yield found


@pytest.fixture
def node(tmp_path, table, capsys):
    numbers = itertools.count()
    return lambda *plugins, **changes: Node(
        tmp_path / f"node{next(numbers)}", table | changes, plugins, capsys
    )


@pytest.fixture
def pair(node):
    """The second trusts the first."""
    strong, weak = node(), node()
    weak.trust(strong)
    return strong, weak
