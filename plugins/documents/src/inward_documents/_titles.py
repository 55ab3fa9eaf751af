"""Tells a title from what programs leave in its place."""

import re

_LEFT_BY_A_PROGRAM = re.compile(
    r"""(?ix)
    untitled (\s (document|presentation|spreadsheet|page))? \W* \d* |
    \(? (anonymous|unspecified) \)? | (word \s)? document \s? \d* |
    (powerpoint \s)? presentation \s? \d* | (slide|book|sheet) \s? \d+ | microsoft \s \w+ \s - .* |
    .* \. (docx?|xlsx?|pptx?|od[tsp]|rtf|pdf|dvi|tex|ps|indd|html?|txt|tmp) | \W* | \S* \d{6} \S*
    """
)


def real_title(title: str | None) -> str | None:
    title = " ".join((title or "").split())
    return None if _LEFT_BY_A_PROGRAM.fullmatch(title) else title
