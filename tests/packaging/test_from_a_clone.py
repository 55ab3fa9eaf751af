"""What a user gets from `pip install .` in an empty environment."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def contributions(cli):
    overview = cli("--strict").json
    profiles = (profile["name"] for profile in overview["profiles"])
    return {*overview["conditions"], *(c["id"] for c in overview["capabilities"]), *profiles}


def test_without_the_extra_ask_names_a_folder_that_exists(from_a_clone, clone, source):
    error = from_a_clone.cli("ask", "--source", source, "When?", "--format=json", code=1).error
    *installer, place = shlex.split(error["recovery"].partition("install: ")[2])
    assert installer[0] == str(from_a_clone.python)
    assert place == (clone / "plugins" / "llamacpp").as_uri()


@pytest.mark.parametrize("installer", ["pip_install", "uv_install"])
def test_a_new_plugin_installs_without_looking_for_inward(from_a_clone, tmp_path, installer):
    made = from_a_clone.cli("plugins", "new", installer, "--into", tmp_path).json
    as_the_manual_says = ["--no-deps"] if installer == "uv_install" else []
    getattr(from_a_clone, installer)("--editable", made["path"], *as_the_manual_says)
    assert from_a_clone.cli("plugins", "check", made["name"]).json["passed"]


@pytest.mark.parametrize("tool", ["uv tool", "pipx"])
def test_installed_plugins_survive_an_upgrade(cli, clone, tmp_path, monkeypatch, tool):
    """uv takes it from a git URL, whose branch then moves on."""
    subprocess.run(["git", "clone", "--quiet", clone, origin := tmp_path / "origin"], check=True)
    for name in ("UV_TOOL_DIR", "PIPX_HOME", "PIPX_MAN_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in ("UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "bin"))
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    subprocess.run(
        [*tool.split(), "install", f"git+{origin.as_uri()}" if "uv" in tool else clone], check=True
    )
    cli.command = [tmp_path / "bin" / "inward"]

    assert "the extra `share`" in cli("share", "list", code=2).error["recovery"]
    assert cli("plugins", "install", "share").json == {"installed": ["share"]}
    packs = clone / "examples" / "vitals", "-e", clone / "examples" / "quotes"
    assert cli("plugins", "install", *packs).json == {"installed": ["quotes", "vitals"]}
    cli("plugins", "disable", "quotes")
    assert cli("plugins", "uninstall", "quotes").json == {"uninstalled": ["quotes"]}
    assert "quotes" not in (cli.home / "config.toml").read_text()
    made = cli("plugins", "new", "own", "--into", tmp_path).json
    assert cli("plugins", "install", made["path"]).json == {"installed": ["own"]}
    identity = "-c", "user.name=tests", "-c", "user.email=tests@example.invalid"
    subprocess.run(
        ["git", *identity, "commit", "-qm", "Next", "--allow-empty"], cwd=origin, check=True
    )
    subprocess.run([*tool.split(), "upgrade", "inward"], check=True)
    loaded = {plugin["name"] for plugin in cli("plugins").json if plugin["state"] == "loaded"}
    assert loaded & {"share", "vitals", "quotes"} == {"share", "vitals"}
    assert cli("plugins", "uninstall", "share").json == {"uninstalled": ["share"]}


def test_after_an_install_from_wheels_an_extra_is_a_wheel_beside_them(environment, wheels):
    environment.uv_install(wheels["inward-core"])
    installed = environment.cli("plugins", "install", "share")
    assert installed.json == {"installed": ["ask", "models", "share"]}
    assert wheels["inward-share"].as_uri() in installed.stderr


@pytest.mark.parametrize(
    ("name", "own", "kept"),
    [
        ("noop", {"noop"}, {"load_avg_1m", "store.tier.internal"}),
        ("proc-sensors", {"load_avg_1m", "os.linux"}, {"noop", "store.tier.internal"}),
        ("external-tier", {"store.tier.internal"}, {"noop", "load_avg_1m", "os.linux"}),
    ],
)
def test_uninstalling_a_plugin_removes_just_its_contribution(from_a_clone, wheels, name, own, kept):
    def provided():
        return {plugin["name"]: plugin["provides"] for plugin in from_a_clone.cli("plugins").json}

    before, everything = provided(), contributions(from_a_clone.cli)
    uninstall = "-m", "pip", "uninstall", "--quiet", "--yes", f"inward-{name}"
    subprocess.run([from_a_clone.python, *uninstall], check=True)
    try:
        assert provided() == {key: value for key, value in before.items() if key != name}
        remaining = contributions(from_a_clone.cli)
        assert own <= everything - remaining
        assert kept <= remaining
    finally:
        from_a_clone.uv_install("--no-deps", wheels[f"inward-{name}"])
