"""Ends an answer where it starts to go round in circles."""

import re
from collections import Counter

LOOPED = "The answer was stopped where it began to repeat itself."

_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) |[\u3002\uff01\uff1f]")
_MARKER = re.compile(r"^\d{1,3}([.)]\s*|$)")  # of a list's items, which go on counting
_LEAST = 12  # characters; shorter lines, as in code, repeat with good reason
_LONG, _SHORT_REPEATS = 40, 5  # "Not mentioned." may well answer several questions in a row
_STUTTERS, _STUTTER_CHARACTERS, _LONGEST_STUTTER = 5, 120, 80


class LoopFilter:
    """Holds back sentences that were said before. If one comes round again, they are dropped."""

    def __init__(self) -> None:
        self.has_stopped = False
        self._said: set[str] = set()
        self._labels: set[str] = set()
        self._repeated = Counter[str]()
        self._sentence = self._held = self._tail = ""

    def feed(self, piece: str) -> str:
        """What may be shown now."""
        shown = ""
        for character in piece:
            if self.has_stopped:
                return shown
            self._sentence += character
            self._held += character
            if _SENTENCE_END.match(self._sentence, len(self._sentence) - 1):
                shown += self._end_sentence()
        self._tail = (self._tail + piece)[-_STUTTERS * _LONGEST_STUTTER :]
        self.has_stopped = self.has_stopped or _stutters(self._tail)
        start = _gist(self._sentence)
        if not self.has_stopped and not any(said.startswith(start) for said in self._said):
            shown += self._release()
        return shown

    def flush(self, *, is_cut_off: bool) -> str:
        """What was held back in vain. A text that repeats itself up to its limit has looped."""
        self.has_stopped = self.has_stopped or (is_cut_off and bool(self._repeated))
        return "" if self.has_stopped else self._release()

    def _end_sentence(self) -> str:
        gist, self._sentence = _gist(self._sentence), ""
        if len(gist) < _LEAST:
            label = re.sub(r"\d", "", gist)  # "Step 9:" is no news after "Step 8:"
            is_news = label not in self._labels
            self._labels.add(label)
            is_held = (self._repeated and not is_news) or (self._said and not gist)
            return "" if is_held else self._release()
        if gist not in self._said:
            self._said.add(gist)
            return self._release()
        self._repeated[gist] += 1
        self.has_stopped = self._repeated[gist] > (1 if len(gist) >= _LONG else _SHORT_REPEATS)
        return ""

    def _release(self) -> str:
        held, self._held = self._held, ""
        self._repeated.clear()
        return held


def _gist(sentence: str) -> str:
    return _MARKER.sub("", sentence.strip())


def _stutters(tail: str) -> bool:
    """Whether it ends in some words, over and over."""
    for size in range(2, _LONGEST_STUTTER + 1):
        unit, times = tail[-size:], max(_STUTTERS, _STUTTER_CHARACTERS // size)
        if tail.endswith(unit * times) and " " in unit and any(map(str.isalpha, unit)):
            return True
    return False
