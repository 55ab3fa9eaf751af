import pytest
from attrs import frozen

import inward
import inward_proc_sensors
from support import plugin, profile

SLOW = "import time; time.sleep(0.3)\n@inward.hookimpl\ndef inward_sensors(): return []"


def test_a_plugin_or_one_sensor_is_switched_off_and_on_and_comments_stay(cli, configure, home):
    configure("# mine\n[plugins]\ndisable = ['inward_noop']  # why\n")
    assert cli("plugins", "disable", "load_avg_1m").json == {"disabled": "sensor:load_avg_1m"}
    assert {"load_avg_1m", "mem_available_kb"} & set(cli("sense").json) == {"mem_available_kb"}
    shown = cli("plugins", "show", "proc-sensors").json["declarations"]
    assert [found["name"] for found in shown if found["disabled"]] == ["load_avg_1m"]
    assert {row["name"]: row["state"] for row in cli("doctor").json}["config"] == "ok"
    for name in ("load_avg_1m", "noop"):
        cli("plugins", "enable", name)
    assert (home / "config.toml").read_text() == "# mine\n[plugins]\ndisable = []  # why\n"
    assert "INWARD_DISABLE_PLUGINS" in cli("plugins", "enable", "search", code=1).error["message"]


@pytest.mark.parametrize(
    "arguments", ["disable core", "disable nothing", "enable nothing", "uninstall core", "install"]
)
def test_what_cannot_be_managed_is_refused(run_command, home, arguments):
    assert run_command("plugins", *arguments.split(), plugins=[inward_proc_sensors]).code
    assert not home.exists()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("mcp", "mcp"),
        ("ask", "collections list"),
        ("backlog", "backlog list"),
        ("otel", "run --otlp --format=json -- true"),
        ("noop", "internalize create --source=README.md --model=m --profile=noop"),
    ],
)
def test_what_a_disabled_plugin_brings_is_called_disabled(cli, name, arguments):
    done = cli(*arguments.split(), env={"INWARD_DISABLE_PLUGINS": name}, code=None)
    assert f"The plugin {name} is disabled" in done.stderr


def test_a_command_whose_extra_is_missing_names_the_extra(run_command):
    done = run_command("mcp")
    assert (done.code, "the extra `mcp`" in done.stderr) == (2, True)
    assert "extra" not in run_command("nonsense").stderr


def test_show_lists_declarations_and_parameters(run_command):
    @frozen
    class Params:
        key: str = inward.parameter(help="whose")
        top: int = inward.parameter(3, help="how many", for_answering=True)

    ours = plugin(
        "p", internalizer_profiles=[profile(params=Params), profile("plain", params={"a": 1})]
    )
    plain, upper = run_command("plugins", "show", "p", plugins=[ours]).json["declarations"]
    assert plain["parameters"] == [{"name": "a", "default": 1}]
    assert upper["parameters"] == [
        {"name": "key", "type": "str", "help": "whose", "for_answering": False},
        {"name": "top", "type": "int", "default": 3, "help": "how many", "for_answering": True},
    ]
    shown = run_command("plugins", "show", "upper", "--format=text", plugins=[ours]).stdout
    assert "--param top=3 int: how many" in shown


def test_doctor_names_a_plugin_whose_import_is_slow(cli):
    cli.install("heavy", SLOW)
    rows = {row["name"]: row for row in cli("doctor").json}
    assert "to every command" in rows["import of heavy"]["detail"]


def test_the_shell_is_offered_ids_and_names(cli, source, tmp_path):
    artifact = cli.create(source).json["artifact_id"]
    cli("run", "--", "true")
    cli("collections", "add", "notes", source)
    lines = {
        "internalize inspect --id ": artifact,
        "runs show ": cli("runs", "list").json[0]["id"],
        "ask --collection ": "notes",
        "plugins disable sensor:load": "load_avg_1m",
    }
    for line, wanted in lines.items():
        env = {"_ARGCOMPLETE": "1", "COMP_LINE": f"inward {line}", "COMP_POINT": str(len(line) + 7)}
        cli(env=env | {"_ARGCOMPLETE_STDOUT_FILENAME": str(tmp_path / "offered")})
        assert wanted in (tmp_path / "offered").read_text()
