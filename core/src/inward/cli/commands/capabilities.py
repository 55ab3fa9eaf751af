"""`inward capabilities`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from inward._values import Capability
from inward.capabilities import advertise
from inward.cli import Invocation, draw

if TYPE_CHECKING:
    from rich.panel import Panel
    from rich.text import Text

_BYTES = ("free", "total")


def run(call: Invocation) -> None:
    capabilities = advertise(call.kernel)
    call.output.show(capabilities, lambda: view(capabilities))


def view(capabilities: list[Capability]) -> Panel:
    rows = [(draw.state(c.state, c.id), _details(c)) for c in capabilities]
    table = draw.table(rows, empty="no probe found anything")
    return draw.panel("Capabilities", table, subtitle="what can this node do?")


def _details(capability: Capability) -> Text:
    attrs, parts = dict(capability.attrs), []
    if all(type(attrs.get(key)) is int for key in _BYTES) and attrs["total"]:
        free, total = attrs.pop("free"), attrs.pop("total")
        amount = f" {draw.size(free)}", (f" free of {draw.size(total)}", "dim")
        parts.append(draw.text(draw.gauge(1 - free / total), *amount))
    parts += (draw.text((f"{key} ", "dim"), _value(key, value)) for key, value in attrs.items())
    unusual = [capability.state, capability.provenance, "exclusive" if capability.exclusive else ""]
    parts += (draw.text((w, "yellow")) for w in unusual if w not in ("available", "probed", ""))
    return draw.text("  ").join(parts)


def _value(key: str, value: object) -> str:
    if isinstance(value, list):
        shown = [text if len(text := str(item)) < 40 else f"{text[:14]}…" for item in value[:3]]
        return ", ".join(shown + [f"+{len(value) - 3}"] * (len(value) > len(shown))) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return draw.size(value) if key in _BYTES and isinstance(value, int) else str(value)
