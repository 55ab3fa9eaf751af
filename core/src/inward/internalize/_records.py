"""The records of format 1.2.0. Their keys and meaning are decapod's, which reads them too."""

from datetime import datetime
from typing import Any, Literal, TypeAlias

from attrs import field, frozen

from inward._values import OMIT, OMIT_IF_EMPTY
from inward.internalize._layout import ID_PATTERN

SCHEMA_VERSION = "1.2.0"
FETCH = "internalize.fetch"  # in the provenance, with the actor SUPPLIER:MAKER
DEFAULT_TOOL = "inward-cli"
DEFAULT_TOOLS = (DEFAULT_TOOL, "decapod-cli")

Determinism: TypeAlias = Literal["deterministic", "best_effort"]
ArtifactStatus: TypeAlias = Literal[
    "expired", "integrity-failed", "stranded", "best-effort", "valid"
]
SourceVerification: TypeAlias = Literal[
    "verified",
    "mismatch",
    "best-effort-source-unavailable",
    "best-effort-stdin-source",
    "best-effort-nonlocal-source",
]


def _schema(**keywords: object) -> dict[str, Any]:
    """Field metadata: what the JSON Schema says beyond the field's type."""
    return {"schema": keywords}


@frozen(kw_only=True)
class ProvenanceEntry:
    """Who did what to an artifact, and when."""

    op: str
    timestamp: datetime
    actor: str
    inputs_hash: str


@frozen(kw_only=True)
class ReplayRecipe:
    """The command that builds the artifact again."""

    mode: Literal["replayable", "non_replayable"]
    command: str
    args: tuple[str, ...]
    env: dict[str, str]
    reason: str


@frozen(kw_only=True)
class Contract:
    """What the artifact may be used for, and by which tools."""

    allowed_scopes: tuple[str, ...]
    permitted_tools: tuple[str, ...]
    allow_code_gen: bool

    def admits(self, tool: str) -> bool:
        """Whether `tool` may lease it. What decapod made for itself alone admits inward too."""
        tools = self.permitted_tools
        return "*" in tools or tool in (DEFAULT_TOOLS if tools == DEFAULT_TOOLS[1:] else tools)


@frozen(kw_only=True)
class RiskTier:
    """The risk of each operation."""

    creation: str = "compute-risky"
    attach: str = "behavior-changing"
    inspect: str = "read-only"


@frozen(kw_only=True)
class Manifest:
    """Binds an adapter to the source, model and program that made it. Hashes are SHA-256."""

    schema_version: str = field(default=SCHEMA_VERSION, metadata=_schema(const=SCHEMA_VERSION))
    id: str = field(metadata=_schema(pattern=f"^{ID_PATTERN}$"))
    source_hash: str = field(metadata=_schema(pattern="^[a-f0-9]{64}$"))
    source_path: str
    extraction_method: str
    chunking_params: dict[str, Any]
    base_model_id: str
    internalizer_profile: str
    internalizer_version: str
    adapter_format: str
    created_at: datetime
    ttl_seconds: int = field(metadata=_schema(minimum=0))
    expires_at: datetime | None = field(default=None, metadata=OMIT_IF_EMPTY)
    provenance: tuple[ProvenanceEntry, ...]
    replay_recipe: ReplayRecipe
    adapter_hash: str
    adapter_path: str
    capabilities_contract: Contract
    risk_tier: RiskTier
    determinism_class: Determinism
    binary_hash: str = field(metadata=_schema(minLength=1))
    runtime_fingerprint: str = field(metadata=_schema(minLength=1))

    @property
    def origin(self) -> tuple[str, str] | None:
        """The supplier that fetched the adapter and who had made it, unless it was built here."""
        actors = (entry.actor.partition(":") for entry in self.provenance if entry.op == FETCH)
        return next(((supplier, maker) for supplier, _, maker in actors), None)

    def is_expired(self, now: datetime) -> bool:
        """Whether its time to live is over."""
        return self.expires_at is not None and now >= self.expires_at


@frozen(kw_only=True)
class Seal:
    """inward's addition to the format: BLAKE3 hashes, and the parameters that went into the id."""

    schema_version: int = 1
    manifest_blake3: str
    adapter_blake3: str
    params: dict[str, Any]
    model_id: str | None = field(default=None, metadata=OMIT_IF_EMPTY)
    extras: dict[str, str] = field(factory=dict, metadata=OMIT_IF_EMPTY)
    of_text_alone: bool = False

    @property
    def made_with(self) -> str | None:
        """The model's id. Release 0.1.0 has it only where the profile bound it."""
        found = self.model_id or self.params.get("model_id")
        return found if isinstance(found, str) else None


@frozen(kw_only=True)
class LeaseRecord:
    """A session's right to use one adapter until `lease_expires_at`."""

    schema_version: str = SCHEMA_VERSION
    artifact_id: str
    session_id: str
    tool: str
    lease_id: str
    lease_seconds: int
    mounted_at: datetime
    lease_expires_at: datetime
    adapter_hash: str
    source_verification: SourceVerification
    capabilities_contract: Contract
    risk_classification: str


@frozen(kw_only=True)
class Event:
    """An attach, a detach or an expiry. Only an attach has the fields from `tool` on."""

    op: Literal["internalize.attach", "internalize.detach", "internalize.expire"]
    artifact_id: str
    session_id: str
    lease_id: str
    timestamp: datetime
    tool: str | None = field(default=None, metadata=OMIT_IF_EMPTY)
    lease_seconds: int | None = field(default=None, metadata=OMIT_IF_EMPTY)
    lease_expires_at: datetime | None = field(default=None, metadata=OMIT_IF_EMPTY)
    adapter_hash: str | None = field(default=None, metadata=OMIT_IF_EMPTY)
    source_verification: SourceVerification | None = field(default=None, metadata=OMIT_IF_EMPTY)
    capabilities_contract: Contract | None = field(default=None, metadata=OMIT_IF_EMPTY)
    risk_classification: str | None = field(default=None, metadata=OMIT_IF_EMPTY)


@frozen(kw_only=True)
class CreateResult:
    """What `create` gives. `rebuild_reason` says why an existing artifact was no cache hit.

    `fetched` says that a supplier had it, and `warnings` what went wrong with the suppliers.
    """

    schema_version: str = SCHEMA_VERSION
    success: bool = True
    artifact_id: str
    artifact_path: str
    cache_hit: bool
    manifest: Manifest
    source_hash: str
    adapter_hash: str
    rebuild_reason: str | None = field(default=None, metadata=OMIT)
    fetched: bool = field(default=False, metadata=OMIT)
    warnings: tuple[str, ...] = field(default=(), metadata=OMIT)


@frozen(kw_only=True)
class AttachResult:
    """What `attach` gives. `expires_at` is the artifact's own expiry."""

    schema_version: str = SCHEMA_VERSION
    success: bool = True
    artifact_id: str
    session_id: str
    tool: str
    attached_at: datetime
    lease_id: str
    lease_seconds: int
    lease_expires_at: datetime
    expires_at: datetime | None
    capabilities_contract: Contract
    risk_classification: str
    source_verification: SourceVerification
    provenance_entry: ProvenanceEntry


@frozen(kw_only=True)
class DetachResult:
    """What `detach` gives."""

    schema_version: str = SCHEMA_VERSION
    success: bool = True
    artifact_id: str
    session_id: str
    detached_at: datetime
    lease_id: str
    detached: bool = True


@frozen(kw_only=True)
class Integrity:
    """The outcome of each check of an artifact."""

    source_hash_valid: bool
    source_verification: SourceVerification
    adapter_hash_valid: bool
    manifest_consistent: bool
    expired: bool
    replayable_claim_valid: bool


@frozen(kw_only=True)
class InspectResult:
    """What `inspect` gives. `problems` says in words what each failed check found."""

    schema_version: str = SCHEMA_VERSION
    artifact_id: str
    manifest: Manifest
    integrity: Integrity
    status: ArtifactStatus
    problems: tuple[str, ...] = field(default=(), metadata=OMIT)
