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
_CHAT = r"(?:this|the|our)(?: following| above)? (?:conversation|chat)\b"
_TITLING = re.compile(rf"(?is)\btitle (?:for|of) {_CHAT}|\bsummari[sz]e {_CHAT}.{{0,60}}\btitle\b")
_ENDS = 1000  # characters; a client puts its request before the history or after it


def courtesy(request: Request, _evidence: Evidence) -> str | None:
    if len(request.question) > _LONGEST_COURTESY:
        return None
    said = " ".join(re.findall(r"[\w']+", request.question.lower()))
    return next((reply for reply, form in _COURTESIES.items() if re.fullmatch(form, said)), None)


def chore(request: Request, evidence: Evidence) -> Evidence | None:
    # A note with a meaning would come back as the title.
    return evidence.set_aside("-") if evidence.model and is_chore(request) else None


def is_chore(request: Request) -> bool:
    asked = request.question
    if asked.lstrip().startswith("### Task:") and "<chat_history>" in asked:  # Open WebUI's
        return True
    instructions = (message.content for message in request.messages if message.role == "system")
    return any(
        map(_TITLING.search, [asked[:_ENDS], asked[-_ENDS:], *(t[:_ENDS] for t in instructions)])
    )
