"""The printed script, in a real bash."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TAB = """
eval "$(inward completion bash)"
COMP_LINE=$1 COMP_POINT=${#1} COMP_TYPE=9
$(complete -p inward | sed 's/.*-F \\([^ ]*\\).*/\\1/') inward 2>/dev/null
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("inward c", ["capabilities", "chat", "collections", "completion"]),
        ("inward models un", ["unhide"]),
        ("inward internalize gc --d", ["--dry-run"]),
        ("inward plugins new x --kind pro", ["probe", "profile"]),
        ("inward ask --profile no", ["noop"]),
        ("inward ask --source not", ["notes.txt"]),
    ],
)
def test_tab_offers_commands_flags_and_values(cli, home, source, line, offered):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-c", TAB, "bash", line]
    found = subprocess.check_output(command, env=cli.env(PATH=path), cwd=source.parent, text=True)
    assert sorted(found.split()) == offered
    assert not home.exists()
