"""Cuts a stream of text at the first of some stop sequences."""

from collections.abc import Iterable


class StopFilter:
    """Holds back what could still turn out to be the start of a stop sequence."""

    def __init__(self, stops: Iterable[str]) -> None:
        self._stops = [stop for stop in stops if stop]
        self.held = ""
        self.has_stopped = False

    def feed(self, piece: str) -> str:
        """What may be shown now."""
        if self.has_stopped:
            return ""
        text = self.held + piece
        if ends := [(at + len(stop), at) for stop in self._stops if (at := text.find(stop)) >= 0]:
            self.held, self.has_stopped = "", True
            return text[: min(ends)[1]]
        starts = range(max(0, len(text) - max(map(len, self._stops), default=0)), len(text))
        cut = next(
            (i for i in starts if any(s.startswith(text[i:]) for s in self._stops)), len(text)
        )
        self.held = text[cut:]
        return text[:cut]
