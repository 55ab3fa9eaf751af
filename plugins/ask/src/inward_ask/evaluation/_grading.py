"""Whether an answer is right, and how sure a share of right answers is."""

import math
import re
import string
import unicodedata
from collections.abc import Iterable
from statistics import NormalDist

_TYPOGRAPHIC = "\u2010\u2011\u2013\u2014\u2018\u2019\u201c\u201d"  # nobody types these
_PUNCTUATION = str.maketrans("", "", string.punctuation + _TYPOGRAPHIC)
_INSIDE_A_NUMBER = re.compile(r"(?<=\d)([.:/\u2013-]|,(?!\d{3}))(?=\d)")
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
_SMALL_WORDS = {"a", "an", "the", "of", "and", "to", "in"}
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_Z = NormalDist().inv_cdf(0.975)


def normalize(text: str, *, keep_articles: bool = False) -> str:
    """As SQuAD compares answers: lower case, without punctuation, articles or extra spaces.

    The marks inside a number stay, but for those between thousands: 4.8 is not 48.
    """
    pieces = _INSIDE_A_NUMBER.split(unicodedata.normalize("NFC", text).lower())
    plain = "".join(p if n % 2 else p.translate(_PUNCTUATION) for n, p in enumerate(pieces))
    plain = plain.replace("\u2013", "-")
    return " ".join((plain if keep_articles else _ARTICLES.sub(" ", plain)).split())


def is_right(answer: str, expected: Iterable[str]) -> bool:
    """Whether the answer contains one of those expected, and not merely inside another word."""
    return any(_contains(answer, each) for each in expected)


def is_loosely_right(answer: str, expected: Iterable[str]) -> bool:
    """Whether it has all the numbers of one that is expected or, if that has none, most words."""
    return any(_has_the_gist(answer, each) for each in expected)


def _has_the_gist(answer: str, expected: str) -> bool:
    def numbers(text: str) -> set[float]:
        return {float(number.replace(",", "")) for number in _NUMBER.findall(text)}

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w+", text.lower()))

    if numbers(expected):
        return numbers(expected) <= numbers(answer)
    wanted = words(expected) - _SMALL_WORDS or words(expected)
    return 2 * len(wanted & words(answer)) > len(wanted)


def _contains(answer: str, expected: str) -> bool:
    is_article = not normalize(expected)  # such as the choice "A", which must not match everything
    text, wanted = (normalize(t, keep_articles=is_article) for t in (answer, expected))
    # The "s" is what is left of "Luther's". Scripts without spaces have no edges to respect.
    ending = "" if is_article else "s?"
    return bool(
        wanted
        and re.search(
            rf"(?<!{_edge(wanted[0])})(?<!\d[.,]){re.escape(wanted)}{ending}"
            rf"(?!{_edge(wanted[-1])}|[.,]0*[1-9])",
            text,
        )
    )


def _edge(character: str) -> str:
    """What would make a longer word of one that starts or ends in this character."""
    return "(?!)" if unicodedata.east_asian_width(character) == "W" else r"[0-9a-z\u00df-\u052f]"


def wilson_interval(correct: int, questions: int) -> tuple[float, float]:
    """The 95% confidence interval of a share. Unlike the plain one it holds near 0 and 1."""
    middle = correct + _Z**2 / 2
    reach = _Z * math.sqrt(correct * (questions - correct) / questions + _Z**2 / 4)
    low, high = ((middle + side * reach) / (questions + _Z**2) for side in (-1, 1))
    return round(max(0.0, low), 4), round(high, 4)
