import json
import os
import re
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from support import wait_until
from support.terminal import in_terminal

HOSTILE = "[bold red]x[/] :smile: \x1b]0;title\x07\x9b2J"
HOSTILE_PACK = f"""
    @inward.hookimpl
    def inward_sensors():
        yield inward.Sensor("s", lambda _: {HOSTILE!r})
    @inward.hookimpl
    def inward_status_fields():
        yield inward.StatusField("f", lambda _: {HOSTILE!r})
    @inward.hookimpl
    def inward_capability_probes():
        yield inward.Probe("p", lambda _: [inward.Capability("x.y", attrs={{"a": {HOSTILE!r}}})])
    @inward.hookimpl
    def inward_health_checks():
        raise ValueError({HOSTILE!r})
"""


@pytest.mark.parametrize("command", ["--help", "status", "sense", "plugins", "ask --help", ""])
def test_reading_commands_create_nothing_and_import_no_model_library(cli, command):
    done = cli(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "pluggy" in imported
    assert not imported & {"torch", "transformers", "rich", "huggingface_hub"}
    assert not cli.home.exists()


def test_status_is_plain_in_a_pipe_and_json_on_request(cli, tmp_path):
    lines = cli("status", cwd=tmp_path).stdout.splitlines()
    assert len(lines) == 13
    assert lines[1] == f"addr: {tmp_path.name}"
    assert re.fullmatch(r"now: \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", lines[9])
    result = cli("status", "--format", "json", cwd=tmp_path).json
    assert list(result) == ["text"]
    assert result["text"].splitlines()[:9] == lines[:9]


def test_the_version_is_that_of_the_distribution(cli):
    assert cli("--version").stdout == f"inward {version('inward-core')}\n"


def test_the_home_flag_wins_before_or_after_the_command(cli, source, tmp_path):
    create = "internalize", "create", "--source", source, "--model", "m"
    first = cli("--home", tmp_path / "other", *create).json
    assert first["artifact_path"].startswith(str(tmp_path / "other"))
    assert cli(*create, "--home", tmp_path / "other").json["cache_hit"]
    assert not cli.home.exists()


def test_the_lifecycle_and_its_recipe(cli, source):
    flags = ["--ttl", "99", "--scope", "b,a", "--param", "n=1", "--param", 's="1"']
    made = cli(
        "internalize", "create", "--source", source, "--model=-m", *flags, "--permit-tool", "*"
    )
    manifest, target = made.json["manifest"], ("--id", made.json["artifact_id"])
    assert manifest["chunking_params"] == {"n": 1, "s": "1", "permitted_tools": ["*"]}
    assert cli(*manifest["replay_recipe"]["args"]).json == made.json | {"cache_hit": True}
    assert cli("internalize", "attach", *target, "--session", "s").json["success"]
    assert cli("internalize", "detach", *target, "--session", "s").json["detached"]
    source.write_text("edited")
    assert cli("internalize", "inspect", *target).json["status"] == "integrity-failed"
    refusal = cli("internalize", "attach", *target, "--session", "s", code=1)
    assert refusal.stdout == ""
    assert list(json.loads(refusal.stderr)) == ["code", "message", "recovery"]
    assert refusal.error["code"] == "E_SOURCE_CHANGED"


@pytest.mark.parametrize(
    "command", ["nonsense", "internalize", "sense --format xml", "sense --home"]
)
def test_wrong_usage_exits_with_2(cli, command):
    assert cli(*command.split(), code=2).error["code"] == "E_INVALID_ARGS"


def test_an_error_as_text_says_what_to_do_next(cli):
    message, recovery = cli("status", "--run", "run_x", code=1).stderr.splitlines()
    assert message.startswith("error: There is no run 'run_x'")
    assert "inward runs list" in recovery


@pytest.mark.parametrize("command", ["", "status", "sense", "capabilities", "plugins"])
def test_foreign_text_stays_text_on_a_terminal(cli, command):
    cli.install("hostile", HOSTILE_PACK)
    screen = in_terminal(cli, *command.split(), columns=200)
    assert r"[bold red]x[/] :smile: \x1b]0;title\x07\x9b2J" in screen
    assert not re.search("\x1b]|\x07|\x9b", screen)


def test_foreign_text_survives_json_without_raw_controls(cli):
    cli.install("hostile", HOSTILE_PACK)
    done = cli("sense")
    assert done.json["s"] == HOSTILE
    assert "\x9b" not in done.stdout


@pytest.mark.parametrize("columns", [40, 80, 120])
def test_the_overview_fits_the_terminal(cli, columns):
    screen = in_terminal(cli, columns=columns)
    lines = re.sub("\x1b\\[[0-9;]*m", "", screen).splitlines()
    assert max(map(len, lines)) == columns
    for title in ("Status", "Conditions", "Capabilities", "Profiles", "Plugins", "Health"):
        assert any(f"╭─ {title}" in line for line in lines)


def test_no_color_is_honoured(cli):
    colour = re.compile("\x1b\\[[0-9;]*(3[0-8]|9[0-7])m")
    assert colour.search(in_terminal(cli, "sense"))
    assert not colour.search(in_terminal(cli, "sense", env={"NO_COLOR": "1"}))


@pytest.mark.parametrize("form", ["json", "text"])
def test_a_closed_pipe_ends_quietly(cli, form):
    reader, writer = os.pipe()
    os.close(reader)
    process = cli.start("sense", "--format", form, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 141)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_ends_quietly_and_cleans_up(cli, source, number):
    cli.install(
        "sleepy",
        """
        import time
        @inward.hookimpl
        def inward_internalizer_profiles():
            yield inward.Profile("sleepy", version="1", adapter_format="x",
                                 determinism="best_effort",
                                 build=lambda request: request.adapter.touch() or time.sleep(60))
        """,
    )
    process = cli.start(
        "internalize", "create", "--source", source, "--model=m", "--profile=sleepy"
    )
    wait_until(lambda: list(cli.home.rglob("adapter.bin")))
    process.send_signal(number)
    assert (process.communicate(), process.returncode) == (("", ""), 128 + number)
    assert not any(path.is_file() for path in cli.home.rglob("*"))


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_is_no_failure(cli, closed):
    done = cli("status", prefix=["sh", "-c", f'"$@" {closed}', "-"])
    assert len(done.stdout.splitlines()) == (13 if closed in ("<&-", "2>&-") else 0)


def test_a_full_disk_under_stdout_is_named(cli):
    error = cli("sense", prefix=["sh", "-c", '"$@" >/dev/full', "-"], code=1).error
    assert (error["code"], "No space left" in error["message"]) == ("E_STORAGE", True)


@pytest.mark.parametrize("env", [{"COLUMNS": "0"}, {"PYTHONIOENCODING": "ascii"}])
def test_an_odd_terminal_still_gets_a_picture(cli, env):
    screen = in_terminal(cli, "capabilities", env=env)
    assert "mem.system" in screen
    assert "\\u" not in screen


def test_mistakes_in_the_config_are_shown_and_never_hide_the_help(cli, configure):
    configure("[aks]\nmodel = 'm'\n[plugins.prefer.sensors]\nx = 'y'")
    detail = cli().json["health"]["config"]["detail"]
    assert "[aks] (did you mean ask?), [plugins.prefer.sensors] (did you mean sensor?)" in detail
    configure("not toml")
    assert cli("sense", code=1).error["code"] == "E_CONFIG"
    assert "usage: inward sense" in cli("sense", "--help").stdout


INTERRUPTING = """
import os, signal, sys, time
from importlib.metadata import distribution

class Finder:
    def find_spec(self, name, *_):
        if name == module:
            Finalizer() if name.endswith("status") else os.kill(os.getpid(), signal.SIGINT)
            time.sleep(5)

class Finalizer:
    def __del__(self):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(5)

[script] = distribution("inward-core").entry_points
sys.argv[1:], module = ["status"], sys.argv[1]
sys.meta_path.insert(0, Finder())
script.load()()
"""


@pytest.mark.parametrize("module", ["attrs", "inward.cli._parser", "inward.cli.commands.status"])
def test_ctrl_c_during_an_import_prints_nothing(cli, module):
    cli.command = [sys.executable, "-c", INTERRUPTING]
    done = cli(module, code=None)
    assert (done.returncode in (130, -signal.SIGINT), done.stderr) == (True, "")
