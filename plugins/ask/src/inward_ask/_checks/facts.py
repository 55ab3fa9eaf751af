"""Each number, date, name, flag and command of an answer must stand in its evidence."""

import json
import re
from collections.abc import Iterator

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
    """Other languages spell names and months otherwise, so there only a date's year is checked."""
    if reply.responder != MODEL or not evidence.passages:
        return None
    answer, known = reply.text, given_text(request, evidence)
    if request.wants_json:
        try:
            answer = "\n".join(_values_in(json.loads(answer)))
        except (ValueError, RecursionError):
            return Verdict(
                "doubted", "It is no JSON: it was cut off, or the engine ignored the schema."
            )
    quoted = "\n".join(
        [
            *map(spelled_out, evidence.passages),
            *(s.quote or "" for s in reply.sources if evidence.document),
        ]
    )
    found = [*unfounded_flags(answer, known), *unfounded_commands(answer, known)]
    prose = CODE.sub(
        lambda code: code[2] if re.fullmatch(r"v?[\d.,]+", code[2] or "") else " ", answer
    )
    found += unfounded_numbers(prose, request.question, known, quoted)
    if language_of(answer) == ENGLISH == language_of(evidence.passages[0].text):
        found += [*unfounded_dates(answer, known), *unfounded_names(answer, known)]
    else:
        numbers = set(re.findall(r"\d+", known))
        found += (
            d for d in unfounded_dates(answer, known) if not numbers >= set(re.findall(r"\d{4}", d))
        )
    results = " ".join(message.content for message in request.messages if message.role == "tool")
    bare = re.findall(r"\d+(?:[.,]\d+)*", results)  # a tool seldom names its unit
    if not (words := tuple(word for word in dict.fromkeys(found) if word not in bare)):
        return None
    named = "; ".join(words[:_MOST_NAMED]) + ("; and more" if len(words) > _MOST_NAMED else "")
    return Verdict("doubted", f"The evidence does not bear out: {named}.", words=words)


def _values_in(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values_in(item)
    elif not isinstance(data, bool | None):
        yield f"it is {data}"  # so that a name does not open its sentence
