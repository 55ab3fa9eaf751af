"""attrs records to JSON and back, through one cattrs converter."""

from __future__ import annotations

import json
import re
import stat
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

import attrs

from inward._errors import InwardError
from inward._support.text import printable_json, timestamp
from inward._values import OMIT, OMIT_IF_EMPTY
from inward.storage._files import refuse_link, write_file

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")

MAX_RECORD_BYTES = 16 << 20
_SEQUENCES: tuple[object, ...] = (list, tuple)


class DamagedRecordError(InwardError):
    """A stored record cannot be read."""

    code = "E_DAMAGED_RECORD"


class NewerFormatError(InwardError):
    """A record was written by a later release. It is left untouched."""

    code = "E_NEWER_FORMAT"

    def __init__(self, path: Path | str, found: object, known: object) -> None:
        super().__init__(
            f"{path} has format version {found}, and this inward knows only up to {known}.",
            recovery="Upgrade inward. The file was left as it is.",
        )


def to_data(record: object) -> Any:
    """A record, or a collection of records, as plain JSON values."""
    return _converter(forbid_unknown=False).unstructure(record)


def from_data(data: object, shape: type[T], *, forbid_unknown: bool = False) -> T:
    """A record from JSON values. Nothing is coerced; a `ValueError` names each wrong place."""
    from cattrs import transform_error

    try:
        return _converter(forbid_unknown=forbid_unknown).structure(data, shape)
    except Exception as error:  # noqa: BLE001 - cattrs passes on whatever a hook raised
        places = transform_error(error, path="", format_exception=_explain)
        text = "; ".join(place.replace(" @ .", " at ").removesuffix(" @ ") for place in places)
        raise ValueError(text) from None


def to_json(record: object) -> str:
    """A record as indented JSON that is safe to print."""
    return printable_json(json.dumps(to_data(record), indent=2, ensure_ascii=False))


def canonical_json(record: object) -> bytes:
    """The one spelling that ids are hashed from: compact UTF-8, keys sorted at every depth.

    Raises `ValueError` or `TypeError` for what JSON cannot hold.
    """
    return json.dumps(
        to_data(record), sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    ).encode()


def write_record(path: Path, record: object) -> None:
    """Store a record as JSON, whole or not at all.

    Its folder is made if need be. Raises `OSError`.
    """
    write_file(path, f"{to_json(record)}\n".encode())


def read_record(path: Path, shape: type[T], *, recovery: str) -> T:
    """What `write_record` stored. `recovery` says what to do if it is damaged.

    Raises `DamagedRecordError`, `NewerFormatError`, or `OSError` if there is no such file.
    """
    return parse_record(
        read_small_file(path, recovery=recovery), shape, path=path, recovery=recovery
    )


def read_small_file(path: Path, *, recovery: str) -> bytes:
    """The content of a record's file. A pipe in its place would block, so that is checked.

    Raises `DamagedRecordError`, `UnsafePathError` for a link, or `OSError`.
    """
    found = refuse_link(path).stat()
    if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_RECORD_BYTES:
        raise DamagedRecordError(
            f"{path} is damaged: it is not a regular file of at most {MAX_RECORD_BYTES:,} bytes.",
            recovery=recovery,
        )
    return path.read_bytes()


def parse_record(content: bytes, shape: type[T], *, path: Path, recovery: str) -> T:
    """A stored record. Its `schema_version` may not be newer than that field's default.

    Raises `NewerFormatError` or `DamagedRecordError`, which name `path`.
    """
    try:
        data = json.loads(content, parse_constant=_refuse_constant)
        version = getattr(attrs.fields(shape), "schema_version", None)  # type: ignore[arg-type]
        if version and isinstance(data, dict):
            if "schema_version" not in data:
                raise ValueError("required field missing at schema_version")
            if _numbers(data["schema_version"]) > _numbers(version.default):
                raise NewerFormatError(path, data["schema_version"], version.default)
        return from_data(data, shape)
    except (ValueError, RecursionError) as error:
        raise DamagedRecordError(f"{path} is damaged: {error}", recovery=recovery) from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _numbers(version: object) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", str(version))]


def _fields_marked(cls: type, mark: Mapping[str, str]) -> set[str]:
    return {field.name for field in attrs.fields(cls) if mark.items() <= field.metadata.items()}


def _explain(error: BaseException, expected: type | None) -> str:
    from cattrs.v import format_exception

    if get_origin(expected) is Literal and not isinstance(error, KeyError):
        return f"expected one of {', '.join(map(str, get_args(expected)))}"
    return str(error.args[0]) if type(error) is ValueError else format_exception(error, expected)


def _exactly(value: object, expected: type[T]) -> T:
    if expected is float and type(value) is int:
        value = float(value)
    if type(value) is not expected:
        raise ValueError(f"expected {expected.__name__}, found {value!r:.40}")
    return value


def _time(value: object, _: type) -> datetime:
    time = datetime.fromisoformat(_exactly(value, str))
    if time.tzinfo is None:
        raise ValueError(f"the time {value} has no zone")
    return time.astimezone(UTC)


@cache
def _converter(*, forbid_unknown: bool) -> Converter:
    # Imported here because `inward status` prints no record, and cattrs is a fifth of its start.
    from cattrs import Converter, override
    from cattrs.cols import homogenous_tuple_structure_factory, list_structure_factory
    from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

    converter = Converter(unstruct_collection_overrides={tuple: list, Mapping: dict})

    def omissions(cls: type) -> dict[str, Any]:
        return {name: override(omit=True) for name in _fields_marked(cls, OMIT)}

    def without_empty(cls: type) -> Callable[[object], dict[str, Any]]:
        """cattrs's `omit_if_default` cannot be given for a field that is named `attrs`."""
        unstructure: Any = make_dict_unstructure_fn(cls, converter, **omissions(cls))
        optional = _fields_marked(cls, OMIT_IF_EMPTY)
        return lambda record: {
            k: v for k, v in unstructure(record).items() if k not in optional or v not in (None, {})
        }

    def from_list_only(shape: Any) -> Callable[[object, Any], Any]:
        """cattrs would take the string "ab" for the list ["a", "b"]."""
        is_list = get_origin(shape) is list
        factory = list_structure_factory if is_list else homogenous_tuple_structure_factory
        structure = factory(shape, converter)
        return lambda value, _: structure(_exactly(value, list), shape)

    def from_object_only(cls: type) -> Callable[[object, Any], Any]:
        structure: Any = make_dict_structure_fn(
            cls, converter, _cattrs_forbid_extra_keys=forbid_unknown, **omissions(cls)
        )

        def checked(value: object, _: Any) -> Any:
            if not isinstance(value, dict):
                raise ValueError(f"expected an object, found {type(value).__name__}")
            return structure(value, cls)

        return checked

    for scalar in (str, int, float, bool):
        converter.register_structure_hook(scalar, _exactly)
    converter.register_structure_hook(datetime, _time)
    converter.register_unstructure_hook(datetime, timestamp)
    converter.register_structure_hook_factory(
        lambda shape: get_origin(shape) in _SEQUENCES, from_list_only
    )
    converter.register_structure_hook_factory(attrs.has, from_object_only)
    converter.register_unstructure_hook_factory(attrs.has, without_empty)
    return converter
