"""Finds plugins, imports each alone and in sorted order, and keeps each failure as data."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from importlib import metadata
from typing import Literal, NamedTuple

import pluggy
from attrs import evolve, frozen

from inward import _hookspecs
from inward._declarations import Declaration
from inward._errors import describe
from inward._isolation import Guard

GROUP = "inward"


@frozen
class Plugin:
    """A plugin, and how its loading went."""

    name: str
    distribution: str
    version: str | None = None
    state: Literal["loaded", "failed", "disabled"] = "loaded"
    load_seconds: float | None = None
    error: str | None = None

    @property
    def key(self) -> str:
        """Unique, since two distributions may choose the same entry-point name."""
        return f"{self.distribution}:{self.name}"


class Candidate(NamedTuple):
    """A plugin that is not imported yet."""

    plugin: Plugin
    load: Callable[[], object]


def normalize(name: str) -> str:
    """Spell a name as packaging tools compare it."""
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def discover() -> Iterator[Candidate]:
    """Yield the installed entry points. A distribution earlier on the path hides its twins."""
    seen = set()
    for distribution in metadata.distributions():
        # Looking before parsing is faster, and skips strangers whose file would not parse.
        if f"[{GROUP}]" not in (distribution.read_text("entry_points.txt") or ""):
            continue
        headers = distribution.metadata
        name, version = normalize(headers["Name"] or "unnamed"), headers["Version"]
        if name in seen:
            continue
        seen.add(name)
        try:
            entry_points = distribution.entry_points.select(group=GROUP)
        except (TypeError, ValueError):
            broken = Plugin(name, name, version, "failed", error="entry_points.txt is damaged")
            yield Candidate(broken, object)
        else:
            yield from (Candidate(Plugin(e.name, name, version), e.load) for e in entry_points)


def given(name: str, plugin: object) -> Candidate:
    """A plugin that the host holds already."""
    return Candidate(Plugin(name, normalize(name)), lambda: plugin)


class Loader:
    """Fills a pluggy manager with every plugin that can be loaded."""

    def __init__(self, *, disabled: Collection[str], seconds: float) -> None:
        self.manager = pluggy.PluginManager(GROUP)
        self.manager.add_hookspecs(_hookspecs)
        self.printed: dict[str, str] = {}
        self._disabled = set(map(normalize, disabled))
        self._seconds = seconds
        self._imported: dict[str, object] = {}

    @property
    def hooks(self) -> dict[type[Declaration], pluggy.HookCaller]:
        """The hook of each kind of declaration."""
        return {
            hook.spec.function.declares: hook
            for hook in vars(self.manager.hook).values()
            if hook.spec and hasattr(hook.spec.function, "declares")
        }

    def load(self, candidates: Iterable[Candidate]) -> tuple[Plugin, ...]:
        """Import all plugins before validating any, so that each may use another's hooks."""
        in_order = sorted(candidates, key=lambda c: (c.plugin.name, c.plugin.distribution))
        imported = [self._import(candidate) for candidate in in_order]
        return tuple(self._register(p) if p.state == "loaded" else p for p in imported)

    def _import(self, candidate: Candidate) -> Plugin:
        plugin = candidate.plugin
        if self._disabled & {normalize(plugin.name), plugin.distribution}:
            return evolve(plugin, state="disabled", error=None)
        if plugin.state == "failed":
            return plugin
        call = {plugin.key: partial(_import_with_hookspecs, candidate)}
        outcome = Guard[str]().run(call, self._seconds)[plugin.key]
        plugin = evolve(plugin, load_seconds=round(outcome.seconds, 6))
        self.printed[plugin.key] = outcome.printed
        if outcome.error:
            return evolve(plugin, state="failed", error=outcome.error)
        self._imported[plugin.key], namespaces = outcome.value
        try:
            for namespace in namespaces:
                self._check_kinds_are_new(namespace)
                self.manager.add_hookspecs(namespace)
        except ValueError as error:
            return evolve(plugin, state="failed", error=describe(error))
        return plugin

    def _check_kinds_are_new(self, namespace: object) -> None:
        taken = {kind.kind for kind in self.hooks}
        for name in dir(namespace):
            if (kind := getattr(getattr(namespace, name), "declares", None)) and kind.kind in taken:
                raise ValueError(f"{name} declares a {kind.kind}, which has a hook already")

    def _register(self, plugin: Plugin) -> Plugin:
        module = self._imported[plugin.key]
        try:
            self.manager.register(module, plugin.key)
        except Exception as error:  # noqa: BLE001 - registering inspects the plugin's object
            return evolve(plugin, state="failed", error=" ".join(describe(error).split()))
        if mistake := self._find_mistake(module):
            self.manager.unregister(module)
            return evolve(plugin, state="failed", error=mistake)
        return plugin

    def _find_mistake(self, module: object) -> str | None:
        known = [name for name, hook in vars(self.manager.hook).items() if hook.has_spec()]
        hooks = self.manager.get_hookcallers(module) or []
        for hook in hooks:
            for impl in (i for i in hook.get_hookimpls() if i.plugin is module):
                if impl.wrapper or impl.hookwrapper:
                    return f"{hook.name} is a wrapper, but each plugin's hooks are called alone"
                if not hook.has_spec() and (mistake := _unknown_hook(hook.name, impl, known)):
                    return mistake
        if unmarked := set(known).intersection(dir(module)) - {hook.name for hook in hooks}:
            return f"{min(unmarked)} lacks the decorator @inward.hookimpl"
        return None if hooks else "it implements no hook"


def _unknown_hook(name: str, impl: pluggy.HookImpl, known: list[str]) -> str | None:
    """An optional hook may be a missing plugin's, unless it is a known one but for a letter."""
    from difflib import get_close_matches

    if close := get_close_matches(name, known, cutoff=0.95 if impl.optionalhook else 0.6):
        return f"unknown hook {name}; did you mean {close[0]}?"
    return None if impl.optionalhook else f"unknown hook {name}"


def _import_with_hookspecs(candidate: Candidate) -> tuple[object, list[object]]:
    module = candidate.load()
    return module, list(getattr(module, "inward_hookspecs", list)())
