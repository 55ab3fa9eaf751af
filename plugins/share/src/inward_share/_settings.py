"""The `[share]` table."""

from typing import Any

from attrs import field, frozen
from attrs.validators import gt, le


@frozen(kw_only=True)
class Settings:
    """`push` pushes after each build. `options` and `client_options` are obstore's."""

    url: str | None = None
    push: bool = False
    timeout_seconds: float = field(default=10.0, validator=[gt(0), le(3600)])
    options: dict[str, Any] = field(factory=dict)
    client_options: dict[str, Any] = field(factory=dict)
