"""JSON schemas, as llama.cpp turns them into grammars."""

import re
from collections.abc import Sequence
from typing import Any

from inward.internalize import Tool


def closed(schema: Any) -> Any:
    """An object gets only its listed keys, unless it says otherwise. Builds differ in that."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict) or "allOf" in schema:
        return schema
    is_listed = schema.get("type") == "object" and "properties" in schema
    limit = {"additionalProperties": False} if is_listed else {}
    return limit | {k: closed(v) for k, v in schema.items() if not _looks_around(k, v)}


def _looks_around(key: str, value: object) -> bool:
    """For a pattern that does, the engine would drop the whole grammar."""
    return key == "pattern" and isinstance(value, str) and bool(re.search(r"\(\?<?[=!]", value))


def schema_of_a_call(tools: Sequence[Tool]) -> Any:
    """One of the tools' names, with arguments that fit it."""
    parameters, calls = {}, []
    for number, tool in enumerate(tools):
        place = f"#/$defs/tool{number}"
        parameters[f"tool{number}"] = _moved(tool.parameters, place)
        keys = {"name": {"const": tool.name}, "arguments": {"$ref": place}}
        calls.append({"type": "object", "properties": keys, "required": list(keys)})
    return closed({"$defs": parameters, "anyOf": calls})


def _moved(schema: Any, place: str) -> Any:
    """With its references to its own parts, now that it lies at that place in another."""
    if isinstance(schema, list):
        return [_moved(item, place) for item in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {key: _moved(value, place) for key, value in schema.items()}
    if isinstance(target := schema.get("$ref"), str) and target.startswith("#"):
        moved["$ref"] = place + target[1:]
    return moved
