"""The kernel: a home, its plugins, and the one way to ask them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from inward._collector import Provider, hook_call, settle
from inward._config import PluginSettings, find_home, read_config, read_table
from inward._declarations import Declaration, Observer
from inward._errors import InwardError
from inward._isolation import Guard, Outcome
from inward._loader import Candidate, Loader, Plugin, discover, given, normalize
from inward._observing import Audience
from inward._support.logs import logger
from inward._support.run_ids import current_run_id
from inward._values import Absent, Context, Event

if TYPE_CHECKING:
    from inward.conditions import RunSoFar

D = TypeVar("D", bound=Declaration)
T = TypeVar("T")

MAX_PROBLEMS = 20  # kept for each plugin, so that a server's list cannot grow for ever


class Kernel:
    """Composes what plugins declare. It keeps no answer: each call asks the plugins again.

    `Kernel.load()` finds the installed plugins; `Kernel([module, ...])` takes just those given.
    `config` stands in for the home's `config.toml`. A plugin's problem never raises here. It is
    noted in `problems`.
    """

    def __init__(
        self,
        plugins: Iterable[object] = (),
        *,
        home: str | os.PathLike[str] | None = None,
        config: Mapping[str, Any] | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        self.home: Path = find_home(home)
        self.config: Mapping[str, Any] = read_config(self.home) if config is None else config
        self._clock = clock or partial(datetime.now, UTC)
        self._settings = self.settings("plugins", PluginSettings)
        self._guard = Guard[tuple[str, str]]()
        self._problems: dict[Plugin, list[str]] = {}

        disabled = os.environ.get("INWARD_DISABLE_PLUGINS", "").split(",")
        self.disabled: tuple[str, ...] = tuple(filter(None, (*disabled, *self._settings.disable)))
        """What is switched off: plugins by name, and single declarations as KIND:NAME."""
        self._switched_off = {normalize(name) for name in self.disabled if ":" in name}
        loader = Loader(disabled=self.disabled, seconds=self._settings.load_seconds)
        self.plugins: tuple[Plugin, ...] = loader.load(map(_as_candidate, plugins))
        self._by_key = {plugin.key: plugin for plugin in self.plugins}
        self._hooks = loader.hooks
        self._audience = Audience(self)
        for plugin in self.plugins:
            printed = loader.printed.get(plugin.key, "")
            self._note(plugin, "loading", Outcome(error=plugin.error, printed=printed))

    @classmethod
    def load(
        cls,
        *,
        home: str | os.PathLike[str] | None = None,
        extra: Iterable[object] = (),
        config: Mapping[str, Any] | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> Self:
        """A kernel with every installed plugin, and the host's own `extra` ones."""
        return cls([*discover(), *extra], home=home, config=config, clock=clock)

    @property
    def problems(self) -> dict[Plugin, tuple[str, ...]]:
        """What each plugin has done wrong so far."""
        return {p: tuple(self._problems[p]) for p in self.plugins if p in self._problems}

    @property
    def kinds(self) -> tuple[type[Declaration], ...]:
        """Every kind of declaration that has a hook, the plugins' own kinds too."""
        return tuple(self._hooks)

    def now(self) -> datetime:
        """The time, in UTC."""
        return self._clock().astimezone(UTC)

    def context(self, *, run: RunSoFar | None = None) -> Context:
        """What a provider is given, as of now."""
        return Context(self, self.now(), run=run)

    def settings(self, table: str, shape: type[T]) -> T:
        """A table of `config.toml` as an attrs record whose fields all have defaults."""
        return read_table(self.home, self.config, table, shape)

    def providers(
        self, kind: type[D], *, with_disabled: bool = False, complete: bool = False
    ) -> list[Provider[D]]:
        """The declarations of one kind in their promised order, each with its plugin.

        `with_disabled` also gives those that the user has switched off one by one. If the list
        must be `complete`, a hook that fails or a name that two claim raises `InwardError`.
        """
        hook, context = self._hooks[kind], self.context()
        calls = {
            (impl.plugin_name, f"{hook.name}:{impl.function.__name__}"): hook_call(
                impl, kind, context
            )
            for impl in hook.get_hookimpls()
        }
        found: list[Provider[D]] = []
        for (key, _), outcome in self._guard.run(calls, self._settings.deadline_seconds).items():
            plugin = self._by_key[key]
            self._note(plugin, hook.name, outcome)
            declarations, problems = outcome.value or ((), ())
            found += (
                Provider(declaration, plugin)
                for declaration in declarations
                if with_disabled or self._is_on(declaration)
            )
            for problem in problems:
                self.report(plugin, f"{hook.name}: {problem}")
            if complete and (failure := outcome.error or "; ".join(problems)):
                raise InwardError(
                    f"The hook {hook.name} of {plugin.distribution} failed: {failure}",
                    recovery=f"Mend it, or run `inward plugins disable {plugin.name}`.",
                    code="E_PLUGIN",
                )
        prefer = self._settings.prefer.get(kind.kind, {})
        return settle(found, prefer, _refuse_rivals if complete else self.report)

    def declared(self, kind: type[D]) -> list[D]:
        """The declarations of one kind, in their promised order."""
        return [provider.declaration for provider in self.providers(kind)]

    def consult(
        self, providers: Iterable[Provider[D]], question: Callable[[D], T], *, share: float = 1
    ) -> list[tuple[D, T | Absent]]:
        """Put one question to many declarations, side by side and under the deadline.

        One that raises or is late answers `Absent`. Check each answer inside `question`, so that
        nonsense counts against its plugin too. A provider that consults others gives them only a
        `share` of the deadline, so that it can still answer itself.
        """
        asked = {(p.plugin.key, f"{p.declaration.kind} {p.declaration.name}"): p for p in providers}
        calls = {key: partial(question, provider.declaration) for key, provider in asked.items()}
        answers = []
        for key, outcome in self._guard.run(calls, self._settings.deadline_seconds * share).items():
            declaration, plugin = asked[key]
            self._note(plugin, key[1], outcome)
            answers.append((declaration, Absent(outcome.error) if outcome.error else outcome.value))
        return answers

    def report(self, plugin: Plugin, problem: str) -> None:
        """Note something that a plugin did wrong."""
        problems = self._problems.setdefault(plugin, [])
        if problem not in problems and len(problems) < MAX_PROBLEMS:
            problems.append(problem)
            logger().warning("plugin %s: %s", plugin.name, problem)

    def forget_problems(self) -> None:
        """For a process that has told one caller of them, and goes on to serve the next."""
        self._problems.clear()

    def notify(self, kind: str, detail: object, *, run_id: str | None = None) -> None:
        """Tell the observers of an event, and return at once. `run_id` is the enclosing run's."""
        if self._hooks[Observer].get_hookimpls():
            event = Event(kind, detail, at=self.now(), run_id=run_id or current_run_id())
            self._audience.tell(event)

    def wait_for_observers(self) -> None:
        """Let the observers catch up, each for its `grace_seconds`. Python's exit does it too."""
        self._audience.wait()

    def _is_on(self, declaration: Declaration) -> bool:
        off = self._switched_off
        return not off or normalize(f"{declaration.kind}:{declaration.name}") not in off

    def _note(self, plugin: Plugin, activity: str, outcome: Outcome) -> None:
        if outcome.error:
            self.report(plugin, f"{activity}: {outcome.error}")
        if outcome.printed:
            self.report(plugin, f"{activity}: printed {outcome.printed.strip()!r}")


def _as_candidate(plugin: object) -> Candidate:
    if isinstance(plugin, Candidate):
        return plugin
    return given(getattr(plugin, "__name__", type(plugin).__name__), plugin)


def _refuse_rivals(plugin: Plugin, problem: str) -> None:
    raise InwardError(
        f"The {problem.partition(';')[0]}.",
        recovery="Choose one under [plugins.prefer] in config.toml, or run "
        f"`inward plugins disable {plugin.name}`.",
        code="E_PLUGIN",
    )
