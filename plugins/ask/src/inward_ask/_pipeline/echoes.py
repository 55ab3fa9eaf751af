"""Keeps the prompt's own wording out of the start of an answer."""

from collections.abc import Iterable
from contextlib import closing

from inward_ask._events import Events, Text

_OPENINGS = ("according to the document, ", "according to the document: ")
_SAYS = " says: "
# Any other may be a command or a name, whose letters must stay as they are.
_PLAIN_WORDS = {"the", "an", "it", "there", "you", "in", "on", "to", "this", "they", "we"}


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

    `PLACE` is one of the `places`, or the start of one. Any other text is not held back at all.
    """

    def __init__(self, places: Iterable[str]) -> None:
        self._places = [place.casefold() for place in places]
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
        place, says, rest = self._held.lstrip().partition(_SAYS)
        if says and self._is_a_place(place.casefold()):
            return self._go_on_with(rest)
        if any(self._is_a_place(text.removesuffix(_SAYS[:n])) for n in range(len(_SAYS))):
            return ""
        is_word_open = self._has_dropped and " " not in text
        return "" if is_word_open else self.flush()

    def flush(self) -> str:
        """What is held, now that it is no echo. A plain first word gets its capital."""
        text, self._held, self._is_past = self._held, "", True
        if self._has_dropped and text.partition(" ")[0] in _PLAIN_WORDS:
            return text[0].upper() + text[1:]
        return text

    def _is_a_place(self, text: str) -> bool:
        return any(place.startswith(text) for place in self._places)

    def _go_on_with(self, rest: str) -> str:
        self._held, self._has_dropped = "", True
        return self.feed(rest)
