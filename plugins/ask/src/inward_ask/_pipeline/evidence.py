"""What the first step comes to."""

from attrs import field, frozen

from inward.documents import Document
from inward_ask.collections import Part
from inward_ask.retrieval._quoting import Quote


@frozen
class Evidence:
    """An artifact's id or a document for the model to read; or else the `reply` that it is spared.

    The document of a collection's `part` is in the home. The first of the `quotes` is from that
    part, and the model is told them all. `remark` follows its answer.
    """

    what: str | Document | None = None
    part: Part | None = field(default=None, kw_only=True)
    quotes: tuple[Quote, ...] = field(default=(), kw_only=True)
    found: bool = field(default=True, kw_only=True)
    reply: str = field(default="", kw_only=True)
    remark: str = field(default="", kw_only=True)
    warnings: tuple[str, ...] = field(default=(), kw_only=True)
