import hashlib
import json
import shutil
import sys
from pathlib import Path

import psutil
import pytest

import inward
import inward_exec_profiles
from inward import internalize
from support import wait_until

PREAMBLE = f"""#!{sys.executable}
import json, os, pathlib, subprocess, sys, time
assert sys.argv[1] == "--input"
given = json.loads(sys.argv[2])
adapter = pathlib.Path(given["output_dir"], "adapter.bin")
"""
SPAWN = """
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path(sys.argv[0] + ".draft").write_text(f"{os.getpid()} {child.pid}")
os.rename(sys.argv[0] + ".draft", sys.argv[0] + ".pids")
"""


@pytest.fixture
def kernel(make_kernel):
    return make_kernel(inward_exec_profiles)


@pytest.fixture
def profiles(home):
    (folder := home / "generated" / "profiles" / "internalizers").mkdir(parents=True)
    return folder


@pytest.fixture
def program(tmp_path):
    return tmp_path / "a program; $(with) spaces"


@pytest.fixture
def declare(profiles, program):
    def write(code, *, encoding="utf-8", **keys):
        program.write_text(PREAMBLE + code)
        program.chmod(0o755)
        file = {"name": "ext", "version": "1", "executable": str(program), "adapter_format": "x"}
        file |= {
            "default_params": {"rank": 8, "label": "größe"},
            "determinism_class": "deterministic",
        }
        (profiles / "ext.json").write_text(json.dumps(file | keys, ensure_ascii=False), encoding)

    return write


@pytest.fixture
def create(kernel, source):
    return lambda **options: internalize.create(kernel, source, model="m", profile="ext", **options)


def adapter_of(result):
    return Path(result.artifact_path, "adapter.bin").read_text()


def all_have_died(program):
    def is_dead(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_until(lambda: all(map(is_dead, Path(f"{program}.pids").read_text().split())))


def test_the_program_gets_the_request_and_the_plain_text(kernel, declare, create, source, program):
    source.write_bytes("Größe\r\n".encode("utf-16"))
    declare("adapter.write_text(json.dumps([given, open(given['text_path'], newline='').read()]))")
    result = create(params={"rank": 4}, permitted_tools=["*"])
    given, text = json.loads(adapter_of(result))
    assert text == "Größe\n"
    assert (given["source_path"], given["base_model"]) == (str(source), "m")
    assert given["params"] == {"rank": 4, "label": "größe"}
    assert result.manifest.binary_hash == hashlib.sha256(program.read_bytes()).hexdigest()
    assert result.manifest.runtime_fingerprint.endswith(f"executable={program}")


@pytest.mark.parametrize("stdout", ['{"chunks": 1}', "[1]", "done", "", '{"a": NaN}'])
def test_only_a_json_object_replaces_the_parameters(kernel, declare, create, stdout):
    declare(f"adapter.write_text(str(given['params'])); print({stdout!r})")
    result = create()
    reported = {"chunks": 1} if "chunks" in stdout else {"rank": 8, "label": "größe"}
    assert result.manifest.chunking_params == reported
    assert create().cache_hit
    assert internalize.replay(kernel, result.artifact_id).success


def test_a_binary_source_is_the_programs_business(declare, create, source):
    source.write_bytes(b"\0\1")
    declare("adapter.write_text(str(given['text_path']))")
    assert adapter_of(create()) == "None"
    declare("open(given['text_path'])")
    with pytest.raises(internalize.ProfileError) as failure:
        create()
    assert "is binary" in failure.value.recovery


def test_another_program_rebuilds_and_one_that_changes_itself_fails(declare, create):
    declare("adapter.write_text('one')")
    create()
    declare("adapter.write_text('two')")
    assert adapter_of(create()) == "two"
    declare("adapter.touch(); open(sys.argv[0], 'a').write('#')")
    with pytest.raises(internalize.ProfileError, match="changed during the build"):
        create()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "sys.exit('x' * 9000 + 'out of memory')",
            r"exited with 1\. .*:\nx{1900,2000}out of memory$",
        ),
        ("pass", "left no adapter.bin"),
        ("adapter.symlink_to(given['source_path'])", "a link"),
        ("adapter.touch(); os.killpg(0, 15)", "killed by signal 15"),
        ("adapter.touch(); time.sleep(600)", "did not finish within 1.5 s"),
        ("while True: os.write(1, bytes(65536))", "printed more than 100,000 bytes"),
        ("while True: os.write(2, b'e' * 65536)", "printed more than 100,000 bytes"),
    ],
)
def test_a_failing_program_leaves_nothing(configure, request, home, program, code, message):
    configure("[exec-profiles]\nmax_output_bytes = 100_000")
    request.getfixturevalue("declare")(SPAWN + code, timeout_seconds=1.5 if "sleep" in code else 60)
    with pytest.raises(internalize.ProfileError, match=message):
        request.getfixturevalue("create")()
    assert all_have_died(program)
    assert not list(home.rglob("adapter.bin"))


def test_children_die_after_a_success_too(declare, create, program):
    declare(SPAWN + "adapter.touch()")
    assert create().success
    assert all_have_died(program)


def test_the_program_dies_when_inward_is_killed(cli, declare, source, program):
    declare(SPAWN + "time.sleep(600)")
    process = cli.start("internalize", "create", "--source", source, "--model=m", "--profile=ext")
    wait_until(Path(f"{program}.pids").exists)
    process.kill()
    process.communicate()
    assert all_have_died(program)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_profile_file_saved_on_windows_gives_the_same_id(declare, create, encoding):
    declare("adapter.touch()")
    create()
    declare("adapter.touch()", encoding=encoding)
    assert create().cache_hit


def test_a_program_beside_its_profile_is_found(declare, create, profiles, program):
    declare("adapter.touch()", executable="./beside")
    program.rename(profiles / "beside")
    assert create().success


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"executable": "/no/such/program"}, "is missing, or not executable"),
        ({"version": 1}, "expected str, found 1 at version"),
        ({"load": "no colon"}, "neither callable"),
    ],
)
def test_a_bad_profile_file_fails_alone(kernel, declare, create, profiles, keys, cause):
    declare("adapter.touch()", name="good")
    (profiles / "ext.json").rename(profiles / "good.json")
    declare("adapter.touch()", **keys)
    with pytest.raises(inward.InwardError, match=cause):
        create()
    assert internalize.find_profile(kernel, "good").version == "1"
    assert not kernel.problems
    assert cause in kernel.declared(inward.HealthCheck)[0].run(kernel.context()).detail


def test_a_link_is_no_profile_file(declare, create, profiles, tmp_path):
    declare("adapter.touch()")
    (profiles / "ext.json").symlink_to((profiles / "ext.json").rename(tmp_path / "elsewhere.json"))
    with pytest.raises(inward.InwardError, match="is a link"):
        create()


def test_a_python_runtime_answers_from_an_external_adapter(with_examples, declare, source):
    declare('adapter.write_text(\'[["At nine.", ["gate"]]]\')', load="inward_quotes.profile:load")
    assert with_examples("ask", "--profile=ext", "--source", source, "gate?").stdout == "At nine.\n"


def test_a_script_saved_with_crlf_is_named_as_such(declare, create, program):
    declare("")
    program.write_bytes(program.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(internalize.ProfileError, match="cannot be started") as refusal:
        create()
    assert "CRLF" in refusal.value.recovery


def test_a_misspelt_key_is_refused_and_a_strangers_key_is_not(declare, create):
    declare("adapter.touch()", defualt_params={})
    with pytest.raises(internalize.ProfileError, match="did you mean default_params"):
        create()
    declare("adapter.touch()", homepage="x")
    assert create().success


def test_stderr_keeps_its_lines_and_ask_says_why_a_profile_is_unusable(declare, cli, source):
    declare("sys.exit('one\\ntwo')")
    assert (
        "\n  | one\n  | two\n"
        in cli.create(source, "--profile=ext", "--format=text", code=1).stderr
    )
    declare("", executable="nowhere")
    assert (
        "nowhere is missing" in cli("ask", "--source", source, "--profile=ext", "?", code=1).stderr
    )


def test_its_name_may_differ_from_its_files_and_two_files_may_share_one(
    declare, create, kernel, profiles, source
):
    declare("adapter.write_text('x')", name="other")
    shutil.copy(profiles / "ext.json", profiles / "again.json")
    made = create()
    assert (made.manifest.internalizer_profile, kernel.problems) == ("other", {})
    assert internalize.profile_of(kernel, made.manifest).name == "ext"
    assert internalize.replay(kernel, made.artifact_id).success
    assert internalize.create(kernel, source, model="m", profile="other").cache_hit


def test_other_output_is_kept_and_verified_and_a_rebuild_deletes_no_strangers_file(
    declare, create, kernel
):
    declare("""
adapter.touch()
for name in ("extra.json", "logs/train.txt", "manifest.json"):
    (adapter.parent / name).parent.mkdir(exist_ok=True)
    (adapter.parent / name).write_text("mine")
os.symlink(given["source_path"], adapter.parent / "link")
""")
    folder = Path((made := create()).artifact_path)
    extras = internalize.verify(kernel, made.artifact_id).extras
    assert extras == (folder / "extra.json", folder / "logs" / "train.txt")
    (folder / "extra.json").write_text("edited")
    (folder / "notes.txt").write_text("a stranger's")
    assert "extra.json is missing, or has changed" in create().rebuild_reason
    assert [(folder / n).read_text() for n in ("extra.json", "notes.txt")] == [
        "mine",
        "a stranger's",
    ]


def test_a_broken_profile_file_strands_nothing(declare, create, kernel):
    declare("adapter.touch()")
    create()
    declare("", executable="/no/such/program")
    assert internalize.gc(kernel).removed == ()
