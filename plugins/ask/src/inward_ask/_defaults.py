"""The `[ask]` table, and changing its default model."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import field, frozen
from attrs.validators import ge

import inward
from inward.storage import explaining_os_errors, locked, write_file


@frozen
class Settings:
    """Defaults for `--model` and `--profile`. `params` go with that model.

    `further_bytes` bounds the passages that an answer draws on besides the best part.
    """

    model: str | None = None
    profile: str | None = None
    params: dict[str, Any] = field(factory=dict)
    further_bytes: int = field(default=1000, validator=ge(0))


@explaining_os_errors("change config.toml")
def save_settings(kernel: inward.Kernel, changes: Mapping[str, object]) -> None:
    """Set keys of the table, and drop those that are empty. All else in the file stays as it is."""
    import tomlkit

    path, text = Path(kernel.home / "config.toml").resolve(), ""  # it may be linked to dotfiles
    with locked(kernel.home / "config.lock"):
        with suppress(FileNotFoundError):
            text = path.read_bytes().decode("utf-8-sig")
        config = tomlkit.parse(text)
        table = config.setdefault("ask", {})
        for key, value in changes.items():
            if value:
                table[key] = value
            else:
                table.pop(key, None)
        write_file(path, tomlkit.dumps(config).encode())
