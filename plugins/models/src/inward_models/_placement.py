"""Chooses the node for a model, from nothing but the nodes' advertisements."""

from collections.abc import Mapping, Sequence
from typing import Literal

from attrs import frozen

import inward
from inward import Capability
from inward.capabilities import Predicate, Requirement, check
from inward_models._advertising import PRESENT
from inward_models._manifest import MARKER, Manifest
from inward_models._registry import find
from inward_models._trust import read_trust

HEADROOM_BYTES = 1 << 30


@frozen(kw_only=True)
class Placement:
    """`run` at `node`; `fetch` the `missing_shards` there and then run; or `refuse`."""

    model_id: str
    decision: Literal["run", "fetch", "refuse"]
    node: str | None = None
    missing_shards: tuple[str, ...] = ()
    missing_bytes: int = 0
    reason: str


def place(
    kernel: inward.Kernel,
    name: str,
    nodes: Mapping[str, Sequence[Capability]],
    *,
    allow_transfer: bool = False,
) -> Placement:
    """Prefer a node that holds the model; else the one that lacks the fewest bytes and has room."""
    signed = find(kernel, name).signed
    model_id = signed.manifest.id

    def refuse(reason: str) -> Placement:
        return Placement(model_id=model_id, decision="refuse", reason=reason)

    if part := read_trust(kernel).revoked_part(signed, model_id):
        return refuse(f"The model may not run: {part} is revoked.")
    if holders := sorted(node for node, offered in nodes.items() if _holds(offered, model_id)):
        reason = f"{holders[0]} holds the whole model."
        return Placement(model_id=model_id, decision="run", node=holders[0], reason=reason)
    obstacles = [] if allow_transfer else ["transfer is not allowed"]
    obstacles += [] if signed.redistributable else ["the model is not marked redistributable"]
    if obstacles:
        return refuse(f"No node has the model available, and {' and '.join(obstacles)}.")

    lacking = {node: _lacking(offered, signed.manifest) for node, offered in nodes.items()}
    shortfalls = []
    for size, node in sorted((sum(sizes.values()), node) for node, sizes in lacking.items()):
        free = _free_bytes(nodes[node])
        if free is not None and free >= size + HEADROOM_BYTES:
            return Placement(
                model_id=model_id,
                decision="fetch",
                node=node,
                missing_shards=tuple(lacking[node]),
                missing_bytes=size,
                reason=f"Of the nodes with room, {node} lacks the least: {size:,} bytes.",
            )
        has = "its free space is unknown" if free is None else f"has {free:,.0f}"
        shortfalls.append(f"{node} needs {size + HEADROOM_BYTES:,} bytes, and {has}")
    return refuse(f"No node has the model, or room for it: {'; '.join(shortfalls)}.")


def _holds(offered: Sequence[Capability], model_id: str) -> bool:
    pinned = Requirement(id=PRESENT, where=(Predicate("shards", "has", f"{MARKER}{model_id}"),))
    return check([pinned], [c for c in offered if c.state == "available"])[0].satisfied


def _lacking(offered: Sequence[Capability], manifest: Manifest) -> dict[str, int]:
    held = set()
    for capability in offered:
        if capability.id == PRESENT and isinstance(shards := capability.attrs.get("shards"), list):
            is_attested = any(str(shard).startswith(MARKER) for shard in shards)
            if not (
                is_attested and capability.state == "degraded"
            ):  # those are on a detached drive
                held.update(shards)
    return {shard.blake3: shard.size for shard in manifest.shards if shard.blake3 not in held}


def _free_bytes(offered: Sequence[Capability]) -> float | None:
    """The most that one tier has, since a model is not spread over several."""
    tiers = (c for c in offered if c.id.startswith("store.tier.") and c.state == "available")
    figures = (tier.attrs.get("free") for tier in tiers)
    return max((f for f in figures if type(f) in (int, float) and f is not None), default=None)
