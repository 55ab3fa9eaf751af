"""The `[ask]` table, and changing its default model."""

from collections.abc import Mapping
from typing import Any, Literal

from attrs import field, frozen
from attrs.validators import ge

import inward
from inward.storage import editing_config


@frozen
class Settings:
    """Defaults for `--model` and `--profile`. `params` go with that model.

    `further_bytes` bounds the passages that an answer draws on besides the best part. `resident`
    says when `ask` and `search` start a server in the background. `key_variable` names the
    variable with the key for the profile `endpoint`. `link` is the address that a source with a
    line leads to, with `{path}` and `{line}` in it.
    """

    model: str | None = None
    profile: str | None = None
    params: dict[str, Any] = field(factory=dict)
    further_bytes: int = field(default=1000, validator=ge(0))
    resident: Literal["terminal", "always", "never"] = "terminal"
    key_variable: str = "OPENAI_API_KEY"
    link: str = "file://{path}#{line}"


def save_settings(kernel: inward.Kernel, changes: Mapping[str, object]) -> None:
    """Set keys of the table, and drop those that are empty."""
    with editing_config(kernel.home, "ask") as table:
        for key, value in changes.items():
            if value:
                table[key] = value
            else:
                table.pop(key, None)
