"""What the checks' verdicts come to: how far an answer can be trusted."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from inward_ask._events import MODEL, Ending, Reply, Support, Verdict
from inward_ask._passages import Source
from inward_ask._pipeline.absence import says_it_is_absent

_ALONE = "No second reader has confirmed it."
_STRONGER = " The model `good` errs less: --model good."
_FORCED = "Nothing seems to answer that, so the model may have made it up."


def supported(
    ending: Ending, reply: Reply, verdicts: Sequence[Verdict], *, is_weak: bool
) -> Ending:
    """A doubt outweighs any confirmation."""
    ending = evolve(ending, sources=tuple(reply.sources), found=reply.found)

    def reasons(outcome: str) -> str:
        return " ".join(verdict.reason for verdict in verdicts if verdict.outcome == outcome)

    def said(ending: Ending, support: Support, reason: str) -> Ending:
        return evolve(ending, support=support, support_reason=reason)

    outcomes = {verdict.outcome for verdict in verdicts}
    readers = [(verdict.outcome, verdict.own) for verdict in verdicts if verdict.own]
    if "doubted" in outcomes:
        if own := next((own for outcome, own in readers if outcome != "confirmed"), None):
            sources = _led_by(own.sources, reply.sources)
            ending = evolve(ending, stand_in=own.text, withdrawn=reply.text, sources=sources)
            return said(
                ending, "unchecked", f"It is the second reader's alone. {reasons('doubted')}"
            )
        return said(ending, "doubtful", reasons("doubted") + _STRONGER * is_weak)
    if "confirmed" in outcomes and reply.found:
        best = [s for outcome, own in readers if outcome == "confirmed" for s in own.sources]
        ending = evolve(ending, sources=_led_by(best, reply.sources))
        return said(ending, "confirmed", reasons("confirmed"))
    if reply.responder != MODEL and not reply.basis:
        return ending
    if not reply.found and not says_it_is_absent(reply.text):
        return said(ending, "doubtful", _FORCED)
    return said(ending, "unchecked", reply.basis or reasons("unchecked") or _ALONE)


def _led_by(best: Iterable[Source], others: Iterable[Source]) -> tuple[Source, ...]:
    """Of two quotes from one part, the better stays."""
    first = list(best)
    taken = {_part_of(source) for source in first if source.lines or source.pages}
    quotes = {source.quote for source in first}
    return (*first, *(s for s in others if _part_of(s) not in taken and s.quote not in quotes))


def _part_of(source: Source) -> object:
    return source.path, source.inside, source.lines, source.pages
