"""How soon `inward chat` has its prompt, and what loading behind it saves."""

import tempfile
import time
from pathlib import Path

from measuring import compare, report

from support import HANDBOOK, Cli
from support.terminal import Typist

QUESTION = "When do backups run?"
TYPING_SECONDS = 8


def first_answer(cli, pause):
    with Typist(cli, "chat", "--source", HANDBOOK) as chat:
        chat.prompt()
        time.sleep(pause)
        asked = time.perf_counter()
        chat.say(QUESTION)
        return time.perf_counter() - asked


def main(cli):
    def prompt():
        with Typist(cli, "chat", "--source", HANDBOOK) as chat:
            chat.until(">")

    first_answer(cli, 0)
    status, ours = compare(lambda: cli("status", cwd=HANDBOOK.parent), prompt, rounds=20)
    report("chat's prompt over status", ours / status, f"{ours:.2f} s, {status:.2f} s", at_most=2)
    at_once, typed = (min(first_answer(cli, s) for _ in range(2)) for s in (0, TYPING_SECONDS))
    report(
        "first answer, at once over after typing",
        at_once / typed,
        f"{at_once:.1f} s, {typed:.1f} s",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Cli(Path(folder, "home"), Path(folder, "site")))
