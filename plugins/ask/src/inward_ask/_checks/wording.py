"""Finds the names, flags and commands of an answer that its evidence does not have."""

import re
import unicodedata
from collections.abc import Iterator

from inward_ask._figures import CURRENCIES, MONTHS
from inward_ask._matching import texts_with

CODE = re.compile(r"(?s)```[^\n`]*\n(.*?)(?:```|\Z)|`([^`\n]+)`")

_FLAG = re.compile(r"(?<![\w-])(?:-[A-Za-z]{1,4}|--[A-Za-z][A-Za-z0-9-]*+)(?![\w-])")
_NAME = re.compile(r"(?<![\w'\u2019-])[^\W\d_]\w*")
_OPENS_A_SENTENCE = re.compile(r"(?:\A|[.!?:]\s|\n)[\W\d]*\Z")
_USUAL = re.compile(
    rf"(?i)I|Q[1-4]|FY\d*|US|(?:{CURRENCIES})\d*|[AP]M|yes|no|none|{'|'.join(MONTHS)}"
)
_PLACEHOLDER = re.compile(r"<[^>]*>|\[[^]]*\]|\"[^\"]*\"|'[^']*'|(?<!\S)#.*")
_WORD = re.compile(r"[^\W\d_][\w.-]*\w")
_LEADING_WORDS = 2  # a program and its subcommand; the later words are the user's own


def unfounded_flags(answer: str, known: str) -> Iterator[str]:
    flags = set(_FLAG.findall(known.replace("--[no-]", "--")))
    flags |= {f"--no-{name}" for name in re.findall(r"--\[no-\]([\w-]+)", known)}
    for flag in _FLAG.findall(answer):
        is_joined = flag[1] != "-" and all(f"-{letter}" in flags for letter in flag[1:])
        if flag not in flags and not is_joined:
            yield flag


def unfounded_commands(answer: str, known: str) -> Iterator[str]:
    plain = " ".join(known.split()).casefold()
    for code in CODE.finditer(answer):
        for line in (code[1] or code[2] or "").splitlines():
            own = [
                w for w in _PLACEHOLDER.sub("", line).split() if w[0] not in "-$" and w != "sudo"
            ]
            leading = _WORD.findall(" ".join(own[:_LEADING_WORDS]))
            if any(word.casefold() not in plain for word in leading):
                yield line.strip()


def unfounded_names(answer: str, known: str) -> Iterator[str]:
    """A capital at the start of a sentence says nothing, unless the answer is just a few words."""
    prose, plain = CODE.sub(" ", answer), set(re.findall(r"\w+", _folded(known)))
    is_bare = len(prose.split()) <= 3 and all(word[0].isupper() for word in prose.split())
    names = {
        found[0]: None
        for found in _NAME.finditer(prose)
        if found[0][0].isupper() and not _USUAL.fullmatch(found[0])
        if is_bare or not _OPENS_A_SENTENCE.search(prose[: found.start()][-40:])
    }
    absent = [
        name for name in names if _folded(name) not in plain and not _abbreviates(name, known)
    ]
    holders = texts_with([f'"{name}"' for name in absent], [known]) if absent else []
    return (name for name, own in zip(absent, holders, strict=True) if not own)


def _abbreviates(name: str, known: str) -> bool:
    initials = r"\w*\W+(?:(?:of|and|the|for) )*".join(map(re.escape, name))
    return name.isupper() and 1 < len(name) < 8 and bool(re.search(rf"(?i)\b{initials}", known))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
