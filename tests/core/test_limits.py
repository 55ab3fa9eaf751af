"""Input past a limit is refused by name, and before the work that it would cause."""

import portalocker
import pytest

import inward
from inward import internalize
from inward.storage import locked


@pytest.mark.parametrize("depth", [100, 400, 100_000])
def test_a_deeply_nested_config_is_refused(configure, home, depth):
    for text in (f"a = {'[' * depth}{']' * depth}", f"{'a.' * min(depth, 400)}a = 1"):
        configure(text)
        with pytest.raises(inward.InwardError, match="nested") as refusal:
            inward.Kernel(home=home)
        assert refusal.value.code == "E_CONFIG"


def test_a_deeply_nested_parameter_is_refused(cli, kernel, source):
    assert "nested" in cli.create(source, f"--param=a={'[' * 400}{']' * 400}", code=2).stderr
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(inward.UsageError, match="nested"):
        internalize.create(kernel, source, model="m", params={"a": deep})


def test_a_text_past_the_limit_is_refused_before_it_is_hashed(kernel, source, monkeypatch):
    with source.open("ab") as file:
        file.truncate(3 << 30)
    monkeypatch.setattr("hashlib.file_digest", pytest.fail)
    with pytest.raises(internalize.DocumentError, match="text may have 268,435,456"):
        internalize.create(kernel, source, model="m", profile="upper")


def test_a_profile_that_needs_no_text_takes_such_a_file_once(kernel, source, monkeypatch):
    monkeypatch.setattr("inward.internalize._create.MAX_TEXT_BYTES", 10)
    first, again = (internalize.create(kernel, source, model="m") for _ in "12")
    assert (first.cache_hit, again.cache_hit, again.artifact_id) == (False, True, first.artifact_id)
    assert internalize.inspect(kernel, first.artifact_id).status == "valid"


def test_a_lock_that_gives_up_as_on_windows_is_waited_for_again(tmp_path, monkeypatch):
    refusals, lock = [portalocker.AlreadyLocked()] * 2, portalocker.lock

    def impatient(file, flags):
        if refusals:
            raise refusals.pop()
        lock(file, flags)

    monkeypatch.setattr(portalocker, "lock", impatient)
    with locked(tmp_path / "a.lock") as is_held:
        assert (is_held, refusals) == (True, [])
