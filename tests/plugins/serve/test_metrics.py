"""Against Prometheus's own programs."""

import json
import shutil
import socket
import subprocess
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import urlopen

import openai
import pytest

import inward_serve
from support import need, wait_until
from support.serving import chat, serving, serving_process

PACK = """
@inward.hookimpl
def inward_sensors():
    yield inward.Sensor("fan.rpm", lambda _: 1200, description="two\\nlines")
    yield inward.Sensor("fan-rpm", lambda _: 1300)
    yield inward.Sensor("swap_kb", lambda _: 2, unit="kB")
    yield inward.Sensor("disks", lambda _: {'a"\\n\\udce9': 1, "b": True, "c": "text"})
    yield inward.Sensor("drops_total", lambda _: 7, keep="increase")
    yield inward.Sensor("unknown", lambda _: None)
"""


@pytest.fixture(autouse=True)
def _pack(cli):
    need(shutil.which("promtool") and shutil.which("prometheus"), "Prometheus")
    cli.install("pack", PACK)


def check(text):
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_number_is_a_metric_that_promtool_takes(cli):
    check(text := cli("sense", "--format=prometheus").stdout)
    for line in (
        'inward_fan_rpm{sensor="fan.rpm"} 1200.0',
        "inward_swap_bytes 2048.0",
        'inward_disks{label="b"} 1.0',
        "inward_drops_total 7.0",
        'inward_backlog_waiting{label="outbox"} 0.0',
    ):
        assert line in text.splitlines()
    assert "unknown" not in text


def test_prometheus_scrapes_the_server_with_its_token(with_examples, source, tmp_path):
    cli = with_examples
    with serving_process(cli, "--source", source, "--profile=quotes") as server:
        chat(server, "When does the gate open?")
        with pytest.raises(openai.NotFoundError):
            chat(server, "When?", model="nothing")
        url = server.client.base_url
        check(server.client.get(f"http://{url.host}:{url.port}/metrics", cast_to=str))
        assert f":{url.port}/v1: requests 0" in cli("top").json["health"]["server"]["detail"]
        assert "server" in cli().json["health"]
        job = {
            "job_name": "inward",
            "scrape_interval": "200ms",
            "authorization": {"credentials_file": str(cli.home / "serve" / "token")},
            "static_configs": [{"targets": [f"{url.host}:{url.port}"]}],
        }
        (config := tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        flags = (
            f"--config.file={config}",
            f"--web.listen-address={address}",
            f"--storage.tsdb.path={tmp_path / 'data'}",
        )

        def query(text):
            with (
                suppress(OSError),
                urlopen(f"http://{address}/api/v1/query?{urlencode({'query': text})}") as reply,
            ):
                return [float(row["value"][1]) for row in json.load(reply)["data"]["result"]]

        with subprocess.Popen(
            ["prometheus", *flags], stderr=subprocess.DEVNULL, cwd=tmp_path
        ) as prometheus:
            try:
                assert wait_until(lambda: query("inward_swap_bytes")) == [2048]
                assert query("inward_server_requests_total") == [1, 1]
                assert query("inward_server_first_token_seconds_count") == [1]
                assert query("inward_server_request_duration_seconds_sum")[0] > 0
            finally:
                prometheus.kill()
    good, bad = cli("runs", "show", cli("runs", "list").json[0]["id"]).json["calls"]
    assert (good["name"], "error" in good, bad["error"]) == (
        server.names[0],
        False,
        "E_NOT_ATTACHED",
    )


def test_a_request_that_is_refused_at_the_door_is_counted(make_kernel, quotes, source):
    with serving(make_kernel(inward_serve, quotes), source, profile="quotes") as server:
        with pytest.raises(openai.BadRequestError):
            chat(server, "When?", n=2)
        with pytest.raises(openai.AuthenticationError):
            server.client.with_options(api_key="wrong").models.list()
        text = server.client.get(f"{server.url.removesuffix('/v1')}/metrics", cast_to=str)
    for code in ("E_INVALID_ARGS", "E_UNAUTHORIZED"):
        assert f'inward_server_requests_total{{outcome="{code}"}} 1.0' in text
