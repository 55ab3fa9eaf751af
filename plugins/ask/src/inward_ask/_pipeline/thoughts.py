"""Keeps a reasoning model's thoughts out of its answer."""

_OPENING, _CLOSING = "<think>", "</think>"

UNFINISHED = "The model was still reasoning when it had to stop. Allow it more tokens."


class ThoughtFilter:
    """Drops a `<think>` block that opens the text, and the blank space after it."""

    def __init__(self) -> None:
        self._state = "undecided"
        self._held = ""

    @property
    def is_thinking(self) -> bool:
        return self._state == "thinking"

    def feed(self, piece: str) -> str:
        """What may be shown now."""
        text, self._held = self._held + piece, ""
        if self._state == "undecided":
            if text.lstrip().startswith(_OPENING):
                self._state = "thinking"
            elif _OPENING.startswith(text.lstrip()):
                self._held = text
                return ""
            else:
                self._state = "answering"
        if self._state == "thinking":
            thought, closing, text = text.partition(_CLOSING)
            if not closing:
                self._held = thought[-len(_CLOSING) :]
                return ""
            self._state = "pausing"
        if self._state == "pausing" and (text := text.lstrip()):
            self._state = "answering"
        return text

    def flush(self) -> str:
        """What was held back in vain, once the text has ended."""
        return "" if self.is_thinking else self._held


def without_thoughts(text: str) -> str:
    """The same for a text that is whole."""
    thoughts = ThoughtFilter()
    return thoughts.feed(text) + thoughts.flush()
