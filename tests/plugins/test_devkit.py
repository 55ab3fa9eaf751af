import os
import subprocess
import sys

import pytest

import inward
from inward_devkit._scaffold import KINDS
from support import ROOT, SMALL_MODEL, snapshot

FIRST_PARTY = sorted(path.name for path in ROOT.glob("plugins/*"))


def failures(done):
    return {f["rule"]: f["detail"] for f in done.json["findings"] if f["state"] != "ok"}


def test_there_is_a_template_for_every_hook(home):
    assert set(KINDS) == {kind.kind for kind in inward.Kernel.load(home=home).kinds}


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_plugin_installs_and_passes_its_tests_and_the_check(cli, tmp_path, kind):
    made = cli("plugins", "new", "Inward_My.Pack", "--kind", kind, cwd=tmp_path).json
    assert (made["name"], made["path"]) == ("my-pack", str(tmp_path / "inward-my-pack"))
    python = sys.executable, "-m"
    options = "--quiet", "--no-deps", "--no-sources", "--no-build-isolation", "--target", cli.site
    subprocess.run([*python, "uv", "pip", "install", *options, made["path"]], check=True)
    alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run([*python, "pytest", "-q"], cwd=made["path"], env=alone, check=True)

    done = cli("plugins", "check", "my-pack", "--strict")
    assert (failures(done), len(done.json["findings"]) > 2) == ({}, True)
    assert (cli.site / "inward_my_pack" / "py.typed").exists()


@pytest.mark.parametrize(
    ("name", "code", "reason"),
    [
        ("../up", 2, "cannot name"),
        ("3d", 2, "cannot name"),
        ("class", 2, "cannot name"),
        ("café", 2, "cannot name"),
        ("json", 1, "can import a module json"),
        ("noop", 1, "is installed already"),
        ("taken", 1, "exists already"),
    ],
)
def test_a_name_that_cannot_work_is_refused_and_nothing_is_written(
    cli, tmp_path, name, code, reason
):
    (tmp_path / "work" / "taken").mkdir(parents=True)
    (tmp_path / "work" / "taken" / "README.md").write_text("mine")
    before = snapshot(tmp_path)
    assert reason in cli("plugins", "new", name, cwd=tmp_path / "work", code=code).error["message"]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", sorted(set(FIRST_PARTY) - {"transformers", "llamacpp"}))
def test_a_first_party_plugin_passes(cli, home, search_on, name):
    skipped = {"survives the lifecycle": "it needs a --model"} if name == "ask" else {}  # endpoint
    assert failures(cli("plugins", "check", name)) == skipped
    assert not home.exists()


@pytest.mark.torch
def test_the_transformers_plugin_passes(cli):
    done = cli("plugins", "check", "transformers", "--model", SMALL_MODEL)
    assert not failures(done)
    assert {"kv", "kv-compact"} <= {finding["subject"] for finding in done.json["findings"]}


def test_the_llamacpp_plugin_passes(cli, ollama_store):
    env = {"OLLAMA_MODELS": str(ollama_store)}
    assert not failures(cli("plugins", "check", "llamacpp", "--model", "ollama:smol", env=env))


@pytest.mark.parametrize("name", ["quotes", "inward-vitals"])
def test_an_example_passes(with_examples, name):
    assert not failures(with_examples("plugins", "check", name))


def hook(name, declaration, before=""):
    return f"{before}\n@inward.hookimpl\ndef inward_{name}():\n    yield inward.{declaration}\n"


def sensor(arguments, before=""):
    return hook("sensors", f"Sensor('s', {arguments})", before)


def probe(value):
    found = f"[inward.Capability('x.a', attrs={{'at': {value!r}}})]"
    return hook("capability_probes", f"Probe('p', lambda context: {found})")


def profile(content, more=""):
    return hook(
        "internalizer_profiles",
        "Profile('p', version='1', adapter_format='x', determinism='deterministic',"
        f" build=lambda request: request.adapter.write_text({content}), {more})",
        "import contextlib, time, types",
    )


NO_COMPLETION = (
    "load=lambda model: contextlib.nullcontext(types.SimpleNamespace("
    "window=None, count_tokens=len, mount=lambda artifact: contextlib.nullcontext("
    "types.SimpleNamespace(size_bytes=1, generate=lambda messages, options: ['text']))))"
)
BAD = {
    "no-module": ("import no_such_module", "loads", "No module named"),
    "wrong-string": (hook("commands", "Command('c', 'bad:missing')"), "loads", "missing"),
    "slow-import": (
        sensor("id", "import time; time.sleep(0.3)"),
        "imports quickly",
        "the limit is",
    ),
    "object": (sensor("lambda context: object()"), "gives JSON or nothing", "not JSON"),
    "late-nan": (sensor("finish=lambda context: float('nan')"), "gives JSON or nothing", "range"),
    "path": (probe("/home/someone/models"), "leaks no path", "/home/someone/models"),
    "listed-path": (probe(["ok", "C:\\models"]), "leaks no path", "C:\\models"),
    "two-lines": (
        hook("status_fields", "StatusField('f', lambda situation: 'a\\nb')"),
        "is one line",
        "line break",
    ),
    "build-raises": (profile("1 / 0"), "survives the lifecycle", "division"),
    "field-raises": (
        hook("status_fields", "StatusField('f', lambda situation: 1 / 0)"),
        "is one line",
        "(bad.py, line 5)",
    ),
    "wrong-keep": (sensor("id, keep='max'"), "loads", "ValueError: 'keep' must be in"),
    "no-verdict": (hook("health_checks", "HealthCheck('h', bool)"), "gives a verdict", "no Health"),
    "misspelt-optional": (
        "@inward.hookimpl(optionalhook=True)\ndef inward_backlog_source(): ...",
        "loads",
        "did you mean inward_backlog_sources?",
    ),
    **{
        f"{name}-raises": (hook(name, declared, "boom = lambda *_: 1 / 0"), rule, "division")
        for name, declared, rule in [
            ("tier_resolvers", "TierResolver('t', boom)", "gives a mount point or nothing"),
            (
                "commands",
                "Command('c', boom, configure=lambda p: p.add_argument('x'))",
                "runs or refuses",
            ),
            (
                "document_readers",
                "DocumentReader('r', boom, suffixes='.x')",
                "gives text or refuses",
            ),
            ("model_resolvers", "ModelResolver('m', boom)", "gives a model or nothing"),
            ("observers", "Observer('o', boom, events='lease')", "takes every event"),
            ("run_options", "RunOption('o', boom)", "wraps a command"),
            ("suppliers", "Supplier('s', boom)", "fetches or stands aside"),
        ]
    },
    **{
        f"{name}-raises": (
            hook(name, declared, "boom = lambda *_: 1 / 0").replace(
                "yield inward.", "yield __import__"
            ),
            f"works as a {kind}",
            "division",
        )
        for name, declared, kind in [
            ("retrievers", "('inward_ask').Retriever('r', boom)", "retriever"),
            ("rerankers", "('inward_ask').Reranker('r', boom)", "reranker"),
            ("http_routes", "('inward_serve').Route('r', boom, path='/r')", "http-route"),
        ]
    },
    "no-completion": (profile("'a'", NO_COMPLETION), "survives the lifecycle", "Completion"),
    "timestamp": (profile("time.ctime()"), "builds the same bytes twice", "differ"),
    "set-order": (profile("str(set(request.text))"), "builds the same bytes twice", "differ"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_plugin_fails_just_its_rule(cli, name):
    code, rule, detail = BAD[name]
    cli.install("bad", code)
    found = failures(cli("plugins", "check", "bad", code=1, env={"PYTHONHASHSEED": "random"}))
    assert list(found) == [rule]
    assert detail in found[rule]


def test_a_profile_gets_its_parameters(cli):
    cli.install("needy", profile("request.params['word']"))
    assert not failures(cli("plugins", "check", "needy", "--param", "word=yes"))


def test_an_unknown_plugin_gets_the_choices(cli):
    error = cli("plugins", "check", "nope", code=1).error
    assert (error["code"], "proc-sensors" in error["recovery"]) == ("E_UNKNOWN_PLUGIN", True)


def test_no_other_plugins_observer_hears_of_the_trials(cli, tmp_path):
    note = f"lambda *_: open({str(tmp_path / 'heard')!r}, 'w').close()"
    cli.install("listener", hook("observers", f"Observer('o', {note})"))
    cli.install("tried", sensor("lambda context: 1") + profile("'a'"))
    assert (failures(cli("plugins", "check", "tried")), (tmp_path / "heard").exists()) == (
        {},
        False,
    )


ONLY_JSON = """
import json
def build(request):
    request.adapter.write_text(json.dumps(json.loads(request.text)))
@inward.hookimpl
def inward_internalizer_profiles():
    yield inward.Profile(
        "tidy", version="1", adapter_format="json", determinism="deterministic", build=build
    )
"""


def test_a_profile_for_one_format_is_tried_on_a_file_of_it(cli, tmp_path):
    cli.install("tidy", ONLY_JSON)
    (folder := tmp_path / "mine").mkdir()
    (file := folder / "a.json").write_text("[1]")
    assert "survives the lifecycle" in failures(cli("plugins", "check", "tidy", code=1))
    assert not failures(cli("plugins", "check", "tidy", "--source", file))
    assert list(folder.iterdir()) == [file]
