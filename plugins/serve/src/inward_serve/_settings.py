"""What an operator may set."""

from attrs import field, frozen
from attrs.validators import ge, gt, le

import inward

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@frozen(kw_only=True)
class Settings:
    """The `[serve]` table, and the flags of the same names. A `port` of 0 takes a free one."""

    host: str = "127.0.0.1"
    port: int = field(default=8741, validator=[ge(0), le(65_535)])
    session: str = "serve"
    auth: bool = True
    max_adapter_bytes: int = field(default=2 << 30, validator=ge(0))
    max_models: int = field(default=2, validator=gt(0))
    idle_seconds: float = field(default=600.0, validator=gt(0))
    max_queue: int = field(default=64, validator=ge(0))


def health(context: inward.Context) -> inward.Health | None:
    """A wrong table raises. One that opens the server to anyone is worth a warning."""
    settings = context.kernel.settings("serve", Settings)
    if settings.auth or settings.host in LOOPBACK_NAMES:
        return None
    detail = f"It would answer anyone who can reach {settings.host}."
    return inward.Health("warning", detail, recovery="Remove `auth = false` from [serve].")
