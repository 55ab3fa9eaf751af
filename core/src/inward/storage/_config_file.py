"""Changes `config.toml`, and leaves its comments and its order as they are."""

from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from inward._config import CONFIG
from inward.storage._files import explaining_os_errors, locked, write_file


@contextmanager
def editing_config(home: Path, table: str) -> Iterator[MutableMapping[str, Any]]:
    """One table of the home's config, which is written back when the block ends without an error.

    Nobody else edits the file in between. Raises `InwardError` if it cannot be written.
    """
    import tomlkit

    path, text = (home / CONFIG).resolve(), ""  # it may be linked to dotfiles
    with explaining_os_errors(f"change {CONFIG}"), locked(home / "config.lock"):
        with suppress(FileNotFoundError):
            text = path.read_bytes().decode("utf-8-sig")
        config = tomlkit.parse(text)
        yield config.setdefault(table, {})
        write_file(path, tomlkit.dumps(config).encode())
