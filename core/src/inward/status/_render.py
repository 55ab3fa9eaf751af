"""Turns a situation into the lines of the status."""

from collections.abc import Mapping
from functools import partial

from attrs import field, frozen

from inward._declarations import StatusField
from inward._kernel import Kernel
from inward._support.folders import measure_folder
from inward._support.text import one_line, timestamp
from inward._values import OMIT, Absent
from inward.status._situation import Situation

FIELDS = (
    "who",
    "addr",
    "mode",
    "ctx",
    "trust",
    "write_domain",
    "worktree",
    "signals_pending",
    "children",
    "now",
    "provider_mode",
    "neighbours",
    "backlog",
)
"""The fixed lines. Prompts rely on their positions, so this order never changes."""


@frozen
class Status:
    """The status as `text`, and the same `lines` by name."""

    text: str
    lines: Mapping[str, str] = field(metadata=OMIT)


def render(kernel: Kernel, situation: Situation, *, worktree_seconds: float = 2.0) -> Status:
    """The status of a situation. It measures the worktree; every other fact is given to it."""
    mode, children = situation.mode, situation.children
    values = (
        situation.who,
        situation.addr,
        f"{mode.kind} (write {mode.write}, admit {mode.admit}, landing {mode.landing})",
        _context(situation),
        situation.trust,
        f"{situation.write_domain} (locks: {', '.join(situation.locks) or 'none'})",
        f"{situation.worktree} ({_size(kernel, situation, worktree_seconds)})",
        situation.signals_pending,
        children
        if isinstance(children, Absent)
        else _list([f"{c.addr} ({'resident' if c.resident else 'ephemeral'})" for c in children]),
        timestamp(situation.now) if situation.now else "not stamped",
        situation.provider_mode,
        situation.neighbours,
        _list([f"{work.id} {work.what} ({work.kind})" for work in situation.backlog]),
    )
    named = [*zip(FIELDS, values, strict=True), *_plugin_lines(kernel, situation)]
    lines = {
        name: one_line(f"unreadable: {value.reason}" if isinstance(value, Absent) else str(value))
        for name, value in named
    }
    return Status("\n".join(f"{name}: {value}" for name, value in lines.items()), lines)


def _list(items: list[str]) -> str:
    return "; ".join(items) or "none"


def _context(situation: Situation) -> str | Absent:
    if isinstance(situation.prompt_tokens, Absent):
        return situation.prompt_tokens
    return f"{situation.prompt_tokens}/{situation.ctx_limit or 'unknown'}"


def _size(kernel: Kernel, situation: Situation, seconds: float) -> str:
    try:
        size = measure_folder(situation.worktree, ignore=[kernel.home], seconds=seconds)
    except OSError as error:
        return f"size unreadable: {error.strerror}"
    return f"{size.bytes} bytes" if size.complete else f"at least {size.bytes} bytes"


def _plugin_lines(kernel: Kernel, situation: Situation) -> list[tuple[str, str | Absent]]:
    allowed = []
    for provider in kernel.providers(StatusField):
        if (name := provider.declaration.name) in FIELDS:
            kernel.report(provider.plugin, f"field {name}: a fixed line cannot be replaced")
        else:
            allowed.append(provider)
    answers = kernel.consult(allowed, partial(_render_field, situation))
    return [(declaration.name, value) for declaration, value in answers]


def _render_field(situation: Situation, declaration: StatusField) -> str | Absent:
    match value := declaration.render(situation):
        case Absent():
            return value
        case None:
            return Absent("no value")
        case str() | int() | float():
            return str(value)
    raise TypeError(f"gave a {type(value).__name__}, not a line of text")
