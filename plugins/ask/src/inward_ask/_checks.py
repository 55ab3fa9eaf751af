"""The built-in checks."""

import re
import unicodedata

from inward_ask._events import MODEL, Reply, Verdict
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask.retrieval._quoting import spelled_out

_QUOTATION = re.compile(
    r'"([^"\n]+)"|\u201c([^\u201d]+)\u201d|\u201e([^\u201c]+)\u201c'
    r"|\u00ab([^\u00bb]+)\u00bb|\u300c([^\u300d]+)\u300d"
)
_CODE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`", re.DOTALL)
_OMISSION = re.compile(r"\.\.\.|\u2026|\[[^]]*\]")


def quotations(request: Request, evidence: Evidence, reply: Reply) -> Verdict | None:
    """Letter case, spacing, punctuation and marked omissions do not count."""
    found = [m[m.lastindex or 0] for m in _QUOTATION.finditer(_CODE.sub("", reply.text))]
    if reply.responder != MODEL or not (found and evidence.passages):
        return None
    given = [evidence.passages[0].text, *(message.content for message in request.messages)]
    given += (f"{evidence.name_of(p)} {p.heading} {spelled_out(p)}" for p in evidence.passages)
    known = " ".join(map(_bare, given))
    invented = [
        quotation
        for quotation in dict.fromkeys(found)
        if any(_bare(piece) not in known for piece in _OMISSION.split(quotation))
    ]
    reason = f"The model quotes words that the text does not have: {'; '.join(invented)}"
    return Verdict("doubted", reason) if invented else None


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())
