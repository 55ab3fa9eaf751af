import pytest

from support import HANDBOOK, SMALL_MODEL
from support.terminal import in_terminal

pytestmark = pytest.mark.slow


def test_a_download_then_a_second_question_that_computes_only_its_own_tokens(cli, tmp_path):
    command = "ask", "--source", HANDBOOK, "--model", SMALL_MODEL, "--max-tokens", "32"
    cache = {"HF_HUB_CACHE": str(tmp_path / "hub")}
    screen = in_terminal(cli, *command, "When do backups run?", env=cache, columns=120)
    for expected in (f"Downloading {SMALL_MODEL}", "Reading handbook.md", "02:00", "built now"):
        assert expected in screen

    offline = cache | {"HF_HUB_OFFLINE": "1"}
    second = cli(*command, "How many stations are there?", "--format", "json", env=offline)
    answer = second.json
    assert "48" in answer["answer"]
    assert answer["cache_hit"]
    assert answer["tokens_reused"] > 450
    assert answer["tokens_computed"] < 15
    assert (
        f"{answer['tokens_reused']} reused, {answer['tokens_computed']} computed" in second.stderr
    )
    conditions = cli("runs", "show", answer["run_id"]).json["conditions"]
    assert conditions["peak_context_pressure"] == conditions["peak_prompt_tokens"] / 8192
    assert "load_avg_1m" in conditions


def test_a_model_that_cannot_be_downloaded_is_a_clear_error(cli, tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = cli("ask", "--source", HANDBOOK, "When?", "--format", "json", env=offline, code=1)
    assert done.error["code"] == "E_DOWNLOAD"
    assert "SmolLM2-360M-Instruct" in done.error["message"]
