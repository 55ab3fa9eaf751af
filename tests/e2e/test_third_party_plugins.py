from pathlib import Path

import pytest

SENSOR = """
@inward.hookimpl
def inward_sensors():
    yield inward.Sensor({name!r}, lambda context: {value})
"""


def sensor(name, value):
    return SENSOR.format(name=name, value=value)


def reports(cli, **options):
    return {report["distribution"]: report for report in cli("plugins", **options).json}


PACK = """
@inward.hookimpl
def inward_status_fields():
    yield inward.StatusField("branch", render=lambda situation: "main")

@inward.hookimpl
def inward_capability_probes():
    yield inward.Probe("camera", lambda _: [inward.Capability("x.camera", attrs={"count": 1})])

@inward.hookimpl
def inward_internalizer_profiles():
    yield inward.Profile("shout", version="1.0.0", adapter_format="text",
                         determinism="deterministic", build="my_pack:build")

def build(request):
    request.adapter.write_bytes(request.text.upper().encode())
"""


def test_a_pack_contributes_to_every_output(cli, source):
    cli.install("my-pack", PACK + sensor("battery_percent", 87))
    overview = cli("--strict").json
    assert list(overview["conditions"].items())[-1] == ("battery_percent", 87)
    assert overview["status"]["text"].splitlines()[13] == "branch: main"
    assert overview["capabilities"][-1]["attrs"] == {"count": 1}
    report = reports(cli)["my-pack"]
    assert report.pop("load_seconds") > 0
    assert report == {
        "name": "my-pack",
        "distribution": "my-pack",
        "version": "1.0",
        "state": "loaded",
        "provides": {
            "sensor": ["battery_percent"],
            "field": ["branch"],
            "probe": ["camera"],
            "profile": ["shout"],
        },
        "error": None,
    }
    made = cli("internalize", "create", "--source", source, "--model", "m", "--profile", "shout")
    assert Path(made.json["artifact_path"], "adapter.bin").read_text() == source.read_text().upper()


BAD_PLUGINS = {
    "missing-import": ("import no_such_module", "failed", "No module named"),
    "syntax-error": ("def (", "failed", "SyntaxError"),
    "exits": ("raise SystemExit(0)", "failed", "SystemExit"),
    "hangs-at-import": ("import time; time.sleep(600)", "failed", "no answer within 2 s"),
    "misspelt": (sensor("a", 1).replace("_sensors", "_sensros"), "failed", "did you mean"),
    "raises": (sensor("b", "1 / 0"), "degraded", "ZeroDivisionError"),
    "hangs": ("import time" + sensor("c", "time.sleep(600)"), "degraded", "no answer within 2 s"),
    "hangs-in-a-pool": (
        "import time, concurrent.futures as f"
        + sensor("d", "f.ThreadPoolExecutor().submit(time.sleep, 600).result()"),
        "degraded",
        "no answer within 2 s",
    ),
    "prints": ("print('hello')" + sensor("e", "print('{')"), "degraded", "printed 'hello'"),
    "prints-to-stderr": (
        "import sys" + sensor("g", "print('\\x1b[2J', file=sys.stderr)"),
        "degraded",
        "printed",
    ),
    "unspeakable": ("class Odd(Exception): __str__ = None\nraise Odd", "failed", "Odd"),
    "huge": (sensor("h", "10**400"), "degraded", "beyond 1e+300"),
    "nonsense": (sensor("f", "object()"), "degraded", "not JSON serializable"),
    "repeats": (sensor("load_avg_1m", -1), "degraded", "both inward-proc-sensors and repeats"),
}


def test_bad_plugins_cost_only_themselves(cli, configure):
    configure("[plugins]\ndeadline_seconds = 2\nload_seconds = 2")
    healthy = cli("sense").json
    for name, (code, _, _) in BAD_PLUGINS.items():
        cli.install(name, code)

    done = cli("sense")
    assert list(done.json) == list(healthy)
    assert done.json["load_avg_1m"] >= 0
    assert [line.split()[2] for line in done.stderr.splitlines()] == sorted(BAD_PLUGINS)
    found = reports(cli)
    for name, (_, state, detail) in BAD_PLUGINS.items():
        assert found[name]["state"] == state
        assert detail in found[name]["error"]
    assert found["inward-proc-sensors"]["state"] == "loaded"


@pytest.mark.parametrize("name", ["exits", "raises"])
def test_strict_makes_a_problem_an_error(cli, name):
    cli.install(name, BAD_PLUGINS[name][0])
    error = cli("sense", "--strict", code=1).error
    assert error["code"] == "E_PLUGIN"
    assert name in error["message"]


def test_a_write_to_the_descriptor_cannot_corrupt_the_result(cli):
    cli.install("raw", "import os" + sensor("raw", "os.write(1, b'noise')"))
    assert cli("sense").json["raw"] == 5


def test_two_distributions_may_use_one_entry_point_name(cli):
    for name in ("first", "second"):
        cli.install(name, sensor(name, 1), entry_point="plugin")
    assert {"first", "second"} <= set(cli("sense", "--strict").json)


def test_a_damaged_entry_point_file_costs_only_its_distribution(cli):
    cli.install("torn", "")
    next(cli.site.glob("*/entry_points.txt")).write_text("[inward]\nno equals sign\n")
    found = reports(cli)
    assert (found["torn"]["state"], found["inward-noop"]["state"]) == ("failed", "loaded")


def test_a_disabled_plugin_is_never_imported(cli, configure):
    cli.install("by-variable", "raise SystemExit")
    cli.install("by-config", "raise SystemExit")
    configure('[plugins]\ndisable = ["By_Config"]')
    found = reports(cli, env={"INWARD_DISABLE_PLUGINS": "noop, by-variable"})
    states = [found[name]["state"] for name in ("by-variable", "by-config", "inward-noop")]
    assert states == ["disabled"] * 3


def test_a_plugin_adds_a_subcommand_and_a_broken_command_hides_no_other(cli):
    cli.install(
        "commands",
        """
        @inward.hookimpl
        def inward_commands():
            yield inward.Command("plugins count", lambda call: call.output.show([1]),
                                 description="100%")
            yield inward.Command("internalize broken", "no_such:run", configure="no_such:configure")
        """,
    )
    assert cli("plugins", "count").json == [1]
    assert "100%" in cli("plugins", "--help").stdout
    assert "of commands failed" in cli("internalize", "broken", code=1).error["message"]
    assert cli("internalize", "schema").json["commands"]


def test_a_busy_thread_pool_does_not_hold_up_the_exit(cli):
    busy = "bool(f.ThreadPoolExecutor().submit(time.sleep, 600))"
    cli.install("busy", "import time, concurrent.futures as f" + sensor("busy", busy))
    assert cli("sense").json["busy"]
