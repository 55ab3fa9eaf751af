"""Text as the index holds it, and a question as plain words that no operator can hide in."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

MAX_TERMS = 128
TOKENIZER = "porter unicode61 remove_diacritics 2 categories ''L* N* Co Mn Mc''"
"""For FTS5. Marks belong to a word, or Hindi's vowel signs would cut it up."""

# Scripts without spaces between words, and Korean, whose words carry their particles.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # without its full stops
WORD = re.compile(f"([{_UNSPACED}]+)|(?:[^\\W_{_UNSPACED}]|[{_INDIC}])+")
# Writers leave these out at will: stress, Hebrew's and Arabic's vowels, and joiners.
_OPTIONAL = (
    "\u00ad\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d"
    "\ufe00-\ufe0f"
)
_DROPPED = re.compile(f"[{_OPTIONAL}]|(?=\\W)(?![\u30a0\u30fb])[{_UNSPACED}]")
_ALIKE = str.maketrans("ёάέήίόύώϊϋ", "еαεηιουωιυ")
_FLAG = re.compile(r"(?<![\w-])(?:-[A-Za-z]\b|--[A-Za-z][A-Za-z0-9-]*+)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CAMEL_CASE = re.compile(r"\b[A-Z]?[a-z]{2,}+[A-Z][A-Za-z]++")
_FIGURES = re.compile(r"(?<![\w.:/-])v?\d++(?:[.:/-]\d++)++")  # a version, an address or a date
_YEARS = re.compile(r"(?:19|20)\d\d[/-](?:19|20)\d\d")
# Where a figure touches letters, as in v2.4.1, 2.4GHz, 2031-05-04T10:00 and FY2024.
_FIGURES_EDGE = re.compile(r"(?<=\b[vV])(?=\d++\.\d)|(?<=\bFY)(?=\d)")
_FIGURES_END = re.compile(r"(\d[.:/-]\d++)(?=[A-Za-z])")
_EXACT = re.compile(
    rf'{_FIGURES.pattern}|(?<![\w.+-])[\w.+-]++@[\w.-]++|["\u201c][^"\u201d]{{1,200}}["\u201d]'
)
_POINTING_BACK = "he her him his it its she that their them these they this those"
_FUNCTION_WORDS = """
    a about am an and any are as at be been but by can could did do does else explain for from had
    has have how i if in into is many me more much my of on or our please s should so t tell than
    the then there to us v was we were what when where which who whom whose why will with would you
    your
"""
_EMPTY = frozenset(f"{_POINTING_BACK} {_FUNCTION_WORDS}".split())


def searchable(text: str) -> str:
    """Each character of an unspaced script becomes a word, so that any run of them is a phrase.

    A name in camelCase is followed by its words, and a flag by a word that only it has.
    """
    text = _apart(text)
    text = _FLAG.sub(lambda flag: f"{flag[0]} {_word_for(flag[0])}", text)
    text = _CAMEL_CASE.sub(lambda name: f"{name[0]} {_HUMP.sub(' ', name[0])}", text)
    return text if text.isascii() else _CHARACTER.sub(r" \g<0> ", _folded(_composed(text)))


def terms(question: str) -> list[str]:
    """The words that say what a question is about, each as a quoted phrase of FTS5."""
    found = _exact(question := _apart(question))
    is_shouted = question.isupper()
    for word in WORD.finditer(_composed(_FIGURES.sub(_unless_years, question))):
        if letters := word[1]:
            found += map(" ".join, pairwise(letters)) if letters[1:] else letters
            continue
        is_name = word[0].isupper() and len(word[0]) > 1 and not is_shouted  # such as IT or WHO
        if is_name or word[0].lower() not in _EMPTY:
            found.append(_folded(word[0]))
    unique = list(dict.fromkeys(found))
    # After a long paste, the question itself is at one of the ends.
    half = MAX_TERMS // 2
    return [f'"{term}"' for term in unique[:half] + unique[half:][-half:]]


def exact_terms(question: str) -> list[str]:
    """Those of its terms that are flags, versions, addresses, dates or in quotation marks."""
    return [f'"{term}"' for term in _exact(_apart(question))[:MAX_TERMS]]


def any_of(terms: Sequence[str]) -> str:
    return " OR ".join(terms)


def all_of(terms: Sequence[str]) -> str:
    return " AND ".join(terms)


def points_back(question: str) -> bool:
    """Whether an English question leans on what was said before."""
    return not set(_POINTING_BACK.split()).isdisjoint(re.findall(r"\w+", question.lower()))


def _apart(text: str) -> str:
    return _FIGURES_END.sub(r"\1 ", _FIGURES_EDGE.sub(" ", text))


def _unless_years(figures: re.Match[str]) -> str:
    return figures[0] if _YEARS.fullmatch(figures[0]) else " "


def _exact(question: str) -> list[str]:
    phrases = (_phrase(exact[0]) for exact in _EXACT.finditer(question))
    return [*map(_word_for, _FLAG.findall(question)), *filter(None, phrases)]


def _word_for(flag: str) -> str:
    """The index knows no letter case, and -d is not -D."""
    return f"0{'0' * flag.isupper()}{flag.replace('-', '')}0"


def _phrase(text: str) -> str:
    return " ".join(word[0] for word in WORD.finditer(searchable(text)))


def _composed(text: str) -> str:
    return _DROPPED.sub("", unicodedata.normalize("NFKC", text))


def _folded(text: str) -> str:
    return text.replace("\u0130", "i").casefold().translate(_ALIKE)


def counted(count: int, noun: str) -> str:
    """`1 file`, `2 files`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
