"""Where a part stands in its document, as the index keeps it: in a few lines of text."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from inward.documents import Document
from inward_ask.collections._splitting import Heading

_FRONT_MATTER = re.compile(r"(?s)---\n(.{0,4000}?)\n---\s")
_OTHER_NAMES = re.compile(r"(?m)^(?:title|alias(?:es)?):(.*(?:\n\s*- .*)*)")
_LONGEST = 300


class Context(NamedTuple):
    """`name` is the file's path inside its collection, and `about` has its title and aliases.

    `outline` has the level and title of each heading that is open, the outermost first.
    """

    name: str
    about: str = ""
    outline: tuple[tuple[int, str], ...] = ()

    @classmethod
    def parse(cls, stored: str) -> Self:
        """An earlier release kept only the first two lines."""
        name, heading, *more = stored.split("\n") if "\n" in stored else (stored, "")
        about, *outer = more or [""]
        outline = tuple((int(line[0]), line[1:]) for line in outer)
        return cls(name, about, outline or (((1, heading),) if heading else ()))

    def __str__(self) -> str:
        outline = (f"{level}{title}" for level, title in self.outline)
        return "\n".join([self.name, self.heading, self.about, *outline])

    @property
    def heading(self) -> str:
        return self.outline[-1][1] if self.outline else ""

    @property
    def words(self) -> str:
        """All of it, each thing once."""
        return " ".join(dict.fromkeys([self.name, self.about, *(t for _, t in self.outline)]))

    def after(self, headings: Iterable[Heading]) -> Self:
        outline = self.outline
        for new in headings:
            outline = (*(each for each in outline if each[0] < new.level), (new.level, new.title))
        return self._replace(outline=outline)


def about_of(document: Document) -> str:
    """A note's front matter may give it a title and other names."""
    front = _FRONT_MATTER.match(document.text)
    lists = _OTHER_NAMES.findall(front[1]) if front else []
    names = (name.strip(" []'\"") for own in lists for name in re.split(r",|\n\s*- ", own))
    about = ", ".join(dict.fromkeys(filter(None, (document.title, *names))))
    return " ".join(about.replace("\0", " ").encode(errors="replace").decode().split())[:_LONGEST]
