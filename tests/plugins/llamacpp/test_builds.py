"""`inward engines`. Compiling takes minutes, so pip gets a source that copies the wheel."""

import io
import shutil
import tarfile
from functools import partial

import pytest

import inward
from inward import internalize
from inward.internalize import Options
from inward_ask import ask
from inward_llamacpp import _machine
from inward_llamacpp._engines import _compiling, _features
from inward_llamacpp._engines._measuring import Speed
from inward_llamacpp._programs import bundled_version
from support import need

pytestmark = pytest.mark.slow

BACKEND = """
import importlib.metadata, os, pathlib, sys, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    name = "xllamacpp-{version}-py3-none-any.whl"
    if "-DLLAMA_LLGUIDANCE=OFF" not in os.environ["CMAKE_ARGS"] or {fails}:
        sys.exit("ggml.c: error: no such instruction")
    with zipfile.ZipFile(pathlib.Path(folder, name), "w") as wheel:
        for file in pathlib.Path({site!r}).glob("xllamacpp*/**/*"):
            if file.name == "WHEEL":
                text = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any"
                wheel.writestr(f"{{file.parent.name}}/WHEEL", text)
            elif file.is_file() and file.suffix != ".pyc":
                wheel.write(file, file.relative_to({site!r}))
    return name
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'


@pytest.fixture
def build(kernel, tmp_path, monkeypatch):
    """Builds from that source, which measures `gain` times as fast as the wheel."""
    from importlib.metadata import distribution

    def build(gain=2.0, *, fails=False):
        version, site = bundled_version(), str(distribution("xllamacpp").locate_file(""))
        files = {"backend.py": BACKEND.format(version=version, site=site, fails=fails)}
        with tarfile.open(tmp_path / f"xllamacpp-{version}.tar.gz", "w:gz") as source:
            for name, text in (files | {"pyproject.toml": PROJECT}).items():
                entry = tarfile.TarInfo(f"xllamacpp-{version}/{name}")
                entry.size = len(text)
                source.addfile(entry, io.BytesIO(text.encode()))
        speeds = iter([Speed(gain, gain), Speed(1, 1)])
        monkeypatch.setattr(_compiling, "measure", lambda *_: next(speeds))
        return _compiling.build(kernel, "cpu", inward.no_progress)

    monkeypatch.setattr(_compiling, "_check_tools", lambda _: None)
    for installer in ("PIP", "UV"):
        monkeypatch.setenv(f"{installer}_NO_INDEX", "1")
        monkeypatch.setenv(f"{installer}_FIND_LINKS", str(tmp_path))
    return build


def test_a_faster_build_answers_from_the_states_that_the_wheel_saved(
    build, kernel, small_model, source, home, engines
):
    def note_engine(_text):
        commands.update(" ".join(server.cmdline()) for server in engines())

    asked = partial(ask, kernel, "When?", source=source, model=small_model)
    before, commands = asked(options=Options(max_tokens=4)), set()
    assert build().is_kept
    after = asked(options=Options(max_tokens=4), on_text=note_engine)
    library = _machine.own_build(home, bundled_version())
    assert (after.answer, after.cache_hit) == (before.answer, True)
    assert [str(library) in command for command in commands] == [True]

    with pytest.raises(inward.InwardError, match="nothing was changed(?s:.*)no such instruction"):
        build(fails=True)
    outdated = shutil.copytree(library, _machine.own_build(home, "1.0"))
    assert internalize.gc(kernel).leftovers == (str(outdated),)
    assert sorted(library.parent.iterdir()) == [library, library.with_name("build.log")]


def test_a_build_that_is_no_faster_is_not_kept(build, home):
    assert not build(gain=1.02).is_kept
    assert list(_machine.builds_folder(home).iterdir()) == []


def test_a_missing_compiler_is_named_and_nothing_is_made(cli, home):
    error = cli("engines", "build", "--for=cuda", env={"PATH": "", "CXX": ""}, code=1).error
    assert "a C++ compiler; CMake; Ninja or make" in error["message"]
    assert ("nvcc" in error["message"], home.exists()) == (True, False)


def test_each_engine_is_listed_with_its_measured_speed(cli, home):
    need(shutil.which("llama-server"), "llama-server")
    rows = cli("engines").json
    assert [(row["name"], row["in_use"], row["problem"]) for row in rows] == [
        ("bundled", True, None),
        ("llama-server", False, None),
    ]
    assert all(row["tokens_read_per_second"] > 0 and row["features"] for row in rows)
    assert not home.exists()


@pytest.mark.parametrize(
    ("features", "has_card", "said"),
    [
        (["AVX2"], False, "The processor's AVX-512 goes unused: run `inward engines build`."),
        (["AVX2", "AVX-512"], False, ""),
        (
            ["AVX-512"],
            True,
            "The graphics card goes unused: run `inward engines build --for cuda`.",
        ),
        (["AVX2", "CUDA"], True, ""),
    ],
)
def test_what_goes_unused_is_named(monkeypatch, features, has_card, said):
    monkeypatch.setattr(_features, "processor_flags", lambda: {"avx2", "avx512f"})
    monkeypatch.setattr(_features, "has_nvidia_card", lambda: has_card)
    assert _features.unused(features) == said
