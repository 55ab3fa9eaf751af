"""The particular things that an English question names."""

import re
from collections.abc import Sequence

from inward_ask import _words as words
from inward_ask._figures import MONTHS
from inward_ask._languages import ENGLISH, language_of
from inward_ask._matching import texts_with

_WORD = (
    r"[A-Z][a-z]{2}[A-Za-z]*+"  # capitals all through may stand for words that the text spells out
)
_NAME = rf"\b{_WORD}(?:['\u2019]s)?\b"
_YEAR = r"(?<![$€£\d.,])\b(?:19|20)\d\d\b(?! ?(?:[$€£%]|dollar|euro|pound|word|mile|k[gm]\b))"
_CALENDAR = re.compile(rf"(?i)(?:mon|tues|wednes|thurs|fri|satur|sun)days?|{'|'.join(MONTHS)}")
_NAMED = re.compile(rf"(?<=[\w,] ){_WORD}(?: {_WORD})*\b|{_YEAR}|\b\d+(?:\.\d+){{2,}}")
_SEVERAL = re.compile(
    rf"(?<=\w )(?:{_NAME}, ){{0,2}}{_NAME},? (?:and|or|vs\.?|versus) {_NAME}(?! [A-Z])"
)
_ENGLISH = re.compile(r"(?i)\b(what|how|who|when|where|which|why|the|of|does|did|is|are)\b")
_LONGEST = 400  # characters; a longer text is pasted, and names much that is beside the point


def absent_from(texts: Sequence[str], question: str) -> tuple[str, ...]:
    """The question's names, years and versions that none of the texts has.

    One word of a name is enough, since a speech says "the President" and not who that is. If the
    best text is in another language it may have its own names for things, so only figures count.
    """
    if len(question) > _LONGEST or not _ENGLISH.search(question) or _is_in_title_case(question):
        return ()
    is_english = language_of(texts[0]) == ENGLISH
    names = (name for name in _NAMED.findall(question) if is_english or name[0].isdigit())
    bare = _bare(" ".join(texts))  # Wifi is Wi-Fi
    names = (
        n
        for n in names
        if not (_CALENDAR.fullmatch(n) or (n[0].isalpha() and _bare(n) in bare.split()))
    )
    found = {name: words.terms(name) for name in names}
    named = {name: words.any_of(terms) for name, terms in found.items() if terms}
    holders = texts_with(list(named.values()), texts) if named else []
    return tuple(name for name, own in zip(named, holders, strict=True) if not own)


def one_for_each(question: str) -> dict[str, str]:
    """Of "What did Ada and Bob earn?", a question about Ada and one about Bob, by their names."""
    if len(question) > _LONGEST or not (several := _SEVERAL.search(question)):
        return {}
    before, after = question[: several.start()], question[several.end() :].replace(" each ", " ")
    names = re.findall(_NAME, several[0])
    return {re.split(r"\W", name)[0]: f"{before}{name}{after}" for name in names}


def _bare(text: str) -> str:
    return re.sub(r"\W+", " ", text.lower().replace("-", ""))


def _is_in_title_case(question: str) -> bool:
    return bool(re.search(r"\w (The|Is|Are|Was|Does|Did|Do)\b", question))
