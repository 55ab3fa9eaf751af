"""All that a model was given, as one text."""

from attrs import evolve

from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask.retrieval._quoting import spelled_out


def given_text(request: Request, evidence: Evidence) -> str:
    """Without the model's own earlier answers, which prove nothing."""
    texts = [message.content for message in request.messages if message.role != "assistant"]
    texts += (f"{tool.name} {tool.description}" for tool in request.options.tools or ())
    for number, passage in enumerate(evidence.passages):
        texts += evidence.name_of(passage), passage.heading or "", spelled_out(passage)
        if evidence.brief:  # it cites them
            texts.append(str(evolve(passage.source, path="")))
        elif number < (evidence.model.whole_passages if evidence.model else 1):
            texts.append(passage.text)
    if evidence.brief:
        texts.append(evidence.brief.text)
    if evidence.footnote:
        texts.append(evidence.footnote(evidence.passages))
    return "\n\n".join(texts)
