"""Keeps the prompt's own wording out of the start of an answer."""

from collections.abc import Iterable
from contextlib import closing

from inward_ask._events import Events, Text

_OPENINGS = [
    f"{words} {thing}{mark} "
    for words in ("according to the", "based on the", "according to the provided")
    for thing in ("document", "text", "passage")
    for mark in ",:"
]
_LONGEST_PLACE = 120
# Any other may be a command or a name, whose letters must stay as they are.
_PLAIN_WORDS = {"the", "a", "an", "it", "there", "you", "in", "on", "to", "this", "they", "we"}


def without_echo(events: Events, places: Iterable[str]) -> Events:
    echoes = EchoFilter(places)
    with closing(events):
        while isinstance(event := next(events), Text):
            if text := echoes.feed(event.text):
                yield Text(text)
        if text := echoes.flush():
            yield Text(text)
        yield event


class EchoFilter:
    """Drops `According to the document, `, and a `PLACE says: ` before a quotation.

    Only a text that starts like the first, or with one of the `places`, is held back at all.
    """

    def __init__(self, places: Iterable[str]) -> None:
        self._starts = [place.casefold()[:8] for place in places if place]
        self._held, self._has_dropped, self._is_past = "", False, False

    def feed(self, piece: str) -> str:
        """What may be shown now."""
        if self._is_past:
            return piece
        self._held += piece
        text = self._held.lstrip().casefold()
        if opening := next(filter(text.startswith, _OPENINGS), None):
            return self._go_on_with(self._held.lstrip()[len(opening) :])
        if any(opening.startswith(text) for opening in _OPENINGS):
            return ""
        if any(start.startswith(text[: len(start)]) for start in self._starts):
            place, says, rest = self._held.partition(" says: ")
            if says and len(place) <= _LONGEST_PLACE:
                return self._go_on_with(rest)
            if len(text) <= _LONGEST_PLACE and "\n" not in text:
                return ""
        is_word_open = self._has_dropped and " " not in text
        return "" if is_word_open else self.flush()

    def flush(self) -> str:
        """What is held, now that it is no echo. A plain first word gets its capital."""
        text, self._held, self._is_past = self._held, "", True
        if self._has_dropped and text.partition(" ")[0] in _PLAIN_WORDS:
            return text[0].upper() + text[1:]
        return text

    def _go_on_with(self, rest: str) -> str:
        self._held, self._has_dropped = "", True
        return self.feed(rest)
