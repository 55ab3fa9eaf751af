"""What an operator may set."""

import re
from collections.abc import Iterable

from attrs import field, frozen
from attrs.validators import ge, gt, le

import inward

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9._:\[\]-]+")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


def _as_origins(given: Iterable[str]) -> list[str]:
    """As a browser spells them: in lower case, without a last slash or the scheme's own port."""
    origins = [_DEFAULT_PORT.sub(r"\1\2", text.strip().lower().rstrip("/")) for text in given]
    for origin in origins:
        if not _ORIGIN.fullmatch(origin):
            raise ValueError(
                f"{origin!r:.80} is no origin, which is a scheme and a host as in "
                "http://localhost:3000, or * for all"
            )
    return origins


@frozen(kw_only=True)
class Settings:
    """The `[serve]` table, and the flags of the same names. A `port` of 0 takes a free one."""

    host: str = "127.0.0.1"
    port: int = field(default=8741, validator=[ge(0), le(65_535)])
    session: str = "serve"
    auth: bool = True
    cite: bool = False
    max_adapter_bytes: int = field(default=2 << 30, validator=ge(0))
    max_models: int = field(default=2, validator=gt(0))
    idle_seconds: float = field(default=600.0, validator=gt(0))
    max_queue: int = field(default=64, validator=ge(0))
    allow_origins: list[str] = field(factory=list, converter=_as_origins)

    def __attrs_post_init__(self) -> None:
        if self.allow_origins and not self.auth:
            raise ValueError("Web pages need the token, so no origin can be allowed without auth")


def health(context: inward.Context) -> inward.Health | None:
    """A wrong table raises. One that opens the server to anyone is worth a warning."""
    settings = context.kernel.settings("serve", Settings)
    if settings.auth or settings.host in LOOPBACK_NAMES:
        return None
    detail = f"It would answer anyone who can reach {settings.host}."
    return inward.Health("warning", detail, recovery="Remove `auth = false` from [serve].")
