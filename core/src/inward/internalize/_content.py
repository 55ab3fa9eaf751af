"""The content key: what an adapter is made of, whichever machine and folder it is made in."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from blake3 import blake3

from inward._declarations import Profile
from inward._values import Model
from inward.documents import Document, DocumentError
from inward.internalize._profiles import program_of
from inward.storage import canonical_json


def text_hash(document: Document) -> str:
    return blake3(document.text.encode(errors="surrogatepass")).hexdigest()


def content_of(profile: Profile, document: Document) -> str:
    """The hash of the text; or of the file, if the profile takes that or there is no text."""
    with suppress(DocumentError):
        if not profile.takes_file:
            return text_hash(document)
    return f"file {document.hash} {document.encoding}"


def key_of(profile: Profile, content: str, model: Model, params: Mapping[str, Any]) -> str:
    """Its first half says what was read by whom, and its second half exactly how."""
    what = [content, model.id or model.name, profile.recorded_as or profile.name]
    how = [profile.version, profile.adapter_format, program_of(profile).hash, params, sys.byteorder]
    return "".join(blake3(canonical_json(facts)).hexdigest(16) for facts in (what, what + how))
