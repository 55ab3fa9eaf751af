"""What git would ignore, by its own files, also in a folder that is no repository."""

import os
import re
import subprocess
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

IGNORE_FILE = ".gitignore"

_TRAILING_SPACES = re.compile(rb"((?:\\.|[^\\])*?) *")


class Rules(NamedTuple):
    """An ignore file's content, and the folder that it speaks for, with a separator at its end."""

    base: str
    content: bytes


class Filter(NamedTuple):
    """The rules in force in a folder. `tracked` has git's own files, and the folders above them.

    Inside a folder that `is_ignored`, only those count.
    """

    rules: tuple[Rules, ...] = ()
    tracked: frozenset[str] = frozenset()
    is_ignored: bool = False

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        """By the rules alone."""
        return self.is_ignored or bool(self.rules and _is_ignored(self.rules, path, is_folder))

    def entering(self, folder: str, names: set[str]) -> "Filter":
        """The filter inside a folder that has these entries."""
        inside = _of_repository(Path(folder)) if ".git" in names else self
        if IGNORE_FILE in names:
            return inside._replace(rules=inside.rules + _rules_in(folder))
        return inside


def inherited_filter(root: Path) -> Filter:
    """That of the repository around `root`, and of its folders above `root`."""
    if not (top := next((p for p in root.parents if os.path.exists(p / ".git")), None)):
        return Filter()
    found = _of_repository(top, within=root)
    for folder in (root, *root.parents)[len(root.relative_to(top).parts) :: -1]:
        if folder != top and found.ignores(str(folder), is_folder=True):
            return Filter()  # a folder that was named is wanted, even if git ignores all of it
        if folder != root:
            found = found._replace(rules=found.rules + _rules_in(folder))
    return found


def _of_repository(top: Path, within: Path | None = None) -> Filter:
    config = Path(os.path.expanduser(os.environ.get("XDG_CONFIG_HOME") or "~/.config"))
    own = _git(top, "config", "--path", "core.excludesFile").strip() or config / "git" / "ignore"
    listed = _git(within or top, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    files = [Path(within or top, name) for name in listed.split("\0") if name]
    tracked = frozenset(str(path) for file in files for path in (file, *file.parents))
    return Filter(_rules_in(top, own) + _rules_in(top, ".git/info/exclude"), tracked)


def _git(folder: Path, *arguments: str) -> str:
    """Nothing, if git is not there to be asked."""
    command = ["git", "-c", "core.fsmonitor=", *arguments]  # or the folder could name a program
    with suppress(OSError):
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        return os.fsdecode(done.stdout)
    return ""


def _rules_in(folder: str | Path, file: str | Path = IGNORE_FILE) -> tuple[Rules, ...]:
    path = Path(folder, file)
    with suppress(OSError):
        if path.is_file():
            return (Rules(os.path.join(folder, ""), path.read_bytes()),)
    return ()


class _Pattern(NamedTuple):
    expression: re.Pattern[bytes]
    is_negated: bool
    is_for_folders: bool


@lru_cache(maxsize=1 << 15)  # a server asks the same again at every request
def _is_ignored(rules: tuple[Rules, ...], path: str, is_folder: bool) -> bool:
    """The last pattern that fits decides, and the nearest file's come last."""
    for base, content in reversed(rules):
        name = os.fsencode(path.removeprefix(base).replace(os.sep, "/"))
        for pattern in reversed(_patterns(content)):
            if (is_folder or not pattern.is_for_folders) and pattern.expression.fullmatch(name):
                return not pattern.is_negated
    return False


@lru_cache(maxsize=1024)
def _patterns(content: bytes) -> list[_Pattern]:
    from wcmatch import glob  # here, since a question about one file never needs it

    found, flags = [], glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
    for line in content.removeprefix(b"\xef\xbb\xbf").splitlines():
        if line.startswith(b"#") or not (trimmed := _TRAILING_SPACES.fullmatch(line)):
            continue
        pattern = trimmed[1].removeprefix(b"!").removesuffix(b"/")
        anchored = pattern.removeprefix(b"/") if b"/" in pattern else b"**/" + pattern
        if pattern and anchored:
            with suppress(ValueError, re.error):  # git passes over a malformed line
                [expression], _ = glob.translate(anchored, flags=flags)
                is_negated, is_for_folders = line.startswith(b"!"), trimmed[1].endswith(b"/")
                found.append(_Pattern(re.compile(expression), is_negated, is_for_folders))
    return found
