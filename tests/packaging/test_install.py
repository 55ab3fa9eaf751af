"""What a user gets from `pip install .` in an empty environment."""

import shlex
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip(folder, "install", "--no-compile", ROOT)
    return folder


def pip(environment, *args):
    subprocess.run([environment / "bin" / "pip", "--quiet", *args], check=True)


@pytest.fixture
def installed(cli, environment):
    cli.command = [environment / "bin" / "inward"]
    return cli


def contributions(cli):
    overview = cli("--strict").json
    profiles = (profile["name"] for profile in overview["profiles"])
    return {*overview["conditions"], *(c["id"] for c in overview["capabilities"]), *profiles}


def test_without_the_extra_ask_names_a_folder_that_exists(installed, source, environment):
    recovery = installed("ask", "--source", source, "When?", "--format", "json", code=1).error[
        "recovery"
    ]
    *installer, place = shlex.split(recovery.partition("install: ")[2])
    assert installer[0].startswith(str(environment))
    assert place == (ROOT / "plugins" / "transformers").as_uri()


@pytest.mark.parametrize(
    ("name", "own", "kept"),
    [
        ("noop", {"noop"}, {"load_avg_1m", "store.tier.internal"}),
        ("proc-sensors", {"load_avg_1m", "os.linux"}, {"noop", "store.tier.internal"}),
        ("external-tier", {"store.tier.internal"}, {"noop", "load_avg_1m", "os.linux"}),
    ],
)
def test_uninstalling_a_plugin_removes_just_its_contribution(
    installed, environment, name, own, kept
):
    def provided():
        return {plugin["name"]: plugin["provides"] for plugin in installed("plugins").json}

    before, everything = provided(), contributions(installed)
    pip(environment, "uninstall", "--yes", f"inward-{name}")
    try:
        assert provided() == {key: value for key, value in before.items() if key != name}
        remaining = contributions(installed)
        assert own <= everything - remaining
        assert kept <= remaining
    finally:
        pip(environment, "install", "--no-deps", ROOT / "plugins" / name)
