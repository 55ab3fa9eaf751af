"""Arguments that name something in the home: the shell completes them, and ids may be cut short."""

import re
from argparse import Action, ArgumentParser
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from inward._declarations import deferred
from inward._errors import InwardError, UsageError
from inward._support.run_ids import RUN_ID
from inward.cli._invocation import Invocation

_SHOWN = 5


class _Offer(NamedTuple):
    known: Callable[[Invocation], Iterable[str]]
    whole_id: str | None

    def names(self, call: Invocation) -> list[str]:
        """What cannot be listed is for the command to report."""
        with suppress(InwardError, OSError):
            return list(self.known(call))
        return []

    def whole(self, given: str, call: Invocation) -> str:
        if not self.whole_id or re.fullmatch(self.whole_id, given):
            return given
        return _only_match(given, self.names(call))


def offer_names(
    argument: Action, known: Callable[[Invocation], Iterable[str]], *, whole_id: str | None = None
) -> None:
    """Let the shell complete an argument, which `add_argument` gave, from the `known` names.

    `whole_id` is a regular expression. A value that does not match it stands for the one name that
    starts with it, with or without a tag such as `run_`. The command then gets the whole name.
    """
    vars(argument)["offer"] = _Offer(known, whole_id)


def offer_runs(argument: Action) -> None:
    ids = deferred("inward.runs._ledger:run_ids")
    offer_names(argument, lambda call: ids(call.kernel), whole_id=RUN_ID.pattern)


def offer_artifacts(argument: Action) -> None:
    """As `offer_names`, for an argument that is an artifact's id."""
    from inward.internalize._layout import ID_PATTERN, Layout

    offer_names(argument, lambda call: Layout(call.kernel.home).ids(), whole_id=ID_PATTERN)


def offer_of(argument: Action) -> _Offer | None:
    return vars(argument).get("offer")


def expand_ids(parser: ArgumentParser, call: Invocation) -> None:
    """Replace each id that was cut short. One that fits nothing is left for the command."""
    for argument in parser._actions:
        offer, given = offer_of(argument), getattr(call.args, argument.dest, None)
        if offer and isinstance(given, list):
            setattr(call.args, argument.dest, [offer.whole(item, call) for item in given])
        elif offer and given:
            setattr(call.args, argument.dest, offer.whole(given, call))


def _only_match(start: str, names: list[str]) -> str:
    fitting = [n for n in names if n.startswith(start) or n.partition("_")[2].startswith(start)]
    if start in names or not fitting:
        return start
    if fitting[1:]:
        more = f" and {len(fitting) - _SHOWN:,} more" if fitting[_SHOWN:] else ""
        raise UsageError(
            f"{start!r} is the start of several ids: {', '.join(fitting[:_SHOWN])}{more}.",
            recovery="Give more of the id.",
        )
    return fitting[0]
