"""The hooks that a plugin may implement. An implementation may leave out `context`."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

import pluggy

from inward._declarations import (
    Command,
    Declaration,
    DocumentReader,
    HealthCheck,
    ModelResolver,
    Observer,
    Probe,
    Profile,
    RunOption,
    Sensor,
    StatusField,
    Supplier,
    Sweeper,
    TierResolver,
)
from inward._values import Context

F = TypeVar("F", bound=Callable[..., object])

hookimpl = pluggy.HookimplMarker("inward")
_mark_spec = pluggy.HookspecMarker("inward")


def hookspec(declares: type[Declaration]) -> Callable[[F], F]:
    """Mark a function as the specification of the hook that yields `declares`.

    Gives the decorator. Raises `TypeError` if that class has no `kind`.
    """
    if not isinstance(getattr(declares, "kind", None), str):
        raise TypeError(f"{declares.__name__} needs a `kind`, the word for it in messages")

    def mark(function: F) -> F:
        vars(function)["declares"] = declares
        return _mark_spec(function)

    return mark


@hookspec(Sensor)
def inward_sensors(context: Context) -> Iterable[Sensor]:
    """Yield sensors, for `inward sense` and the conditions of each run."""


@hookspec(Probe)
def inward_capability_probes(context: Context) -> Iterable[Probe]:
    """Yield probes, for `inward capabilities`."""


@hookspec(Profile)
def inward_internalizer_profiles(context: Context) -> Iterable[Profile]:
    """Yield profiles, for `inward internalize` and `inward ask`."""


@hookspec(Supplier)
def inward_suppliers(context: Context) -> Iterable[Supplier]:
    """Yield places that an adapter may be fetched from, to be asked before each build."""


@hookspec(Sweeper)
def inward_sweepers(context: Context) -> Iterable[Sweeper]:
    """Yield sweepers, which tell `inward internalize gc` what a plugin has left in the home."""


@hookspec(StatusField)
def inward_status_fields(context: Context) -> Iterable[StatusField]:
    """Yield lines to append to `inward status`."""


@hookspec(TierResolver)
def inward_tier_resolvers(context: Context) -> Iterable[TierResolver]:
    """Yield resolvers that tell external storage from internal."""


@hookspec(DocumentReader)
def inward_document_readers(context: Context) -> Iterable[DocumentReader]:
    """Yield readers for documents that are not plain text."""


@hookspec(ModelResolver)
def inward_model_resolvers(context: Context) -> Iterable[ModelResolver]:
    """Yield resolvers for the names that `--model` takes."""


@hookspec(HealthCheck)
def inward_health_checks(context: Context) -> Iterable[HealthCheck]:
    """Yield checks, for `inward doctor` and the overview."""


@hookspec(Observer)
def inward_observers(context: Context) -> Iterable[Observer]:
    """Yield observers, which are told of runs, calls, samples, builds and leases."""


@hookspec(RunOption)
def inward_run_options(context: Context) -> Iterable[RunOption]:
    """Yield flags for `inward run`."""


@hookspec(Command)
def inward_commands(context: Context) -> Iterable[Command]:
    """Yield commands, for the command line."""


@_mark_spec
def inward_hookspecs() -> Iterable[object]:
    """Yield modules or classes whose `@inward.hookspec` functions are this plugin's own hooks."""
