"""Each number, date, name, flag and command of an answer must stand in its evidence."""

from inward_ask._checks.given import given_text
from inward_ask._checks.numbers import unfounded_dates, unfounded_numbers
from inward_ask._checks.wording import CODE, unfounded_commands, unfounded_flags, unfounded_names
from inward_ask._events import MODEL, Reply, Verdict
from inward_ask._languages import ENGLISH, language_of
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask.retrieval._quoting import spelled_out

_MOST_NAMED = 8


def facts(request: Request, evidence: Evidence, reply: Reply) -> Verdict | None:
    """Names and dates are checked only in English, since other languages spell them otherwise."""
    if reply.responder != MODEL or not evidence.passages:
        return None
    answer, known = reply.text, given_text(request, evidence)
    quoted = "\n".join(
        [
            *map(spelled_out, evidence.passages),
            *(s.quote or "" for s in reply.sources if evidence.document),
        ]
    )
    found = [*unfounded_flags(answer, known), *unfounded_commands(answer, known)]
    found += unfounded_numbers(CODE.sub(" ", answer), request.question, known, quoted)
    if language_of(answer) == ENGLISH == language_of(evidence.passages[0].text):
        found += [*unfounded_dates(answer, known), *unfounded_names(answer, known)]
    if not (words := tuple(dict.fromkeys(found))):
        return None
    named = "; ".join(words[:_MOST_NAMED]) + "; and more" * (len(words) > _MOST_NAMED)
    return Verdict("doubted", f"The evidence does not bear out: {named}.", words=words)
