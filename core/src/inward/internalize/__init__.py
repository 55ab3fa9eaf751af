"""What have I already read? Verified, leased context artifacts, in decapod's format 1.2.0."""

from typing import TYPE_CHECKING

from inward._lazy import lazy_exports

if TYPE_CHECKING:
    from inward.documents import Document, DocumentError, decode_text
    from inward.internalize._attachments import attach, detach, use
    from inward.internalize._build import BuildRequest
    from inward.internalize._cap import max_store_size
    from inward.internalize._cleanup import GcResult, RemoveResult, gc, remove
    from inward.internalize._conversions import Conversion
    from inward.internalize._create import create
    from inward.internalize._errors import (
        AdapterDamagedError,
        ArtifactExpiredError,
        ArtifactInUseError,
        ContextLengthError,
        InconsistentManifestError,
        LeaseExpiredError,
        MismatchError,
        ModelChangedError,
        ModelError,
        NotAttachedError,
        NotFetchedError,
        NotPermittedError,
        NotReplayableError,
        ProfileError,
        SourceChangedError,
        UnknownArtifactError,
    )
    from inward.internalize._history import history
    from inward.internalize._keys import content_key
    from inward.internalize._layout import check_name
    from inward.internalize._lease import Lease
    from inward.internalize._profiles import (
        answering_params,
        blaming,
        find_profile,
        load_runtime,
        model_for,
        profile_and_model_of,
        profile_of,
        resolve_model,
        split_params,
    )
    from inward.internalize._records import (
        AttachResult,
        CreateResult,
        DetachResult,
        Event,
        InspectResult,
        Manifest,
    )
    from inward.internalize._replay import ReplayResult, replay
    from inward.internalize._reporting import Build
    from inward.internalize._runtime import (
        Artifact,
        BatchMount,
        Completion,
        ConcurrentRuntime,
        EagerRuntime,
        Message,
        Mount,
        Options,
        Runtime,
        Tool,
        ToolCall,
    )
    from inward.internalize._schema import schemas
    from inward.internalize._supplying import Fetched
    from inward.internalize._survey import ArtifactSummary, ValidateResult, list_artifacts, validate
    from inward.internalize._verify import inspect, verify

__all__ = [
    "AdapterDamagedError",
    "Artifact",
    "ArtifactExpiredError",
    "ArtifactInUseError",
    "ArtifactSummary",
    "AttachResult",
    "BatchMount",
    "Build",
    "BuildRequest",
    "Completion",
    "ConcurrentRuntime",
    "ContextLengthError",
    "Conversion",
    "CreateResult",
    "DetachResult",
    "Document",
    "DocumentError",
    "EagerRuntime",
    "Event",
    "Fetched",
    "GcResult",
    "InconsistentManifestError",
    "InspectResult",
    "Lease",
    "LeaseExpiredError",
    "Manifest",
    "Message",
    "MismatchError",
    "ModelChangedError",
    "ModelError",
    "Mount",
    "NotAttachedError",
    "NotFetchedError",
    "NotPermittedError",
    "NotReplayableError",
    "Options",
    "ProfileError",
    "RemoveResult",
    "ReplayResult",
    "Runtime",
    "SourceChangedError",
    "Tool",
    "ToolCall",
    "UnknownArtifactError",
    "ValidateResult",
    "answering_params",
    "attach",
    "blaming",
    "check_name",
    "content_key",
    "create",
    "decode_text",
    "detach",
    "find_profile",
    "gc",
    "history",
    "inspect",
    "list_artifacts",
    "load_runtime",
    "max_store_size",
    "model_for",
    "profile_and_model_of",
    "profile_of",
    "remove",
    "replay",
    "resolve_model",
    "schemas",
    "split_params",
    "use",
    "validate",
    "verify",
]
# A question that is handed to a server needs only the first of these.
_MODULES = """
    _runtime _errors _records _layout _profiles _history _verify _attachments _lease _survey
    _conversions _cleanup _cap _build _reporting _supplying _create _keys _replay _schema
"""
__getattr__ = lazy_exports(
    __all__, *(f"{__name__}.{name}" for name in _MODULES.split()), "inward.documents"
)
