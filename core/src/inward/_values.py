"""What providers are given, and what they give back."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, get_args

from attrs import field, frozen
from attrs.validators import in_, instance_of, matches_re

from inward._errors import InwardError
from inward._support.stamps import identity_of

if TYPE_CHECKING:
    from inward._kernel import Kernel
    from inward.conditions import RunSoFar

Scalar: TypeAlias = bool | int | float | str
Provenance: TypeAlias = Literal["claimed", "probed", "measured"]
CapabilityState: TypeAlias = Literal["available", "busy", "reserved", "degraded"]
HealthState: TypeAlias = Literal["ok", "warning", "error"]

OMIT = {"omit": "always"}
"""Field metadata: this field exists only in Python."""

OMIT_IF_EMPTY = {"omit": "if-empty"}
"""Field metadata: leave the key out while the field is `None` or an empty mapping."""

MAX_NUMBER = 1e300  # so that any reader of JSON can compute with it
CAPABILITY_ID = re.compile(r"[a-z0-9][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*){1,7}")


@frozen
class Absent:
    """A reading that could not be taken. Give this, never a made-up zero."""

    reason: str = field(validator=instance_of(str))


@frozen
class Context:
    """Where and when a provider is asked. `run` is set only while a run is recorded."""

    kernel: Kernel
    now: datetime
    run: RunSoFar | None = field(default=None, kw_only=True)

    @property
    def home(self) -> Path:
        """The folder that holds all of inward's state. It may not exist yet."""
        return self.kernel.home

    @property
    def config(self) -> Mapping[str, Any]:
        """The home's `config.toml`. `Kernel.settings` reads one table of it into a record."""
        return self.kernel.config


@frozen
class Event:
    """Something that happened, as an `Observer` is told of it.

    `kind` says what `detail` is: a `RunRecord` for `run.started` and `run.ended`, a `Call` for
    `run.call`, a `Sample` for `run.sample`, a `Build` for `build.started` and `build.ended`, and
    a line of the store's history for `lease.started` and `lease.ended`. `run_id` names the run
    that it happened in, if any.
    """

    kind: str
    detail: Any
    at: datetime = field(kw_only=True)
    run_id: str | None = field(default=None, kw_only=True)


def is_scalar(value: object) -> bool:
    """Whether it is a boolean, a number or a string."""
    return isinstance(value, str) or (isinstance(value, int | float) and abs(value) <= MAX_NUMBER)


def _flat(attrs: Mapping[str, Scalar | Sequence[Scalar]]) -> Mapping[str, Any]:
    copy = {k: list(v) if isinstance(v, list | tuple) else v for k, v in attrs.items()}
    for key, value in copy.items():
        items = value if isinstance(value, list) else [value]
        if not isinstance(key, str) or not all(map(is_scalar, items)):
            raise ValueError(f"attribute {key!r} is not a boolean, number, string or flat list")
    return MappingProxyType(copy)


@frozen
class Capability:
    """One thing that this node offers a scheduler. It must not name a folder, volume or login."""

    id: str = field(validator=matches_re(CAPABILITY_ID))
    attrs: Mapping[str, Any] = field(
        factory=dict, converter=_flat, kw_only=True, metadata=OMIT_IF_EMPTY
    )
    provenance: Provenance = field(
        default="probed", validator=in_(get_args(Provenance)), kw_only=True
    )
    state: CapabilityState = field(
        default="available", validator=in_(get_args(CapabilityState)), kw_only=True
    )
    exclusive: bool = field(default=False, validator=instance_of(bool), kw_only=True)


@frozen
class Health:
    """The verdict of a health check, with what to do if it is not `ok`."""

    state: HealthState = field(validator=in_(get_args(HealthState)))
    detail: str = field(validator=instance_of(str))
    recovery: str = field(default="", validator=instance_of(str), kw_only=True)


@frozen(kw_only=True)
class Advice:
    """How a model answers best, as it was measured.

    `name` is its short name, and `params` are defaults for the profiles that know them. It is given
    up to `whole_passages` of a collection whole, and quotes from the others. `wording` makes the
    last message from `{passages}` and `{question}`; the default suits the smallest models. One that
    `is_strong` is trusted to reword a manual or a table's row; unless that is said, its size
    decides. It `writes_queries` for tables, as a weaker one may too.
    """

    name: str | None = None
    params: Mapping[str, Any] = field(factory=dict, hash=False)
    whole_passages: int = 1
    wording: str | None = None
    is_strong: bool | None = None
    writes_queries: bool = False


@frozen
class Model:
    """A model as it was named and, if a resolver knew it, as it lies on disk.

    `id` depends on the content of `files` alone. `path` is what a runtime opens, and `format`
    says how: `safetensors` (a folder) or `gguf` (a file). `stamps` has the files' sizes and times
    from when the record was made, which a resolver does once it has verified them.
    """

    name: str
    id: str | None = field(default=None, kw_only=True)
    format: str | None = field(default=None, kw_only=True)
    path: Path | None = field(default=None, kw_only=True)
    files: tuple[Path, ...] = field(default=(), kw_only=True)
    advice: Advice | None = field(default=None, kw_only=True, metadata=OMIT)
    stamps: tuple[object, ...] = field(init=False, repr=False, metadata=OMIT)

    @stamps.default
    def _stamps_now(self) -> tuple[object, ...]:
        return tuple(map(_stamp_of, self.files))

    def check_unchanged(self) -> None:
        """Raise an `InwardError` if one of the files was written to since this record was made."""
        for file, then in zip(self.files, self.stamps, strict=True):
            if _stamp_of(file) != then:
                raise InwardError(
                    f"The model {self.name} changed while it was in use: {file}.",
                    recovery="Try again once nothing writes to it.",
                    code="E_MODEL_CHANGED",
                )

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Check after the block, also if it fails: the change is then the failure's real cause."""
        try:
            yield
        except Exception:
            self.check_unchanged()
            raise
        self.check_unchanged()


def _stamp_of(file: Path) -> object:
    try:
        return identity_of(file)
    except OSError:
        return None


@frozen
class Program:
    """What builds a profile's adapters, and its SHA-256. Another hash means a rebuild.

    `earlier` has the hashes of programs whose adapters are as good as this one's.
    """

    name: str = field(validator=instance_of(str))
    hash: str = field(validator=instance_of(str))
    earlier: tuple[str, ...] = field(default=(), kw_only=True)

    @classmethod
    def of_recipe(cls, name: str, *, earlier: tuple[str, ...] = ()) -> Program:
        """A program that is known by a name such as `"kv recipe 1"`, and not by its code.

        Artifacts then outlive every upgrade, until the name changes.
        """
        from hashlib import sha256

        return cls(name, sha256(name.encode()).hexdigest(), earlier=earlier)

    def stands_for(self, binary_hash: str) -> bool:
        """Whether an artifact with that `binary_hash` needs no rebuild."""
        return binary_hash == self.hash or binary_hash in self.earlier


class Progress(Protocol):
    """Reports long work. A new `label` starts a new stage; without a `total` it just spins."""

    def __call__(
        self, label: str, done: int = 0, total: int | None = None, *, unit: str = ""
    ) -> None: ...


def no_progress(label: str, done: int = 0, total: int | None = None, *, unit: str = "") -> None:
    """The `Progress` of a caller who is not watching."""
