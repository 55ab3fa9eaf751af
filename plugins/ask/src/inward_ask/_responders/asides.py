"""Messages that are not about the documents, and so must not be declined as absent from them."""

import re

from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request

_LONGEST_COURTESY = 60
_FILLER = r"ok(?:ay)?|great|perfect|cool|nice|good|got it|i see|that helps|that(?:'s| is) all"
_THANKS = r"(?:many )?(?:thanks?|thx|cheers)(?: you)?(?: (?:so|very) much| a lot| again)?"
_COURTESIES = {
    "Hello! Ask me about your documents.": r"(?:hi|hello|hey|good (?:morning|evening))(?: there)?",
    "You're welcome.": rf"(?:(?:{_FILLER}) )*{_THANKS}(?: (?:{_FILLER}|for (?:the|your) help))*",
    "Ask me more whenever you like.": rf"(?:(?:{_FILLER}|bye|goodbye) ?)+",
}
# Open WebUI heads each of its own prompts so. Others ask for "a title for this conversation".
_CHORE = re.compile(
    r"(?is)^\s*#+ Task:"
    r"|\b(?:generate|create|write|give|suggest|provide|summari[sz]e)\b(?=.{0,200}\btitle\b)"
    r".{0,200}\b(?:this|the|our|following|above) (?:conversation|chat)\b"
)
_ENDS = 1000  # characters; a client puts its request before the history or after it


def courtesy(request: Request, _evidence: Evidence) -> str | None:
    if request.force or len(request.question) > _LONGEST_COURTESY:
        return None
    said = " ".join(re.findall(r"[\w']+", request.question.lower()))
    return next((reply for reply, form in _COURTESIES.items() if re.fullmatch(form, said)), None)


def chore(request: Request, evidence: Evidence) -> Evidence | None:
    instructions = (message.content for message in request.messages if message.role == "system")
    texts = request.question[:_ENDS], request.question[-_ENDS:], *(t[:_ENDS] for t in instructions)
    return evidence.set_aside() if evidence.model and any(map(_CHORE.search, texts)) else None
