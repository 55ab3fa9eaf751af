"""Several requests at once, on the engine's own slots."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from inward.internalize import Options
from inward_ask import ask, collections
from support import HANDBOOK, wait_until
from support.serving import chat, serving, text_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("engines")]

QUESTION = "What is the code of the safe?"


@pytest.fixture
def safes(tmp_path):
    """Sixteen documents, by the code that each holds."""
    paths = {str(411 + 37 * number): tmp_path / f"room-{number}.txt" for number in range(16)}
    for code, path in paths.items():
        path.write_text(f"The code of the safe is {code}.")
    return paths


def test_sixteen_clients_get_no_crossed_answer(kernel, small_model, safes, engines):
    alone = ask(
        kernel, QUESTION, source=safes["411"], model=small_model, options=Options(max_tokens=1)
    )
    with serving(kernel, *safes.values(), model=small_model, max_adapter_bytes=5 << 20) as server:
        assert server.names[0] == alone.artifact_id, "a state from one slot fits a server of four"

        def answer(name):
            return chat(server, QUESTION, model=name, max_tokens=14)

        [child] = engines()
        with ThreadPoolExecutor(16) as pool:
            answers = list(pool.map(answer, server.names * 2))
        assert engines() == [child]
    assert [re.findall(r"\d+", text_of(a)) for a in answers] == [[code] for code in safes] * 2
    assert min(a.usage.prompt_tokens_details.cached_tokens for a in answers) > 30


def test_neither_a_long_answer_nor_a_reading_holds_up_another(
    kernel, small_model, safes, tmp_path, home
):
    (long := tmp_path / "long.md").write_text(HANDBOOK.read_text().replace("#", "") * 4)
    collections.add(kernel, "long", [long], part_bytes=20_000)
    with serving(kernel, safes["411"], model=small_model) as server, ThreadPoolExecutor() as pool:
        with chat(server, "Count to 900.", stream=True, temperature=5, seed=1):
            assert "411" in text_of(chat(server, QUESTION, max_tokens=14))
            assert server._answering.requests == 1
        reading = pool.submit(chat, server, "When do backups run?", model="long", max_tokens=1)
        wait_until(lambda: list(home.rglob("sample-5")))
        assert "411" in text_of(chat(server, QUESTION, max_tokens=14))
        assert not reading.done()
        usage = reading.result().usage
    assert usage.prompt_tokens - 60 < usage.prompt_tokens_details.cached_tokens > 1700
