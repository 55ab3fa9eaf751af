"""Every error in OpenAI's shape."""

from typing import Any

from starlette.exceptions import HTTPException

import inward
from inward import internalize
from inward.storage import UnsafePathError

_NO_SUCH_MODEL = (
    internalize.NotAttachedError,
    internalize.UnknownArtifactError,
    internalize.ArtifactExpiredError,
    UnsafePathError,
)
_BY_CLASS: tuple[tuple[Any, int, str | None], ...] = (
    (internalize.ContextLengthError, 400, "context_length_exceeded"),
    (inward.UsageError, 400, None),
    (_NO_SUCH_MODEL, 404, "model_not_found"),
    (internalize.NotPermittedError, 403, None),
    ((internalize.MismatchError, internalize.InconsistentManifestError), 422, None),
    (internalize.ModelError, 503, None),
)
_BY_CODE = {
    "E_UNAUTHORIZED": (401, "invalid_api_key"),
    "E_FOREIGN_ORIGIN": (403, None),
    "E_BODY_TOO_LARGE": (413, "request_too_large"),
    "E_BUSY": (429, "rate_limit_exceeded"),
    "E_SOURCE_UNAVAILABLE": (503, None),
    "E_UNKNOWN_SESSION": (404, None),
    "E_SESSION_SETTLED": (409, None),
    "E_NOT_ROUTED": (503, None),
    "E_ENGINE": (503, None),
    "E_STOPPING": (503, None),
    "E_NO_RUNTIME": (422, None),
    "E_COLLECTION": (422, None),
    "E_TOO_LARGE": (422, None),
}


def as_inward_error(error: Exception) -> inward.InwardError:
    if isinstance(error, inward.InwardError):
        return error
    return inward.InwardError(
        f"The request failed unexpectedly: {type(error).__name__}: {error}",
        recovery="Report that to whoever runs the server.",
        code="E_INTERNAL",
    )


def describe(error: Exception) -> tuple[int, dict[str, Any]]:
    """The status and the body. `code` is OpenAI's where it has one, and otherwise inward's."""
    code: str | None
    if isinstance(error, HTTPException):
        status, code, message = error.status_code, None, f"{error.detail}."
    else:
        known = as_inward_error(error)
        by_class = ((s, c) for kinds, s, c in _BY_CLASS if isinstance(known, kinds))
        status, code = _BY_CODE.get(known.code) or next(by_class, (500, None))
        code, message = code or known.code, f"{known.message} {known.recovery}"
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}
