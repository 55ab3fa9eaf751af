"""`inward capabilities`."""

from __future__ import annotations

from argparse import ArgumentParser
from datetime import timedelta
from typing import TYPE_CHECKING

from inward._errors import UsageError
from inward._values import Capability
from inward.capabilities import Requirement, advertise, check, feature_file
from inward.cli import Invocation, draw, whole_number
from inward.storage import read_input_records

if TYPE_CHECKING:
    from rich.panel import Panel
    from rich.text import Text

_BYTES = ("free", "total")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--require", metavar="FILE", help="exit 1 unless these requirements (JSON) are all met"
    )
    parser.add_argument(
        "--expiry-seconds",
        type=whole_number(least=1, most=10**9),
        default=3600,
        metavar="N",
        help="how long the labels of --format nfd hold (default: %(default)s)",
    )


def run(call: Invocation) -> int:
    if call.args.require is not None:
        return _require(call)
    capabilities = advertise(call.kernel)
    if call.output.format == "nfd":
        expires_at = call.kernel.now() + timedelta(seconds=call.args.expiry_seconds)
        call.output.write(feature_file(capabilities, expires_at=expires_at))
    else:
        call.output.show(capabilities, lambda: view(capabilities))
    return 0


def _require(call: Invocation) -> int:
    if call.output.format == "nfd":
        raise UsageError("A verdict is no feature file.", recovery="Use --format json or text.")
    requirements = read_input_records(call.args.require, Requirement, forbid_unknown=True)
    verdicts = check(requirements, advertise(call.kernel))
    satisfied = all(verdict.satisfied for verdict in verdicts)
    rows = (
        (
            draw.state(
                "ok" if v.satisfied else "error", v.requirement.id or f"{v.requirement.id_prefix}*"
            ),
            v.reason or f"{v.matched} matching",
        )
        for v in verdicts
    )
    call.output.show(
        {"satisfied": satisfied, "requirements": verdicts},
        lambda: draw.panel(
            "Requirements", draw.table(rows), subtitle="met" if satisfied else "not met"
        ),
    )
    return 0 if satisfied else 1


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
        if more := len(value) - len(shown):
            shown.append(f"+{more}")
        return ", ".join(shown) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return draw.size(value) if key in _BYTES and isinstance(value, int) else str(value)
