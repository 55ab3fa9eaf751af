"""Requests to a server that speaks OpenAI's API. No error of theirs holds the key."""

import ipaddress
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

import inward
from inward.internalize import ContextLengthError

_MAX_LINE_BYTES = 1 << 20
_TOO_LONG = re.compile(r"(?i)context[ _](length|size|window)|(prompt|input) is too long")
_EXAMPLE = "Give one such as --param url=http://localhost:11434/v1."
SMALLER = (
    "Give the server's model a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH), or give its "
    "size as --param window=N, so that a long file is asked in parts."
)


class EndpointError(inward.InwardError):
    """The server gave no whole answer. `param` is the field that it refused, if it says."""

    code = "E_ENDPOINT"
    param: str | None = None


class _NoRedirects(request.HTTPRedirectHandler):
    """The key and the text go only where the user said."""

    def redirect_request(self, *_args: object, **_keywords: object) -> None:
        return None


class Client:
    """Raises `UsageError` for an address or a key that cannot be used."""

    def __init__(self, url: str, key_variable: str, timeout: float) -> None:
        try:
            parts = urlsplit(url.strip())
            is_plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_plain = False
        if not is_plain or not url.isascii():
            raise inward.UsageError("The profile endpoint needs a URL.", recovery=_EXAMPLE)
        self.origin = f"{parts.scheme}://{parts.netloc}"
        self.is_local = _is_loopback(parts.hostname or "")
        self._path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._key_variable, self._timeout = key_variable, timeout
        self._key = os.environ.get(key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise inward.UsageError(
                f"{key_variable} has a character that no key has.", recovery="Set it anew."
            )
        proxies = request.ProxyHandler({} if self.is_local else None)
        self._opener = request.build_opener(proxies, _NoRedirects)

    def chat(self, body: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """The chunks of a streamed completion."""
        with self._open(f"{self._path}/chat/completions", body) as response:
            while line := response.readline(_MAX_LINE_BYTES):
                if not line.startswith(b"data:"):
                    continue
                if (data := line.removeprefix(b"data:").strip()) == b"[DONE]":
                    return
                if (chunk := dict(json.loads(data))).get("error"):
                    raise self._refusal(None, data, {})
                yield chunk

    def is_ollama(self) -> bool:
        with suppress(EndpointError), self._open(self._beside("/api/version"), None) as response:
            return list(json.loads(response.read(_MAX_LINE_BYTES))) == ["version"]
        return False

    def check_room_in_ollama(self, model: str, turns: list[dict[str, str]]) -> None:
        """Only Ollama's own API can refuse a prompt. Under OpenAI's it drops text in silence."""
        body = {"model": model, "messages": turns, "stream": False, "options": {"num_predict": 1}}
        with self._open(self._beside("/api/chat"), body | {"truncate": False}) as response:
            response.read(_MAX_LINE_BYTES)

    def broken_off(self, why: str) -> EndpointError:
        return EndpointError(
            f"{self.origin} gave no whole answer: {self._hidden(why)}.",
            recovery="Check that the server runs at that URL, and ask again.",
        )

    def _beside(self, route: str) -> str:
        return self._path.removesuffix("/v1") + route

    @contextmanager
    def _open(self, path: str, body: Mapping[str, Any] | None) -> Iterator[HTTPResponse]:
        headers = {"Content-Type": "application/json", "User-Agent": "inward"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        content = None if body is None else json.dumps(body).encode()
        asked = request.Request(self.origin + path, content, headers)  # noqa: S310 - HTTP only
        try:
            try:
                with self._opener.open(asked, timeout=self._timeout) as response:
                    yield response
            except HTTPError as error:
                with error:
                    said = error.read(_MAX_LINE_BYTES)
                raise self._refusal(error.code, said, error.headers) from None
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, TimeoutError):
                raise EndpointError(
                    f"{self.origin} was silent for {self._timeout:g} seconds.",
                    recovery="Ask again, or allow it more with --param timeout=SECONDS.",
                    code="E_TIMEOUT",
                ) from None
            raise self.broken_off(str(cause) or type(cause).__name__) from None
        except (ValueError, TypeError, AttributeError):
            raise self.broken_off("what it sent is cut off, or not OpenAI's format") from None

    def _refusal(self, status: int | None, body: bytes, headers: Any) -> inward.InwardError:
        detail: Any = body.decode(errors="replace")
        with suppress(ValueError, AttributeError):
            detail = (data := json.loads(body)).get("error", data)
        facts = detail if isinstance(detail, dict) else {"message": detail}
        said = self._hidden(str(facts.get("message", facts)))
        if status != 429 and _TOO_LONG.search(f"{said} {facts.get('code')}"):
            message = f"The prompt is too long for the model at {self.origin}: {said}"
            return ContextLengthError(message, recovery=SMALLER)
        wait = headers.get("Retry-After", "")
        recovery = {
            401: f"Put a valid key in {self._key_variable}.",
            403: f"Check the key in {self._key_variable}.",
            404: "Check --model, and the URL, which mostly ends in /v1.",
            429: f"Ask again in {wait} seconds."
            if wait.isdecimal()
            else "Wait, or check your quota.",
        }.get(status or 0, "See the server's log.")
        if "Location" in headers:
            recovery = (
                f"If you trust it, use the URL that it names: {self._hidden(headers['Location'])}"
            )
        what = "has too many requests (429)" if status == 429 else f"failed ({status or 'midway'})"
        error = EndpointError(f"{self.origin} {what}: {said}", recovery=recovery)
        error.code = "E_RATE_LIMIT" if status == 429 else error.code
        error.param = facts.get("param") if status == 400 else None
        return error

    def _hidden(self, text: str) -> str:
        shown = text.replace(self._key, "[the key]") if self._key else text
        return " ".join(shown.split())[:300]


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
