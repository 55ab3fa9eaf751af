"""A collection as one request sees it, which has asked for only some of its files."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from attrs import evolve

import inward
from inward_ask.collections._definition import Collection, CollectionError
from inward_ask.collections._index import Index
from inward_ask.collections._indexing import with_index

_MOST_GLOBS, _LONGEST_GLOB, _MOST_STARS = 32, 1000, 6  # each star multiplies the time of a miss


def narrowed(
    kernel: inward.Kernel,
    collection: Collection,
    globs: Sequence[str],
    since: datetime | None,
    progress: inward.Progress,
) -> Collection:
    """Raises `CollectionError` if no file is left."""
    if not (globs or since):
        return collection
    patterns, literals = _patterns(globs), tuple(f"{each.rstrip('/')}/" for each in globs)
    files = with_index(kernel, collection, Index.contents, progress=progress).files

    def fits(path: str) -> bool:
        name = collection.name_of(path)
        is_named = any(
            f"{own}/".startswith(literal) for own in (path, name) for literal in literals
        )
        return is_named or "./" in literals or any(pattern.match(name) for pattern in patterns)

    only = frozenset(
        path
        for path in files
        if (not globs or fits(path)) and (not since or _was_changed(path, since))
    )
    if not only:
        wanted = [f"fits {' or '.join(globs)}"] if globs else []
        wanted += [f"was changed since {since.astimezone():%Y-%m-%d %H:%M}"] if since else []
        raise CollectionError(
            f"No file of {collection.name} {' and '.join(wanted)}.",
            recovery="A glob is for a file's path inside the collection, such as "
            f"{collection.name_of(min(files, default='notes.md'))}.",
            code="E_NO_MATCH",
        )
    return evolve(collection, only=only)


def _patterns(globs: Sequence[str]) -> list[re.Pattern[str]]:
    """As in .gitignore, a name fits at any depth, and a folder stands for all that is in it."""
    from wcmatch import glob

    is_plain = all(len(each) <= _LONGEST_GLOB and each.count("*") <= _MOST_STARS for each in globs)
    if globs[_MOST_GLOBS:] or not is_plain:
        raise inward.UsageError(
            "The paths to search in are too many or too intricate.",
            recovery=f"Give up to {_MOST_GLOBS} globs, each with up to {_MOST_STARS} stars.",
        )
    names = (each.removeprefix("./").rstrip("/") for each in globs)
    anchored = [name.lstrip("/") if "/" in name else f"**/{name}" for name in names]
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | glob.IGNORECASE
    expressions, _ = glob.translate([*anchored, *(f"{name}/**" for name in anchored)], flags=flags)
    return list(map(re.compile, expressions))


def _was_changed(path: str, since: datetime) -> bool:
    with suppress(OSError):
        return os.stat(path).st_mtime >= since.timestamp()
    return False
