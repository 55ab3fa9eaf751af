"""The loader for `https://`."""

import codecs
import mimetypes
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from pathlib import PurePosixPath
from string import punctuation
from typing import Any
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

import inward
from inward.documents import DocumentError
from inward_ask._declarations import Download
from inward_ask._fetching.keeping import MAX_FETCHED_BYTES, too_large

_SILENT_SECONDS = 30
_PIECE_BYTES = 1 << 16
_VAGUE_TYPES = "text/plain", "application/octet-stream"
_PASSING = 408, 429
_MISLEADS = "leads away from https, or round in circles"
_AS_BROWSERS_DO = {"utf-8": "utf-8-sig", "iso8859-1": "cp1252", "ascii": "cp1252"}


class _OnlyToHttps(request.HTTPRedirectHandler):
    def redirect_request(self, *details: Any) -> request.Request | None:
        return super().redirect_request(*details) if details[-1].startswith("https:") else None


def load(address: str, version: str | None, _context: inward.Context) -> Download | None:
    headers = {"User-Agent": "inward"} | ({"If-None-Match": version} if version else {})
    try:
        asked = request.Request(_spelled(address), headers=headers)  # noqa: S310 - only https
        response = request.build_opener(_OnlyToHttps).open(asked, timeout=_SILENT_SECONDS)
    except HTTPError as error:
        error.close()
        if error.code == 304:
            return None
        if error.code >= 500 or error.code in _PASSING:
            raise
        why = _MISLEADS if error.code < 400 else f"gives {error.code} {error.reason}"
        raise DocumentError(f"{address} {why}.", recovery="Check the address.") from None
    except (URLError, HTTPException) as error:
        raise ConnectionError(str(getattr(error, "reason", error))) from error
    if (response.length or 0) > MAX_FETCHED_BYTES:
        response.close()
        raise too_large(address)
    return Download(_name_of(response), _content_of(response), version=response.headers["ETag"])


def _spelled(address: str) -> str:
    """As a browser sends what was typed."""
    try:
        parts = urlsplit(address)
        if not parts.hostname or parts.port == 0 or "@" in parts.netloc:
            raise ValueError("it needs a host, and no login, since it is stored")
        host = parts.netloc.encode("idna").decode()
        return quote(parts._replace(netloc=host, fragment="").geturl(), safe=punctuation)
    except ValueError as error:
        raise inward.UsageError(f"That is no address: {error}.", recovery="Correct it.") from None


def _name_of(response: HTTPResponse) -> str:
    """A page such as `/blob/main/notes.md` is HTML, though a CSV file may be sent as Excel's."""
    parts = urlsplit(response.url)
    name = response.headers.get_filename() or unquote(PurePosixPath(parts.path).name)
    name, kind = name or parts.hostname or "", response.headers.get_content_type()
    named = mimetypes.guess_type(name)[0]
    if kind in (*_VAGUE_TYPES, named) or (named and kind not in ("text/html", "application/pdf")):
        return name
    return name + (mimetypes.guess_extension(kind) or "")


def _content_of(response: HTTPResponse) -> Iterator[bytes]:
    """A file has no header to name its charset, so text is kept with a byte order mark."""
    charset, pieces = response.headers.get_content_charset(), _pieces_of(response)
    if not charset or response.headers.get_content_maintype() != "text":
        return pieces
    try:
        decoder = _AS_BROWSERS_DO.get(codecs.lookup(charset).name, charset)
    except LookupError:
        return pieces
    return codecs.iterencode(codecs.iterdecode(pieces, decoder, "replace"), "utf-8-sig")


def _pieces_of(response: HTTPResponse) -> Iterator[bytes]:
    with response:
        try:
            while piece := response.read(_PIECE_BYTES):
                yield piece
        except HTTPException as error:
            raise ConnectionResetError("it broke off") from error
        if response.length:
            raise ConnectionResetError("it broke off")
