"""What trying one rule on one declaration comes to."""

from collections.abc import Callable
from pathlib import Path
from traceback import extract_tb
from typing import Literal

from attrs import frozen

import inward


@frozen
class Finding:
    """`detail` says what was seen, or why the rule could not be tried."""

    rule: str
    subject: str
    state: Literal["ok", "failed", "skipped"]
    detail: str


class BreachError(Exception):
    """The plugin broke the rule that is being tried."""


def require(condition: object, otherwise: str) -> None:
    """Raise a breach unless the condition holds."""
    if not condition:
        raise BreachError(otherwise)


def trying(rule: str, subject: str, attempt: Callable[[], str]) -> Finding:
    """The rule holds if the attempt gives a detail, and is broken if it raises."""
    try:
        return Finding(rule, subject, "ok", attempt())
    except (BreachError, inward.InwardError) as error:
        return Finding(rule, subject, "failed", str(error))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - any failure of the plugin is a finding
        return Finding(rule, subject, "failed", f"{type(error).__name__}: {error}{_place(error)}")


def _place(error: BaseException) -> str:
    """The last line that it passed, unless that is the check's own."""
    last = extract_tb(error.__traceback__)[-1]
    path = Path(last.filename)
    return "" if path.parent == Path(__file__).parent else f" ({path.name}, line {last.lineno})"
