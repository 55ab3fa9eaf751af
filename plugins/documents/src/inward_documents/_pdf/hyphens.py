"""Tells a hyphen that belongs to a word from one that only breaks it at a line's end."""

import re
from collections.abc import Container, Sequence
from functools import cache

_LETTERS = r"[^\W\d_]+"
_BROKEN = re.compile(r"(?<![^\W_])([^\W_]+)([-\u2010\xad])\n(?=([^\W_]+))")
_LISTING = re.compile(r"(?ms)(^```.*?^```)")
_PAIR = re.compile(rf"(?<![^\W\d_])(?=({_LETTERS}-{_LETTERS}))")
_CHANGE_THE_MEANING = ("re", "co", "un")  # re-sign, co-op, un-ionized
_SHORTEST_BROKEN = 5  # letters; no typesetter breaks a shorter word
_AFTER_A_SUSPENDED_HYPHEN = ("and", "or", "und", "oder")  # pre- and post-war


def join_broken_words(pages: Sequence[str]) -> list[str]:
    """The document's own spelling elsewhere decides, and then English. In doubt, a hyphen stays."""
    if not _BROKEN.search(text := "\n\f".join(pages)):
        return [page.replace("\xad", "") for page in pages]
    unbroken = re.sub(r"(?<![^\W_])(?:[^\W_]+[-\u2010\xad]\n)+[^\W_]+", " ", text).lower()
    words, pairs = set(re.findall(_LETTERS, unbroken)), set(_PAIR.findall(unbroken))

    def mended(broken: re.Match[str]) -> str:
        head, mark, tail = broken.groups()
        if mark == "\xad":
            return head
        if tail in _AFTER_A_SUSPENDED_HYPHEN and (head + tail).lower() not in words:
            return head if (head + tail).lower() in _english() else f"{head}{mark} "
        return head + mark if _is_real(head, tail, words, pairs) else head

    def outside_listings(page: str) -> str:
        pieces = _LISTING.split(page)
        pieces[::2] = (_BROKEN.sub(mended, prose) for prose in pieces[::2])
        return "".join(pieces).replace("\xad", "")

    return list(map(outside_listings, pages))


def _is_real(head: str, tail: str, words: Container[str], pairs: Container[str]) -> bool:
    changes_case = head.isupper() != tail.isupper() and not tail.islower()
    if not (head + tail).isalpha() or changes_case or tail.istitle() or len(head) == 1:
        return True
    is_acronym = head.isupper() and tail.islower()
    head, tail = head.lower(), tail.lower()
    if f"{head}-{tail}" in pairs or is_acronym:
        return True
    if head + tail in words:
        return False
    if len(head + tail) < _SHORTEST_BROKEN:
        return True
    english = _english()
    are_words = all(half in words or half in english for half in (head, tail))
    return are_words and (head in _CHANGE_THE_MEANING or head + tail not in english)


@cache
def _english() -> Container[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker().word_frequency.dictionary)
