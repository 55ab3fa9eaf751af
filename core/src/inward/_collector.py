"""Calls one hook of every plugin, then validates, orders and reports conflicts."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby, islice
from typing import Any, Generic, NamedTuple, TypeVar

import pluggy

from inward._declarations import Declaration
from inward._errors import describe
from inward._loader import Plugin, normalize
from inward._values import Context

D = TypeVar("D", bound=Declaration)

MAX_DECLARATIONS = 10_000  # from one hook of one plugin; it stops an endless generator


class Provider(NamedTuple, Generic[D]):
    """A declaration, and the plugin that it came from."""

    declaration: D
    plugin: Plugin


def hook_call(
    impl: pluggy.HookImpl, kind: type[D], context: Context
) -> Callable[[], tuple[list[D], list[str]]]:
    """A call of one implementation that gives its good declarations, and its problems."""
    arguments = [context] if impl.argnames else []  # it may leave out its only parameter
    return partial(_drain, partial(impl.function, *arguments), kind)


def _drain(hook: Callable[[], Any], kind: type[D]) -> tuple[list[D], list[str]]:
    declarations, problems = [], []
    try:
        for count, item in enumerate(islice(hook() or (), MAX_DECLARATIONS + 1)):
            if count == MAX_DECLARATIONS:
                return [], [f"yielded more than {MAX_DECLARATIONS:,} declarations"]
            if isinstance(item, kind):
                declarations.append(item)
            else:
                problems.append(f"yielded a {type(item).__name__}, not a {kind.__name__}")
    except Exception as error:  # noqa: BLE001 - what it yielded before it failed still counts
        problems.append(describe(error))
    return declarations, problems


def settle(
    providers: list[Provider[D]], prefer: Mapping[str, str], report: Callable[[Plugin, str], None]
) -> list[Provider[D]]:
    """Keep one provider of each name, in `(order, name)` order."""
    ranked = sorted(
        providers, key=lambda p: (p.declaration.name, p.declaration.order, p.plugin.distribution)
    )
    winners = list(_winners(ranked, prefer, report))
    return sorted(winners, key=lambda p: (p.declaration.order, p.declaration.name))


def _winners(
    ranked: list[Provider[D]], prefer: Mapping[str, str], report: Callable[[Plugin, str], None]
) -> Iterator[Provider[D]]:
    for name, group in groupby(ranked, key=lambda p: p.declaration.name):
        rivals = list(group)
        wanted = normalize(prefer.get(name, ""))
        if chosen := next((p for p in rivals if p.plugin.distribution == wanted), None):
            yield chosen
            continue
        winner, *losers = rivals
        for declaration, plugin in losers:
            report(
                plugin,
                f"{declaration.kind} {name} is provided by both {winner.plugin.distribution} and "
                f"{plugin.distribution}; the first wins, unless [plugins.prefer."
                f"{declaration.kind}] in config.toml says otherwise",
            )
        yield winner
