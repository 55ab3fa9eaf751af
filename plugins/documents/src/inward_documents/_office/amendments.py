"""What anydoc would drop in silence is written into a document's own text before it reads it."""

from collections.abc import Iterable

from attrs import define, field
from turbohtml import Element

from inward_documents._scripts import END, LOWERED, RAISED


@define
class Amendments:
    """The members that were `changed`, and the paragraphs that go `before` and `after` the text."""

    changed: dict[str, Element] = field(factory=dict)
    before: list[str] = field(factory=list)
    after: list[str] = field(factory=list)


def carried(text: str, *, is_raised: bool) -> str:
    return f"{RAISED if is_raised else LOWERED}{text}{END}"


def comment(text: str, author: str | None) -> str:
    by = f" by {author}" if author else ""
    return f"[Comment{by}: {' '.join(text.split())}]"


def margin_lines(label: str, texts: Iterable[str]) -> list[str]:
    """Each once. What is left of "Page 1 of 9" without its fields says nothing."""
    lines = dict.fromkeys(" ".join(text.split()) for text in texts)
    telling = (line for line in lines if line.lower().strip(" -/|") not in ("", "page", "page of"))
    return [f"[{label}: {line}]" for line in telling]


def about_pictures(unread: int) -> list[str]:
    return [f"Pictures or objects with no description were not read: {unread:,}."] if unread else []
