"""The frozen, named records that hooks yield."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from attrs import astuple, field, frozen
from attrs.converters import optional
from attrs.validators import deep_iterable, ge, in_, instance_of, le, matches_re

from inward._parameters import DeclaredParams, as_params
from inward._support.references import resolve

if TYPE_CHECKING:
    from argparse import ArgumentParser
    from contextlib import AbstractContextManager
    from pathlib import Path

    from inward._values import (
        Absent,
        Advice,
        Capability,
        Context,
        Event,
        Health,
        Model,
        Program,
        Progress,
    )
    from inward.cli import Invocation
    from inward.documents import DocumentText
    from inward.internalize import Artifact, BuildRequest, Fetched, Runtime
    from inward.runs import Run
    from inward.status import Situation

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


@frozen
class Deferred:
    """A `"module:attribute"` callable, imported when it is first called."""

    reference: str

    def __call__(self, *args: object, **keywords: object) -> Any:
        return resolve(self.reference)(*args, **keywords)


def deferred(value: Callable[..., Any] | str) -> Callable[..., Any]:
    """The converter for a declaration's function, which may be a `"module:attribute"` string.

    Raises `TypeError` for anything else.
    """
    if callable(value):
        return value
    if isinstance(value, str) and re.fullmatch(r"[\w.]+:[\w.]+", value):
        return Deferred(value)
    raise TypeError(f'{value!r} is neither callable nor a "module:attribute" string')


def _lower_words(value: Iterable[str]) -> tuple[str, ...]:
    return tuple(word.lower() for word in ([value] if isinstance(value, str) else value))


@frozen
class Declaration:
    """A named contribution. Those of one kind sort by `(order, name)`.

    A plugin with a hook of its own subclasses this and sets `kind`.
    """

    kind: ClassVar[str]
    name_pattern: ClassVar[re.Pattern[str]] = NAME

    name: str = field()
    order: int = field(default=1000, validator=instance_of(int), kw_only=True)
    description: str = field(default="", validator=instance_of(str), kw_only=True)

    @name.validator
    def _check_name(self, _attribute: object, name: object) -> None:
        if not isinstance(name, str) or not self.name_pattern.fullmatch(name):
            raise ValueError(f"{name!r} is no {self.kind} name: use letters, digits and _ . -")

    def import_functions(self) -> None:
        """Import each `"module:attribute"` function now, so that a wrong one raises."""
        for value in astuple(self, recurse=False):
            if isinstance(value, Deferred):
                resolve(value.reference)

    def try_out(self, context: Context) -> str | None:
        """For `inward plugins check`: use the declaration once, and say what came of it.

        A plugin's own kind overrides this, and raises if the declaration breaks its contract. The
        context's home is a scratch folder. `None` says that the kind has no such trial.
        """
        del context
        return None


def _check_labels(sensor: object, attribute: Any, label: Any) -> None:
    for name in label if label and isinstance(label, tuple) else [label]:
        matches_re(r"[a-z][a-z0-9_]*")(sensor, attribute, name)


@frozen
class Sensor(Declaration):
    """One key of the conditions. It gives a JSON value, or `None` or `Absent`.

    A run records `read` at its start. With `keep` it samples `read` all along, and records the
    extreme or a counter's increase; with `finish` it records that function's value at its end.
    A sensor that is `run_only`, or has no `read`, is left out of `sense`.

    A reading may map labels to numbers, such as one for each disk; `label` says what they name.
    If that is a tuple, such as `("core", "mode")`, so is each of the reading's keys.
    With `rate`, `read` gives a counter, and the reading is its growth in a second. A number past
    `warn_above` or `warn_below` is a warning. All these, and `keep`, work label by label.
    """

    kind = "sensor"

    read: Callable[[Context], object] | None = field(default=None, converter=optional(deferred))
    finish: Callable[[Context], object] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )
    keep: Literal["highest", "lowest", "increase"] | None = field(
        default=None, validator=in_((None, "highest", "lowest", "increase")), kw_only=True
    )
    run_only: bool = field(default=False, kw_only=True)
    unit: str = field(default="", validator=instance_of(str), kw_only=True)
    label: str | tuple[str, ...] = field(default="label", validator=_check_labels, kw_only=True)
    rate: bool = field(default=False, kw_only=True)
    warn_above: float | None = field(default=None, converter=optional(float), kw_only=True)
    warn_below: float | None = field(default=None, converter=optional(float), kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.read is None and (self.finish is None or self.keep or self.rate):
            raise TypeError(f"sensor {self.name!r} needs `read`")


@frozen
class Probe(Declaration):
    """Finds capabilities of this node."""

    kind = "probe"

    run: Callable[[Context], Iterable[Capability] | Absent | None] = field(converter=deferred)


@frozen
class StatusField(Declaration):
    """One line of the status, after the thirteen fixed ones."""

    kind = "field"

    render: Callable[[Situation], object] = field(converter=deferred)


@frozen
class Profile(Declaration):
    """An internalizer: `build` turns a document into an adapter, and `load` can answer from it.

    A profile with `accepts` or `bind` works on a real model, which is resolved for it. Any other
    gets only the model's name, so that nothing is downloaded for it. `params` is an attrs class of
    `parameter` fields, or a plain mapping of defaults, which checks nothing. `load` takes the
    model, and also the `Context` if it has a parameter named `context`.

    Without `program`, the program is the Python package that holds `build`. If nobody names a
    profile, one whose `uses_gpu` says so goes before the others. `takes_file` says that an adapter
    depends on the source's bytes, and not on its text alone. `recorded_as` is the name for
    manifests, if that is another. `internalize create` takes the profile that `is_default`.

    `advice` is for a model that brings none. `inward ask` prints a `default_note` about the default
    model once. In a terminal it also puts an `offer` once: a better model's name, and its cost.
    """

    kind = "profile"

    version: str = field(validator=instance_of(str), kw_only=True)
    adapter_format: str = field(validator=instance_of(str), kw_only=True)
    determinism: Literal["deterministic", "best_effort"] = field(
        validator=in_(("deterministic", "best_effort")), kw_only=True
    )
    build: Callable[[BuildRequest], object] = field(converter=deferred, kw_only=True)
    accepts: Callable[[Model], bool] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )
    bind: Callable[[Model, Mapping[str, Any]], Mapping[str, Any]] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )
    load: Callable[..., AbstractContextManager[Runtime]] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )
    program: Callable[[], Program] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )
    params: Mapping[str, Any] = field(
        factory=dict, converter=as_params, validator=instance_of(dict), kw_only=True
    )
    default_model: str | None = field(default=None, kw_only=True)
    uses_gpu: Callable[[], bool] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )
    takes_file: bool = field(default=False, kw_only=True)
    recorded_as: str | None = field(default=None, kw_only=True)
    is_default: bool = field(default=False, kw_only=True)
    advice: Advice | None = field(default=None, kw_only=True)
    default_note: str | None = field(default=None, kw_only=True)
    offer: Callable[[Context, Progress], tuple[str, str]] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )

    @property
    def for_answering(self) -> frozenset[str]:
        """The names of the parameters that are no part of an artifact."""
        params = self.params
        return frozenset(params.for_answering if isinstance(params, DeclaredParams) else ())


@frozen
class Supplier(Declaration):
    """Is asked before a build, in case the adapter can be had from elsewhere.

    `fetch` writes the request's `adapter` and gives a `Fetched`, or gives `None`. If it raises, the
    user is warned and the build goes ahead. `offer` gets each artifact that was built here, and
    may give a sentence for the user. `check` gets the maker of what this supplier fetched, at each
    use, and raises `InwardError` if that maker is no longer trusted.
    """

    kind = "supplier"

    fetch: Callable[[BuildRequest], Fetched | None] = field(converter=deferred)
    offer: Callable[[Artifact, BuildRequest], str | None] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )
    check: Callable[[str, Context], object] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )


@frozen
class Sweeper(Declaration):
    """Tells gc what its plugin keeps in the home and no longer needs.

    `sweep` yields those files and folders, and gc deletes each before it asks for the next, with
    the artifacts that were made of them. Its second argument is true in a dry run. `holds` gives
    the user's files that the plugin still uses, so that gc keeps their cached text.
    """

    kind = "sweeper"

    sweep: Callable[[Context, bool], Iterable[Path]] = field(converter=deferred)
    holds: Callable[[Context], Iterable[Path]] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )


@frozen
class TierResolver(Declaration):
    """Gives the mount point of a resolved path on external storage, or `None`."""

    kind = "tier-resolver"

    resolve: Callable[[Path, Context], Path | None] = field(converter=deferred)


@frozen
class DocumentReader(Declaration):
    """Gives the text of files that start with `signature` or end in one of `suffixes`.

    `read` takes a path, and with `takes_encoding` the user's `encoding` too. It gives a string, or
    a `DocumentText` with warnings. `looks_like` is a regular expression for the start of a file
    that has no suffix. Its text is cached, and a file is read again when the reader's `version` or
    its plugin's changes.

    With `takes_reading`, `read` also gets a `reading`: see `inward.documents.Reading`. An
    `isolated` reader runs in a child process, under limits of memory and time. Its `read` must be
    a `"module:attribute"` string. `picture` takes a path, a page's number and a quote, and gives
    that page as a PNG file's content, with the quote marked.
    """

    kind = "reader"

    read: Callable[..., str | DocumentText] = field(converter=deferred)
    suffixes: tuple[str, ...] = field(converter=_lower_words, kw_only=True)
    signature: bytes | None = field(
        default=None, validator=instance_of((bytes, type(None))), kw_only=True
    )
    looks_like: bytes | None = field(
        default=None, validator=instance_of((bytes, type(None))), kw_only=True
    )
    takes_encoding: bool = field(default=False, kw_only=True)
    version: str = field(default="", validator=instance_of(str), kw_only=True)
    takes_reading: bool = field(default=False, kw_only=True)
    isolated: bool = field(default=False, kw_only=True)
    picture: Callable[[Path, int, str], bytes] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        if self.isolated and not isinstance(self.read, Deferred):
            raise TypeError('an isolated reader\'s read must be a "module:attribute" string')


@frozen
class ModelResolver(Declaration):
    """Turns a model's name into verified files, or gives `None` to let the next resolver try.

    `identify` gives the id that a name stands for now, if it can tell without reading or fetching
    the model. Artifacts of another id under that name are then stranded.
    """

    kind = "model-resolver"

    resolve: Callable[[str, Context, Progress], Model | None] = field(converter=deferred)
    identify: Callable[[str, Context], str | None] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )


@frozen
class HealthCheck(Declaration):
    """One row of `doctor` and the overview, or `None` if there is nothing to say.

    Only `doctor` runs a check that is `thorough`, with no deadline. `top` shows a check that is
    `live`, and runs it at every refresh. An `InwardError` is a verdict too.
    """

    kind = "health-check"

    run: Callable[[Context], Health | Absent | None] = field(converter=deferred)
    thorough: bool = field(default=False, kw_only=True)
    live: bool = field(default=False, kw_only=True)


@frozen
class Observer(Declaration):
    """Is told of events, in their order, on a thread of its own. The work never waits for it.

    `events` narrows them to some kinds, such as `"run.ended"`, or groups, such as `"build"`. When
    the process ends, the observer gets `grace_seconds` to catch up.
    """

    kind = "observer"

    notify: Callable[[Event, Context], object] = field(converter=deferred)
    events: tuple[str, ...] = field(default=(), converter=_lower_words, kw_only=True)
    grace_seconds: float = field(default=0.5, validator=[ge(0), le(10)], kw_only=True)

    def wants(self, event: Event) -> bool:
        """Whether the event is among `events`."""
        return (
            not self.events or event.kind in self.events or event.kind.split(".")[0] in self.events
        )


@frozen
class RunOption(Declaration):
    """The flag `--NAME` of `inward run`. With it, the command runs inside `around`.

    `around` gives a context manager, whose value is variables for the command's environment.
    """

    kind = "run-option"

    around: Callable[[Run, Context], AbstractContextManager[Mapping[str, str]]] = field(
        converter=deferred
    )


@frozen
class Command(Declaration):
    """A command of the command line. `"runs list"` is a subcommand of `"runs"`.

    One without `run` only groups others. In a pipe the format is `piped` unless the user says
    otherwise; `formats` are those that it offers beyond `json` and `text`. `--help` lists it under
    its `section`. The overview opens with each `example`, which is what follows the command's name.
    """

    kind = "command"
    name_pattern = re.compile(rf"{NAME.pattern}( {NAME.pattern})*")

    run: Callable[[Invocation], int | None] | None = field(
        default=None, converter=optional(deferred)
    )
    configure: Callable[[ArgumentParser], None] | None = field(
        default=None, converter=optional(deferred), kw_only=True
    )
    piped: Literal["json", "text"] = field(
        default="json", validator=in_(("json", "text")), kw_only=True
    )
    section: str = field(default="", validator=instance_of(str), kw_only=True)
    example: str = field(default="", validator=instance_of(str), kw_only=True)
    formats: tuple[str, ...] = field(
        default=(),
        validator=deep_iterable(instance_of(str), instance_of((tuple, list))),
        kw_only=True,
    )
