"""Notices that a model has declined to answer."""

import re

_SOURCE = r"(?:document|text|passage|context|source|file|information|excerpt|table|report)s?"
_TOLD = r"(?:mention|specif|provid|stat|say|contain|includ|giv|indicat|address|list|answer|discuss)"
_ABSENT = re.compile(
    rf"(?i)^\W*(?:the answer is |it is |that is )?not (?:\w+ )?in the (?:\w+ )?{_SOURCE}"
    rf"|\bthe (?:\w+ )?{_SOURCE}(?: above| provided| given)? do(?:es)?(?: not|n't) "
    rf"(?:\w+ly )?{_TOLD}"
    rf"|\b(?:is|are)(?: not|n't) (?:\w+ly )?(?:{_TOLD}\w*|found|available) in the "
    rf"(?:\w+ )?{_SOURCE}"
    r"|^\W*there is no (?:\w+ )?(?:information|mention)\b"
    r"|^\W*(?:sorry, )?I (?:do not|don't|cannot|can't|could not|couldn't) (?:know|find|answer)\b"
    r"|^\W*nicht in den Dokumenten"
)
_FIRST_SENTENCE = re.compile(r"(?s).{0,300}?(?:[.!?](?=\s|$)|$)")
_GOES_ON = re.compile(r"(?i)\b(?:but|however|although)\b")


def says_it_is_absent(answer: str) -> bool:
    """Only if it opens with that, and does not go on to answer after all."""
    first = _FIRST_SENTENCE.match(answer.replace("\u2019", "'").strip())
    return bool(first and _ABSENT.search(first[0])) and not _GOES_ON.search(answer)
