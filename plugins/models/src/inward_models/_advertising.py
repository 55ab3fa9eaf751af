"""`model.present`, and the models' row of the health panel. Neither opens a model's files."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from inward import Capability, Context, Health
from inward_models._manifest import MARKER

if TYPE_CHECKING:
    from inward_models._checking import ModelReport

PRESENT = "model.present"


def probe(context: Context) -> Iterator[Capability]:
    """A model that lies in two places is advertised once, at its best."""
    offers = [(r, shards) for r in _reports(context) if (shards := _shards(r)) is not None]
    offers.sort(
        key=lambda o: (o[0].id, o[0].state == "ready", not o[0].detached and len(o[1]), len(o[1]))
    )
    best = {report.id: (report, shards) for report, shards in offers}.values()
    for report, shards in best:
        is_ready = report.state == "ready"
        yield Capability(
            PRESENT, attrs={"shards": shards}, state="available" if is_ready else "degraded"
        )
    if any(report.drive_is_gone and shards for report, shards in best):
        yield Capability("store.tier.external", attrs={"mounted": False}, state="degraded")


def health(context: Context) -> Health | None:
    reports = _reports(context)
    states = Counter(report.state for report in reports)
    detail = ", ".join(f"{count} {state}" for state, count in states.most_common())
    if not (unready := [report for report in reports if report.state != "ready"]):
        return Health("ok", detail) if reports else None
    first = unready[0]
    recovery = f"{first.recovery or ''} `inward models list` shows every model.".strip()
    return Health("warning", f"{detail}. {first.name}: {first.reason}", recovery=recovery)


def _reports(context: Context) -> list["ModelReport"]:
    if not (context.home / "models").exists():  # then there is no need to import the rest
        return []
    from inward_models._checking import list_models

    return list_models(context.kernel)


def _shards(report: "ModelReport") -> list[str] | None:
    """What a model advertises, or `None` for nothing at all."""
    if report.hidden or report.state == "unchecked":
        return None
    if report.state in ("refused", "untrusted", "revoked"):
        return []
    shards = [file for file in report.files if file.role == "weights"]
    if report.state == "ready" or report.drive_is_gone:
        return [f"{MARKER}{report.id}", *(shard.blake3 for shard in shards)]
    there = [] if report.detached else [s for s in shards if s.path not in report.bad_files]
    return [shard.blake3 for shard in there] or None
