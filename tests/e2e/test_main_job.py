import re

import pytest

from support import HANDBOOK, SMALL_MODEL
from support.folders import write
from support.terminal import in_terminal

pytestmark = pytest.mark.slow


def test_a_download_then_a_second_question_that_computes_only_its_own_tokens(cli, tmp_path):
    command = "ask", "--source", HANDBOOK, "--model", SMALL_MODEL, "--max-tokens", "32"
    cache = {"HF_HUB_CACHE": str(tmp_path / "hub")}
    screen = in_terminal(cli, *command, "How many stations are there?", env=cache, columns=120)
    for expected in (
        f"Downloading {SMALL_MODEL}",
        f"Converting {SMALL_MODEL} to Q8_0",
        "Reading handbook.md",
        "48 stations",
        "tokens reused",
    ):
        assert expected in screen

    offline = cache | {"HF_HUB_OFFLINE": "1"}
    offline["PYTHONPROFILEIMPORTTIME"] = "1"
    second = cli(*command, "Name the weather service.", "--format", "json", env=offline)
    assert not re.search(r" (torch|numpy|huggingface_hub)\n", second.stderr)
    answer = second.json
    assert "Lantern" in answer["answer"]
    assert answer["cache_hit"]
    assert answer["tokens_reused"] > 450
    assert answer["tokens_computed"] < 15
    assert (
        f"{answer['tokens_reused']} tokens reused, {answer['tokens_computed']} computed"
        in second.stderr
    )
    conditions = cli("runs", "show", answer["run_id"]).json["conditions"]
    assert conditions["peak_context_pressure"] == conditions["peak_prompt_tokens"] / 8192
    assert "load_avg_1m" in conditions


def test_a_model_that_cannot_be_downloaded_is_a_clear_error(cli, tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = cli("ask", "--source", HANDBOOK, "When?", "--format", "json", env=offline, code=1)
    assert done.error["code"] == "E_DOWNLOAD"
    assert "granite-4.0-350m" in done.error["message"]


def test_each_round_of_a_real_chat_computes_only_its_new_tokens(cli, tmp_path):
    (repo := tmp_path / "repo").mkdir()
    (repo / "ops.md").write_text("Backups run at 02:00 UTC. They are kept for 30 days.")
    lines = "When do backups run?\nHow long are they kept?\n"
    done = cli("assistant", "chat", "--repo", repo, "--model", SMALL_MODEL, input=lines)
    first, second = cli("assistant", "list").json[0]["history"]
    assert done.stdout == f"{first['reply']}\n{second['reply']}\n" != "\n\n"
    assert second["tokens_reused"] >= first["tokens_reused"] + first["tokens_computed"]
    # The first reply is read again, since it has lost its echo of the prompt.
    assert (second["tokens_computed"] < 45, second["sources"]) == (True, ["ops.md, line 1"])


def test_a_folder_the_real_search_and_a_real_model_give_a_right_answer_with_its_quote(
    cli, configure, search_on, tmp_path
):
    files = {
        "handbook.md": HANDBOOK.read_text(),
        "staff/leave.md": "# Leave\n\nEach employee has 28 days of paid leave in a year.",
        "staff/parking.md": "# Cars\n\nAutomobiles must be left in the yard behind the bakery.",
    }
    configure(f'[ask]\nmodel = "{SMALL_MODEL}"\nresident = "always"')
    command = "ask", "--source", write(tmp_path / "docs", files), "--max-tokens=40", "--format=json"
    for question, fact, name in (
        ("How many stations are there?", "48", "handbook.md"),
        ("Where do I park my car?", "behind the bakery", "parking.md"),  # by meaning alone
    ):
        answer = cli(*command, question).json
        best = answer["sources"][0]
        assert (fact in answer["answer"], fact in best["quote"]) == (True, True), answer
        assert (best["path"].endswith(name), answer["answered_by"]) == (True, "serve")
    declined = cli(*command, "Who won the football world cup?").json
    assert (declined["found"], declined["artifact_id"]) == (False, None)


def test_the_first_search_downloads_its_encoders_without_a_traceback(
    cli, search_on, source, tmp_path
):
    done = cli("search", "gate", "--source", source, env={"HF_HUB_CACHE": str(tmp_path / "hub")})
    assert (len(done.json), done.stderr) == (1, "")
