"""Draws `chat.svg` from a real `inward chat`, as tmux has it on its screen."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from support import HANDBOOK, wait_until

COLUMNS = 96
QUESTIONS = "When do backups run?", "How long are they kept?", "Who is the mayor of Oslo?"
# rich's own frame loads a font from the web.
FRAME = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>
.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, Consolas, monospace }}
.{unique_id}-title {{ font: bold 18px sans-serif }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def chat_in(folder: Path) -> str:
    def tmux(*words: str) -> str:
        return subprocess.check_output(["tmux", "-S", folder / "tmux", *words], text=True)

    def await_prompt(number: int) -> None:
        wait_until(lambda: tmux("capture-pane", "-p").count("\n>") >= number, 600)

    (folder / "docs").mkdir()
    shutil.copy(HANDBOOK, folder / "docs")
    command = f"{sys.executable} -m inward chat --home {folder}/home --source docs"
    # Once beforehand, for what is said only the first time.
    subprocess.run(command.split(), cwd=folder, input=QUESTIONS[0], text=True, check=True)
    tmux("new", "-d", "-x", str(COLUMNS), "-y", "60", "-c", str(folder), command)
    try:
        for number, question in enumerate(QUESTIONS, start=1):
            await_prompt(number)
            tmux("send-keys", question, "Enter")
        await_prompt(len(QUESTIONS) + 1)
        return tmux("capture-pane", "-pe").rstrip().rpartition("\n")[0].rstrip()
    finally:
        tmux("kill-server")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        screen = Text.from_ansi(f"$ inward chat --source docs\n{chat_in(Path(folder))}")
    console = Console(width=COLUMNS, record=True, file=io.StringIO())
    console.print(screen)
    picture = str(Path(__file__).with_name("chat.svg"))
    console.save_svg(picture, title="inward", code_format=FRAME, unique_id="inward")


if __name__ == "__main__":
    main()
