"""The home, and the `config.toml` in it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from attrs import field, fields_dict, frozen
from attrs.validators import gt, le

from inward._errors import InwardError
from inward._support.nesting import check_nesting

T = TypeVar("T")

CONFIG = "config.toml"


@frozen
class PluginSettings:
    """The `[plugins]` table. `prefer` maps a kind, then a name, to a distribution."""

    disable: list[str] = field(factory=list)
    deadline_seconds: float = field(default=3.0, validator=[gt(0), le(3600)])
    load_seconds: float = field(default=5.0, validator=[gt(0), le(3600)])
    prefer: dict[str, dict[str, str]] = field(factory=dict)


def find_home(given: str | os.PathLike[str] | None) -> Path:
    """The given home, else `INWARD_HOME`, else the user's data folder. Nothing is created."""
    if not (chosen := given or os.environ.get("INWARD_HOME")):
        from platformdirs import user_data_path

        chosen = user_data_path("inward", appauthor=False)
    home = Path(os.path.abspath(os.path.expanduser(chosen)))
    return home.parent if home.parts[-2:] == (".decapod", "data") else home


def read_config(home: Path) -> dict[str, Any]:
    """The home's configuration, which is empty without a file."""
    try:
        data = (home / CONFIG).read_bytes()
        import tomllib

        config = tomllib.loads(data.decode("utf-8-sig"))
        check_nesting(config)
    except FileNotFoundError:
        return {}
    except NotADirectoryError:
        raise InwardError(
            f"The home {home} is not a folder.",
            recovery="Name a folder with --home or INWARD_HOME.",
            code="E_CONFIG",
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        reason = "it is nested too deep" if isinstance(error, RecursionError) else error
        raise InwardError(
            f"Cannot read {home / CONFIG}: {reason}",
            recovery="Correct the file, which must be TOML saved as UTF-8, or remove it.",
            code="E_CONFIG",
        ) from None
    return config


def read_table(home: Path, config: Mapping[str, Any], table: str, shape: type[T]) -> T:
    """One table as an attrs record, with its defaults where the table is silent."""
    if table not in config:
        return shape()
    from inward.storage import from_data

    try:
        return from_data(config[table], shape, forbid_unknown=True)
    except ValueError as error:
        keys = fields_dict(cast("Any", shape))
        raise InwardError(
            f"The table [{table}] in {home / CONFIG} is wrong: {error}",
            recovery="Correct that setting, or remove it to get the default. The table takes "
            f"{', '.join(keys)}.",
            code="E_CONFIG",
        ) from None
