import os
import subprocess
from pathlib import Path

import pytest

from support import flip_byte, snapshot
from support.weights import write_gguf

WITHOUT_TORCH = {"INWARD_DISABLE_PLUGINS": "transformers"}


def troubles(cli, code=0, **env):
    rows = cli("doctor", code=code, env=WITHOUT_TORCH | env).json
    found = {row["name"]: row for row in rows if row["state"] != "ok"}
    assert all(row["recovery"] for row in found.values())
    return {name: f"{row['detail']} {row['recovery']}" for name, row in found.items()}


@pytest.mark.torch
def test_a_sound_install_is_well_and_nothing_is_created(cli, home):
    rows = {row["name"]: row for row in cli("doctor").json}
    assert {"home", "plugins", "runtimes", "transformers", "torch", "llamacpp"} <= set(rows)
    assert {row["state"] for row in rows.values()} == {"ok"}
    assert not home.exists()


def test_each_problem_comes_with_what_to_do_and_is_left_as_it_is(
    cli, home, source, configure, tmp_path
):
    flip_byte(Path(cli.create(source, "--profile=noop").json["artifact_path"], "seal.json"), 0)
    weights = write_gguf(tmp_path / "weights.gguf")
    cli("models", "adopt", weights, "--name=m")
    weights.unlink()
    (home / "models" / "node-key.json").write_text("")
    (home / "runs").mkdir()
    (home / "runs" / "ledger.sqlite").write_text("no database, though it is long enough " * 9)
    configure("[backlgo]\n[plugins]\ndisable = ['nop']\n[llamacpp]\nengine = 'llama-server'")
    home.chmod(0o777)
    cli.install("broken", "raise SystemExit")
    before = snapshot(home)

    found = troubles(cli, code=1, PATH="")
    expected = {
        "home": "chmod go-w",
        "config": '(did you mean backlog?), "nop" in disable (did you mean noop?)',
        "node-key": "delete it to get a new key",
        "artifacts": "inward internalize validate",
        "ledger": "ledger.sqlite",
        "models": "1 degraded",
        "llamacpp": "llama-server",
        "plugin broken": "INWARD_DISABLE_PLUGINS=broken",
    }
    assert {name: text for name, text in expected.items() if text in found[name]} == expected
    assert snapshot(home) == before


def test_a_config_that_stops_every_other_command_is_a_row(cli, configure):
    configure("[plugins")
    assert "config.toml" in troubles(cli, code=1)["config"]


def test_a_runtime_that_is_disabled_is_not_called_missing(cli):
    found = troubles(cli, INWARD_DISABLE_PLUGINS="transformers,llamacpp")
    assert "llamacpp is disabled" in found["runtimes"]


def test_a_wrong_setting_is_named_once(cli, configure):
    configure("[backlog]\nfoo = 1")
    assert troubles(cli)["plugin backlog"].count("foo") == 1


def test_a_check_that_fails_costs_only_its_row_and_only_doctor_runs_a_thorough_one(cli):
    cli.install(
        "checks",
        """
        @inward.hookimpl
        def inward_health_checks():
            yield inward.HealthCheck("quick", lambda context: 1 / 0)
            yield inward.HealthCheck("long", lambda context: "nonsense", thorough=True)
        """,
    )
    assert {"quick", "long"} <= set(found := troubles(cli, code=1))
    assert "home" not in found
    assert "long" not in cli().json["health"]


def test_a_busy_machine_is_not_a_broken_home(cli, configure):
    """Beside 12 others on its one core, each check takes many times its deadline."""
    configure("[plugins]\ndeadline_seconds = 1\nload_seconds = 1")
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    spinners = [subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) for _ in range(12)]
    try:
        rows = cli("doctor", prefix=pinned, env=WITHOUT_TORCH).json
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    assert [r for r in rows if r["state"] != "ok" and not r["name"].startswith("sensor")] == []
