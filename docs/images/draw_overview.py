"""Draws `overview.svg` from what bare `inward` writes to a terminal, after one real question."""

import io
import shutil
from pathlib import Path

from rich.console import Console
from rich.text import Text

from support import HANDBOOK
from support.mounts import Mounts, PlacedCli
from support.terminal import in_terminal

COLUMNS = 156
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


def main() -> None:
    with Mounts() as namespace:
        cli = PlacedCli(namespace)
        shutil.copy(HANDBOOK, cli.outside)
        cli("ask", "--source", HANDBOOK.name, "When do backups run?")
        written = in_terminal(cli, columns=COLUMNS)
    console = Console(width=COLUMNS, record=True, file=io.StringIO())
    console.print(Text.from_ansi(written.replace("\r\n", "\n").rstrip()))
    picture = str(Path(__file__).with_name("overview.svg"))
    console.save_svg(picture, title="inward", code_format=FRAME, unique_id="inward")


if __name__ == "__main__":
    main()
