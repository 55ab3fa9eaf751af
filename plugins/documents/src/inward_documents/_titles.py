"""Tells a title from what programs leave in its place."""

import re

_LEFT_BY_A_PROGRAM = re.compile(
    r"""(?ix)
    untitled.* | \(? (anonymous|unspecified) \)? |
    (word \s)? document \s? \d* | (powerpoint \s)? presentation \s? \d* |
    (slide|book|sheet) \s? \d+ | microsoft \s \w+ \s - .* | .* \. [a-z]{3,4} | [\W\d_]* |
    \S* \d{6} \S*
    """
)


def real_title(title: str | None) -> str | None:
    title = " ".join((title or "").split())
    return None if _LEFT_BY_A_PROGRAM.fullmatch(title) else title
