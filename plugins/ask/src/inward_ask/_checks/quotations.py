"""What an answer puts in quotation marks must stand in its evidence."""

import re
import unicodedata

from inward_ask._checks.given import given_text
from inward_ask._events import MODEL, Reply, Verdict
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request

_QUOTATION = re.compile(
    r'"([^"\n]+)"|\u201c([^\u201d]+)\u201d|\u201e([^\u201c]+)\u201c'
    r"|\u00ab([^\u00bb]+)\u00bb|\u300c([^\u300d]+)\u300d"
)
_CODE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`", re.DOTALL)
_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_OMISSION = re.compile(r"\.\.\.|\u2026|\[[^]]*\]")


def quotations(request: Request, evidence: Evidence, reply: Reply) -> Verdict | None:
    """Letter case, spacing, punctuation and marked omissions do not count."""
    found = [m[m.lastindex or 0] for m in _QUOTATION.finditer(_CODE.sub("", reply.text))]
    if reply.responder != MODEL or request.wants_json or not (found and evidence.passages):
        return None
    earlier = (message.content for message in request.messages)
    known = " ".join(map(_bare, [given_text(request, evidence), *earlier]))
    invented = [
        quotation
        for quotation in dict.fromkeys(found)
        if any(_bare(piece) not in known for piece in _OMISSION.split(quotation))
    ]
    reason = f"The model quotes words that the text does not have: {'; '.join(invented)}"
    return Verdict("doubted", reason, words=tuple(invented)) if invented else None


def _bare(text: str) -> str:
    """A number keeps its point and its edges, so that 25 is neither 2.5 nor 125."""
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKC", text).casefold())
    return "".join(f"#{piece}#" if piece[0].isdigit() else piece for piece in _PIECE.findall(plain))
