"""Arithmetic on a reading that is one number, or a number for each label."""

from collections.abc import Mapping
from typing import Any, TypeAlias, TypeGuard

from inward._values import Absent

Figures: TypeAlias = dict[str | None, float]
"""A reading by label. A plain number has the label `None`."""


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def figures(reading: Any) -> Figures:
    """The numbers of a reading. Anything else has none."""
    pairs = reading.items() if isinstance(reading, Mapping) else [(None, reading)]
    return {label: value for label, value in pairs if is_number(value)}


def as_reading(found: Figures, *, otherwise: str = "no reading") -> Any:
    """The reverse of `figures`."""
    return found.get(None, found) if found else Absent(otherwise)


def extreme(earlier: Any, later: Any, *, lowest: bool) -> Any:
    """The higher or lower of two readings, label by label. A label that has gone stays."""
    old, pick = figures(earlier), min if lowest else max
    return as_reading(old | {k: pick(v, old.get(k, v)) for k, v in figures(later).items()})


def growth(earlier: Any, later: Any) -> Figures:
    """How much each counter that both readings have has grown."""
    old = figures(earlier)
    return {k: round(v - old[k], 6) for k, v in figures(later).items() if k in old}
