"""Text as the index holds it, and a question as plain words that no operator can hide in."""

import re
import unicodedata
from itertools import pairwise

MAX_TERMS = 128

# Scripts without spaces between words, and Korean, whose words carry their particles.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(f"([{_UNSPACED}]+)|[^\\W_{_UNSPACED}]+")
_POINTING_BACK = "he her him his it its she that their them these they this those"
_FUNCTION_WORDS = """
    a about am an and any are as at be been but by can could did do does else explain for from had
    has have how i if in into is many me more much my of on or our please s should so t tell than
    the then there to us was we were what when where which who whom whose why will with would you
    your
"""
_EMPTY = frozenset(f"{_POINTING_BACK} {_FUNCTION_WORDS}".split())


def searchable(text: str) -> str:
    """Each character of an unspaced script becomes a word, so that any run of them is a phrase."""
    if text.isascii():
        return text
    return _CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))


def terms(question: str) -> list[str]:
    """The words that say what a question is about, each as a quoted phrase of FTS5."""
    found: list[str] = []
    for word in _WORD.finditer(unicodedata.normalize("NFKC", question)):
        if word[1]:
            letters = [character for character in word[1] if character.isalnum()]
            found += map(" ".join, pairwise(letters)) if letters[1:] else letters
        elif (word[0].isupper() and len(word[0]) > 1 and not question.isupper()) or word[
            0
        ].lower() not in _EMPTY:
            found.append(word[0].lower())  # in capitals, IT and WHO are names
    unique = list(dict.fromkeys(found))
    # After a long paste, the question itself is at one of the ends.
    return [
        f'"{term}"'
        for term in unique[: MAX_TERMS // 2] + unique[MAX_TERMS // 2 :][-MAX_TERMS // 2 :]
    ]


def points_back(question: str) -> bool:
    """Whether an English question leans on what was said before."""
    return not set(_POINTING_BACK.split()).isdisjoint(re.findall(r"\w+", question.lower()))
