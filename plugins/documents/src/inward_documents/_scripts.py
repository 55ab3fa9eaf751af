"""Raised and lowered type, marked as in Pandoc's Markdown, or 10 to the fifth would read 105."""

import re

RAISED, LOWERED, END = "\uf8f0", "\uf8f1", "\uf8f2"
"""Characters for private use, which carry such type through a library that would drop it."""

_CARRIED = re.compile(f"([{RAISED}{LOWERED}])(.*?){END}(?!\\1)", re.DOTALL)
_PLAIN = str.maketrans("", "", RAISED + LOWERED + END)
_NEEDS_NO_MARK = re.compile(r"st|nd|rd|th|[\W_]*")


def script(before: str, text: str, *, is_raised: bool) -> str:
    """CO2 stays a word: lowered type is marked only where it would join a number."""
    bare, mark = text.strip(), "^" if is_raised else "~"
    if _NEEDS_NO_MARK.fullmatch(bare) or not (is_raised or before[-1:].isdigit()):
        return text
    return text.replace(bare, f"{mark}{bare}{mark}")


def with_scripts_marked(text: str) -> str:
    def marked(found: re.Match[str]) -> str:
        before = text[max(0, found.start() - 1) : found.start()]
        return script(before, found[2].translate(_PLAIN), is_raised=found[1] == RAISED)

    return _CARRIED.sub(marked, text).translate(_PLAIN) if END in text else text
