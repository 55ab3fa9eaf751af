"""How a terminal shows an answer, its support and its sources."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from string import punctuation
from typing import TYPE_CHECKING
from urllib.parse import quote

from attrs import evolve

import inward
from inward.cli import draw
from inward_ask._asking import Answer
from inward_ask._cli.markdown import as_markdown
from inward_ask._defaults import Settings
from inward_ask._fetching.keeping import address_of
from inward_ask._passages import Source

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text

_MARKS = {"confirmed": ("●", "green"), "unchecked": ("○", "dim"), "doubtful": ("▲", "yellow")}


def draw_answer(answer: Answer, console: Console) -> RenderableType:
    """With the words in doubt marked."""
    text = as_markdown(answer.answer, console)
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


def receipt_line(answer: Answer) -> str:
    facts = [
        answer.model.rstrip("/").rpartition("/")[2],
        f"{answer.tokens_reused:,} tokens reused, {answer.tokens_computed:,} computed",
        f"first token after {answer.seconds_to_first_token:.1f} s",
        "cut off at the limit" if answer.stop_reason == "length" else "",
    ]
    return " · ".join(filter(None, facts))


def whole_receipt(answer: Answer) -> dict[str, str]:
    cut = ", cut off at the limit" if answer.stop_reason == "length" else ""
    made = "fetched" if answer.fetched else "built now"
    return {
        "artifact": f"{answer.artifact_id}, {'cache hit' if answer.cache_hit else made}",
        "tokens": f"{answer.tokens_reused:,} reused, {answer.tokens_computed:,} computed, "
        f"{answer.tokens_generated:,} generated{cut}",
        "first token": f"after {answer.seconds_to_first_token:.2f} s, "
        f"{answer.seconds_from_mount:.2f} s of it from the mounted adapter",
        "model": f"{answer.model}, profile {answer.profile}"
        + (f", through {answer.answered_by}" if answer.answered_by else ""),
        "run": answer.run_id or "not recorded",
    }


def draw_place(kernel: inward.Kernel, source: Source) -> Text:
    """As a link that the terminal opens."""
    from rich.style import Style

    address = address_of(source.path)
    place = draw.text(str(evolve(source, path=address or _near(source.path), heading=None)))
    place.stylize(Style(color=draw.ACCENT, link=_link_to(kernel, source, address)))
    return place


def _link_to(kernel: inward.Kernel, source: Source, address: str | None) -> str:
    file = Path(os.path.abspath(source.path)).as_uri()
    whole = quote(address.partition("#")[0], safe=punctuation) if address else file
    pages, lines = source.quote_pages or source.pages, source.quote_lines or source.lines
    if pages and not source.inside:
        return f"{whole}#page={pages[0]}"
    if not lines or address or source.inside:
        return whole
    form = kernel.settings("ask", Settings).link
    return form.replace("{line}", str(lines[0])).replace("{path}", file.removeprefix("file://"))


def draw_source(
    kernel: inward.Kernel, source: Source, question: str, *, number: int = 0, score: float = 0
) -> RenderableType:
    """A place, and below it the quote with the question's words marked."""
    from rich.padding import Padding

    from inward_ask._matching import matched_spans
    from inward_ask._words import terms

    title = draw.text((f"[{number}] " if number else "", "dim"), draw_place(kernel, source))
    for detail in filter(None, (source.heading, score and f"{score:.2f}")):
        title += draw.text((f" · {detail}", "dim"))
    quoted = list(map(draw.text, _lines_of(source)))
    for line in quoted:
        for start, end in matched_spans(terms(question), line.plain):
            line.stylize("bold yellow", start, end)
    above = source.query, source.table_unit, source.table_header
    header = [draw.text((t, "dim")) for t in above if t]
    also_in = ", ".join(map(_near, source.also_in or ()))
    copies = [draw.text((f"Also in {also_in:.300}", "dim"))] if also_in else []
    return draw.stack(
        title, Padding(draw.stack(*header, *quoted, *copies), (0, 0, 0, 2), expand=False)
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
