"""A damaged ledger or config costs only what is damaged, and never the work."""

import sqlite3
import sys
from contextlib import closing

import pytest

from inward.runs import LedgerError, Run, current_situation, get_run, list_runs, summarize


def execute(home, statement):
    with closing(sqlite3.connect(home / "runs" / "ledger.sqlite")) as database, database:
        database.execute(statement)


@pytest.fixture
def ids(kernel):
    runs = [Run(kernel, name) for name in "abc"]
    for run in runs:
        with run:
            pass
    return [run.id for run in runs]


@pytest.mark.parametrize(
    "change",
    [
        "conditions = '{'",
        "conditions = '[]'",
        "absences = x'ff'",
        "situation = '5'",
        "command = '[1]'",
        "started_at = 'then'",
        "ended_at = CAST(x'ff' AS TEXT)",
        "exit_code = 'one'",
        "state = 'lust'",
        "addr = x'00'",
        "peak_prompt_tokens = 'many'",
    ],
)
def test_one_bad_row_hides_no_other(kernel, home, ids, change):
    execute(home, f"UPDATE runs SET {change} WHERE name = 'b'")
    problems = []
    assert [run.name for run in list_runs(kernel, problems=problems)] == ["c", "a"]
    assert [ids[1] in problem.message for problem in problems] == [True]
    assert summarize(kernel).runs["succeeded"] == 2
    with pytest.raises(LedgerError):
        get_run(kernel, ids[1])
    assert current_situation(kernel, run_id=ids[1]).addr


@pytest.mark.parametrize("column", ["id", "seq", "state", "ctx_limit", "conditions", "exit_code"])
def test_a_damaged_column_name_never_fails_the_work(kernel, home, ids, column):
    execute(home, f"ALTER TABLE runs RENAME COLUMN {column} TO {column}x")
    with Run(kernel) as run:
        run.observe(5)
        assert run.status().text
    assert isinstance(run.error, LedgerError)


def test_the_listings_say_what_they_left_out(cli, home, ids):
    execute(home, "UPDATE runs SET conditions = '{' WHERE name = 'b'")
    for command in ("list", "summary"):
        assert "1 run left out" in cli("runs", command).stderr


@pytest.mark.parametrize("text", ["[", "[plugins]\ndisable = 5"])
def test_a_bad_config_does_not_stop_the_wrapped_command(cli, configure, text):
    configure(text)
    done = cli("run", "--", sys.executable, "-m", "inward", "runs", "observe", "--tokens=5")
    assert (done.json["prompt_tokens"], "default settings are used" in done.stderr) == (5, True)
