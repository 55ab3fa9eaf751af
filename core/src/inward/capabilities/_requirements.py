"""Requirements: what a job needs of a node, held against what the node advertises."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

from attrs import field, frozen
from attrs.validators import ge, in_, matches_re, optional

from inward._values import CAPABILITY_ID, OMIT_IF_EMPTY, Capability, Provenance, is_scalar

_RANKS = get_args(Provenance)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _same(first: object, second: object) -> bool:
    """Equality in which a boolean is never a number."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_same, first, second))
    return first == second and isinstance(first, bool) == isinstance(second, bool)


@frozen
class Predicate:
    """A test of one attribute. `in` takes a list of values; `has` looks into a list attribute."""

    attr: str
    op: Literal["eq", "gte", "lte", "in", "has"] = field(
        validator=in_(("eq", "gte", "lte", "in", "has"))
    )
    value: Any

    def __attrs_post_init__(self) -> None:
        value = self.value
        is_list = isinstance(value, list) and all(map(is_scalar, value))
        wanted, is_fit = {
            "eq": ("a value or a flat list", is_scalar(value) or is_list),
            "in": ("a flat list", is_list),
            "has": ("one value", is_scalar(value)),
        }.get(self.op, ("a number", _is_number(value) and is_scalar(value)))
        if not is_fit:
            raise ValueError(f"{self.op} takes {wanted}, not {value!r:.40}")

    def holds(self, actual: Any) -> bool:
        """Whether an attribute's value passes."""
        match self.op:
            case "eq":
                return _same(actual, self.value)
            case "in":
                return any(_same(actual, allowed) for allowed in self.value)
            case "has":
                return isinstance(actual, list) and any(_same(item, self.value) for item in actual)
        is_within = _is_number(actual) and (
            actual >= self.value if self.op == "gte" else actual <= self.value
        )
        return bool(is_within)


@frozen(kw_only=True)
class Requirement:
    """`count` capabilities, each of which passes every predicate. A prefix is whole segments."""

    id: str | None = field(
        default=None, validator=optional(matches_re(CAPABILITY_ID)), metadata=OMIT_IF_EMPTY
    )
    id_prefix: str | None = field(default=None, metadata=OMIT_IF_EMPTY)
    where: tuple[Predicate, ...] = ()
    count: int = field(default=1, validator=ge(1))
    exclusive: bool = False
    min_provenance: Provenance = field(default="claimed", validator=in_(_RANKS))

    def __attrs_post_init__(self) -> None:
        if (self.id is None) == (self.id_prefix is None):
            raise ValueError("a requirement needs either id or id_prefix")

    def names(self, capability: Capability) -> bool:
        """Whether the id fits, whatever else holds."""
        if self.id_prefix is None:
            return capability.id == self.id
        return f"{capability.id}.".startswith(f"{self.id_prefix.removesuffix('.')}.")

    def objection_to(self, capability: Capability) -> str | None:
        """Why a capability of the right id will not do."""
        if capability.state in ("degraded", "reserved"):
            return f"is {capability.state}"
        if capability.state == "busy" and (self.exclusive or capability.exclusive):
            return "is busy, and cannot be shared"
        if _RANKS.index(capability.provenance) < _RANKS.index(self.min_provenance):
            return f"is only {capability.provenance}"
        for test in self.where:
            if test.attr not in capability.attrs:
                return f"has no {test.attr}"
            if not test.holds(actual := capability.attrs[test.attr]):
                found = "" if isinstance(actual, list) else f" (it is {json.dumps(actual)})"
                return f"fails {test.attr} {test.op} {json.dumps(test.value)}{found}"
        return None


@frozen(kw_only=True)
class Verdict:
    """How one requirement fared. `reason` says why it is not satisfied."""

    requirement: Requirement
    satisfied: bool
    matched: int
    reason: str | None


def check(requirements: Iterable[Requirement], offered: Sequence[Capability]) -> list[Verdict]:
    """Hold each requirement, on its own, against an advertisement."""
    return [_judge(requirement, offered) for requirement in requirements]


def _judge(requirement: Requirement, offered: Sequence[Capability]) -> Verdict:
    named = [(c.id, requirement.objection_to(c)) for c in offered if requirement.names(c)]
    matched = sum(objection is None for _, objection in named)
    reasons = [f"{matched} of the {requirement.count} needed match"] if matched else []
    reasons += dict.fromkeys(f"{name} {objection}" for name, objection in named if objection)
    satisfied = matched >= requirement.count
    reason = None if satisfied else "; ".join(reasons[:5]) or "no such capability is advertised"
    return Verdict(requirement=requirement, satisfied=satisfied, matched=matched, reason=reason)
