"""What git would ignore, by its own files and without running it."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from inward.internalize import DocumentError, decode_text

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
    rules = rules_in(top, config / "git" / "ignore") + rules_in(top, ".git/info/exclude")
    rules = sum(map(rules_in, above), rules)
    # A folder that was named is wanted, even if git ignores all of it.
    return () if root != top and is_ignored(rules, os.path.join(root, "")) else rules


@lru_cache(maxsize=1 << 15)  # a server asks the same again at every request
def is_ignored(rules: tuple[Rules, ...], path: str) -> bool:
    """The nearest file with a word on it decides. A folder's path ends in a separator."""
    for base, text in reversed(rules):
        if (verdict := _parsed(text).check_file(path.removeprefix(base)).include) is not None:
            return verdict
    return False


@lru_cache(maxsize=1024)
def _parsed(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines()), backend="simple")


def _is_pattern(line: str) -> bool:
    """git passes over a malformed line."""
    try:
        GitIgnoreSpec.from_lines([line], backend="simple")
    except (ValueError, re.error):
        return False
    return True
