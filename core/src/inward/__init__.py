"""A plugin kernel that tells an LLM agent, and whoever runs it, the truth about its situation.

This module holds what a plugin needs to declare its parts. The outputs that are composed from
them live in `inward.status`, `inward.conditions`, `inward.capabilities` and `inward.internalize`.
"""

from inward._collector import Provider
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
    deferred,
)
from inward._errors import InwardError, UsageError
from inward._hookspecs import hookimpl, hookspec
from inward._kernel import Kernel
from inward._lazy import lazy_exports, subcommands
from inward._loader import Plugin
from inward._parameters import parameter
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
    no_progress,
)

__all__ = [
    "Absent",
    "Advice",
    "Capability",
    "Command",
    "Context",
    "Declaration",
    "DocumentReader",
    "Event",
    "Health",
    "HealthCheck",
    "InwardError",
    "Kernel",
    "Model",
    "ModelResolver",
    "Observer",
    "Plugin",
    "Probe",
    "Profile",
    "Program",
    "Progress",
    "Provider",
    "RunOption",
    "Sensor",
    "StatusField",
    "Supplier",
    "Sweeper",
    "TierResolver",
    "UsageError",
    "deferred",
    "hookimpl",
    "hookspec",
    "lazy_exports",
    "no_progress",
    "parameter",
    "subcommands",
]
