"""How a terminal shows an answer, its support and its sources."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from attrs import evolve

from inward.cli import Output, draw
from inward_ask._asking import Answer
from inward_ask._passages import Source

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

_MARKS = {"confirmed": ("●", "green"), "unchecked": ("○", "dim"), "doubtful": ("▲", "yellow")}


class Streaming:
    """Shows the text as it comes. It is drawn anew once the checks have spoken."""

    def __init__(self, output: Output) -> None:
        from rich.live import Live

        self._output, self._console, self._text = output, output.console(), ""
        self._live = Live(
            console=self._console,
            get_renderable=self._view,
            transient=True,
            refresh_per_second=15,
            redirect_stdout=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_details: object) -> None:
        self._live.stop()
        if failure and self._text:
            self._console.print(_prose(self._text))

    def add(self, text: str) -> None:
        self._text += text
        self._live.start(refresh=True)

    def announce(self, sentence: str) -> None:
        if self._live.is_started:
            self._console.print(draw.text((sentence, "yellow")))  # above the text
        else:
            self._output.note(sentence, style="yellow")

    def _view(self) -> RenderableType:
        lines = _prose(self._text).wrap(self._console, self._console.width)
        return draw.lines(lines[2 - self._console.height :])


def draw_answer(answer: Answer) -> RenderableType:
    """With the words in doubt marked."""
    text = _prose(answer.answer.rstrip("\n"))
    if answer.support == "doubtful":
        for word in (word for verdict in answer.verdicts for word in verdict.words):
            text.highlight_regex(rf"(?<!\w){re.escape(word)}(?!\w)", "bold underline red")
    return text


def support_lines(answer: Answer) -> Iterator[str]:
    if answer.support:
        yield f"{answer.support.capitalize()}. {answer.support_reason}"
    if answer.withdrawn:
        yield f"The model had said: {' '.join(answer.withdrawn.split())}"


def draw_support(answer: Answer) -> RenderableType:
    mark, style = _MARKS[answer.support or "unchecked"]
    lines = zip((f"{mark} ", "  "), support_lines(answer), strict=False)
    return draw.lines(draw.text((lead + line, style)) for lead, line in lines)


def _prose(text: str) -> Text:
    return draw.lines(draw.text(line.expandtabs(4)) for line in text.split("\n"))


def draw_source(source: Source, question: str, *, score: float | None = None) -> RenderableType:
    """A place, and below it the quote with the question's words marked."""
    from rich.padding import Padding

    from inward_ask._matching import matched_spans
    from inward_ask._words import terms

    place = str(evolve(source, path=_near(source.path), heading=None))
    title = draw.text((place, draw.ACCENT))
    for detail in filter(None, (source.heading, score and f"{score:.2f}")):
        title += draw.text((f" · {detail}", "dim"))
    quote = list(map(draw.text, _lines_of(source)))
    for line in quote:
        for start, end in matched_spans(terms(question), line.plain):
            line.stylize("bold yellow", start, end)
    above = source.query, source.table_unit, source.table_header
    header = [draw.text((t, "dim")) for t in above if t]
    also_in = ", ".join(map(_near, source.also_in or ()))
    copies = [draw.text((f"Also in {also_in:.300}", "dim"))] if also_in else []
    return draw.stack(
        title, Padding(draw.stack(*header, *quote, *copies), (0, 0, 0, 2), expand=False)
    )


def _lines_of(source: Source) -> Iterator[str]:
    """Prose flows, while rows and code keep their lines."""
    for number, piece in enumerate(re.split(r"(?m)^```.*", source.quote or "")):
        if number % 2 or source.table_header:
            yield from ("  " * (number % 2) + line for line in piece.strip("\n").splitlines())
        elif piece.strip():
            yield " ".join(piece.split())


def _near(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))
