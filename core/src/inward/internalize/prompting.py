"""Where release 0.1.0 had these names. New code imports them from `inward.prompting`."""

from inward.prompting import (
    answer_limit,
    check_room,
    continues,
    document_tokens,
    frame,
    shared_length,
)

__all__ = ["answer_limit", "check_room", "continues", "document_tokens", "frame", "shared_length"]
