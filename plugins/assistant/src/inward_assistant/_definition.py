"""The document that defines an assistant, verified against the contract as it is loaded."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any, Literal, Self

from attrs import field, frozen
from attrs.validators import ge, le, matches_re
from blake3 import blake3

import inward
from inward.storage import NewerFormatError, canonical_json, from_data
from inward_assistant.rules import CONTRACT, MAX_MESSAGE_CHARACTERS

FILENAME = "assistant.toml"
VERSION = 1
MAX_DOCUMENT_CHARACTERS = 64_000


@frozen(kw_only=True)
class _Field:
    name: str
    type: Literal["string", "boolean", "integer", "number"]
    required: bool = False
    description: str = ""


@frozen(kw_only=True)
class _Message:
    name: str
    description: str = ""
    fields: tuple[_Field, ...] = ()


@frozen(kw_only=True)
class Content:
    schema_version: int = VERSION
    workflow_type: str = field(validator=matches_re(r"[A-Za-z0-9][\w-]{0,63}"))
    task_queue: str
    model: str
    profile: str | None = None
    briefing: str
    max_rounds: int = field(validator=[ge(1), le(100_000)])
    max_reply_tokens: int = field(default=256, validator=[ge(1), le(8192)])
    inputs: tuple[_Field, ...] = ()
    signals: tuple[_Message, ...] = ()
    queries: tuple[_Message, ...] = ()


@frozen
class Definition:
    """One version of an assistant. Its hash is of what the text says, not of how it is written."""

    text: str
    content_hash: str
    content: Content

    @classmethod
    def shipped(cls) -> Self:
        return cls.parse((files(__package__) / FILENAME).read_text("utf-8"))

    @classmethod
    def parse(cls, text: str, *, name: str = FILENAME) -> Self:
        """Verify a document, and refuse by name whatever it lacks."""
        try:
            if len(text) > MAX_DOCUMENT_CHARACTERS:
                raise ValueError(f"it has more than {MAX_DOCUMENT_CHARACTERS:,} characters")
            data = tomllib.loads(text)
            if type(version := data.get("schema_version")) is int and version > VERSION:
                raise NewerFormatError(name, version, VERSION)
            content = from_data(data, Content, forbid_unknown=True)
            if breaches := list(_breaches(content)):
                raise ValueError("; ".join(breaches))
        except (ValueError, RecursionError) as error:
            raise inward.InwardError(
                f"{name} defines no assistant: {error}.",
                recovery="Start from what `inward assistant document` prints.",
                code="E_ASSISTANT_DOCUMENT",
            ) from None
        return cls(text, blake3(canonical_json(data)).hexdigest(), content)

    @property
    def input_schema(self) -> dict[str, Any]:
        return _schema(self.content.inputs)

    @property
    def signal_schemas(self) -> dict[str, dict[str, Any]]:
        return {signal.name: _schema(signal.fields) for signal in self.content.signals}

    @property
    def queries(self) -> list[str]:
        return [query.name for query in self.content.queries]

    def check_inputs(self, inputs: object) -> None:
        _validate("The inputs", inputs, self.input_schema)

    def check_signal(self, name: str, fields: object) -> None:
        if name not in self.signal_schemas:
            known = ", ".join(self.signal_schemas)
            raise inward.UsageError(f"There is no signal {name!r:.80}.", recovery=f"Send {known}.")
        _validate(f"The fields of {name}", fields, self.signal_schemas[name])


def _breaches(content: Content) -> Iterator[str]:
    if content.task_queue != content.workflow_type or content.task_queue == "default":
        yield "its task_queue must equal its workflow_type, and must not be default"
    strings = dict.fromkeys((CONTRACT["objective_input"], CONTRACT["repo_path_input"]), "string")
    yield from _lacking("input", content.inputs, strings)
    signals = {signal.name: signal for signal in content.signals}
    if signal := signals.get(CONTRACT["continue_signal"]):
        wanted = {CONTRACT["message_field"]: "string", CONTRACT["end_field"]: "boolean"}
        yield from _lacking("signal field", signal.fields, wanted)
    else:
        yield f"it lacks the signal {CONTRACT['continue_signal']}"
    if CONTRACT["status_query"] not in (query.name for query in content.queries):
        yield f"it lacks the query {CONTRACT['status_query']}"


def _lacking(what: str, fields: Sequence[_Field], wanted: Mapping[str, str]) -> Iterator[str]:
    for name, kind in wanted.items():
        if not (types := [found.type for found in fields if found.name == name]):
            yield f"it lacks the {what} {name}"
        elif types != [kind]:
            yield f"its {what} {name} must be one {kind}"


def _schema(fields: Sequence[_Field]) -> dict[str, Any]:
    limit = {"string": {"maxLength": MAX_MESSAGE_CHARACTERS}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {
            f.name: {"type": f.type, "description": f.description, **limit.get(f.type, {})}
            for f in fields
        },
        "required": [f.name for f in fields if f.required],
        "additionalProperties": False,
    }


def _validate(what: str, value: object, schema: Mapping[str, Any]) -> None:
    from jsonschema import Draft202012Validator

    problems = [
        ": ".join([*map(str, error.path), error.message[-120:]])
        for error in Draft202012Validator(schema).iter_errors(value)
    ]
    try:
        canonical_json(value)
    except (TypeError, ValueError):
        problems.append("they are not valid text")
    if problems:
        raise inward.UsageError(
            f"{what} do not fit the schema: {'; '.join(problems[:5])}.",
            recovery="See `inward assistant describe`, or for a deployed version `document HASH`.",
        )
