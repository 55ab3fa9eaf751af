"""What git would ignore, by its own files, also in a folder that is no repository."""

import os
import re
import subprocess
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from inward.internalize import DocumentError, decode_text

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".gitignore"


class Rules(NamedTuple):
    """An ignore file's text, and the folder that it speaks for, with a separator at its end."""

    base: str
    text: str


def rules_in(folder: str | Path, file: str | Path = IGNORE_FILE) -> tuple[Rules, ...]:
    """The rules of one file, if it is there."""
    path = Path(folder, file)
    with suppress(OSError, DocumentError):
        if path.is_file():
            return (Rules(os.path.join(folder, ""), decode_text(path.read_bytes(), path)),)
    return ()


def inherited_rules(root: Path) -> tuple[Rules, ...]:
    """Those of the user, of the repository around `root`, and of its folders above `root`."""
    if not (top := next((p for p in (root, *root.parents) if os.path.exists(p / ".git")), None)):
        return ()
    config = Path(os.path.expanduser(os.environ.get("XDG_CONFIG_HOME") or "~/.config"))
    above = [folder for folder in reversed(root.parents) if folder.is_relative_to(top)]
    rules = rules_in(top, _configured(top) or config / "git" / "ignore") + rules_in(
        top, ".git/info/exclude"
    )
    rules = sum(map(rules_in, above), rules)
    # A folder that was named is wanted, even if git ignores all of it.
    return () if root != top and is_ignored(rules, os.path.join(root, "")) else rules


def _configured(top: Path) -> str:
    """`core.excludesFile`, if git is there to be asked."""
    with suppress(OSError):
        command = ["git", "config", "--path", "core.excludesFile"]
        return os.fsdecode(
            subprocess.run(command, cwd=top, capture_output=True, check=False).stdout.strip()
        )
    return ""


@lru_cache(maxsize=1 << 15)  # a server asks the same again at every request
def is_ignored(rules: tuple[Rules, ...], path: str) -> bool:
    """The nearest file with a word on it decides. A folder's path ends in a separator."""
    for base, text in reversed(rules):
        if (verdict := _parsed(text).check_file(path.removeprefix(base)).include) is not None:
            return verdict
    return False


@lru_cache(maxsize=1024)
def _parsed(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # here, since a question about one file never needs it

    patterns: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError, re.error):  # git passes over a malformed line
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
    return GitIgnoreSpec(patterns, backend="simple")
