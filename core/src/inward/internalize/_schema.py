"""JSON Schemas (2020-12), generated from the record types."""

from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from inward._values import OMIT, OMIT_IF_EMPTY
from inward.internalize import _records as records
from inward.internalize._cleanup import GcResult, RemoveResult
from inward.internalize._replay import ReplayResult
from inward.internalize._survey import ArtifactSummary, ValidateResult

_SHAPES = {
    "InternalizationManifest": records.Manifest,
    "InternalizationCreateResult": records.CreateResult,
    "InternalizationAttachResult": records.AttachResult,
    "InternalizationDetachResult": records.DetachResult,
    "InternalizationInspectResult": records.InspectResult,
    "InternalizationListResult": list[ArtifactSummary],
    "InternalizationValidateResult": ValidateResult,
    "InternalizationReplayResult": ReplayResult,
    "InternalizationRemoveResult": RemoveResult,
    "InternalizationGcResult": GcResult,
    "InternalizationHistoryResult": list[records.Event],
    "InternalizationLease": records.LeaseRecord,
}
_SIMPLE: dict[object, dict[str, str]] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    NoneType: {"type": "null"},
    datetime: {"type": "string", "format": "date-time"},
    Any: {},
}


def schemas() -> dict[str, dict[str, Any]]:
    """The schema of each record and result, by its name."""
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {
        name: {
            "$schema": dialect,
            "$id": f"urn:inward:schema:{name}:{records.SCHEMA_VERSION}",
            "title": name,
            **_of(shape),
        }
        for name, shape in _SHAPES.items()
    }


def _of(shape: Any) -> dict[str, Any]:
    origin, arguments = get_origin(shape), get_args(shape)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [_of(argument) for argument in arguments]}
    if origin in (list, tuple):
        return {"type": "array", "items": _of(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _of(arguments[1])}
    if not attrs.has(shape):
        return dict(_SIMPLE[shape])
    fields = [field for field in attrs.fields(shape) if field.metadata != OMIT]
    return {
        "type": "object",
        "properties": {f.name: _of(f.type) | f.metadata.get("schema", {}) for f in fields},
        "required": [field.name for field in fields if field.metadata != OMIT_IF_EMPTY],
    }
