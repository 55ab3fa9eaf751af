"""What have I already read? Verified, leased context artifacts, in decapod's format 1.2.0."""

from inward.internalize._build import BuildRequest
from inward.internalize._create import create
from inward.internalize._documents import Document, decode_text
from inward.internalize._errors import (
    AdapterDamagedError,
    ArtifactExpiredError,
    ContextLengthError,
    DocumentError,
    InconsistentManifestError,
    LeaseExpiredError,
    MismatchError,
    ModelChangedError,
    ModelError,
    NotAttachedError,
    NotPermittedError,
    ProfileError,
    SourceChangedError,
    UnknownArtifactError,
    UnsafePathError,
)
from inward.internalize._history import history
from inward.internalize._leases import Lease, attach, detach, use
from inward.internalize._profiles import (
    blaming,
    find_profile,
    model_for,
    profile_and_model_of,
    resolve_model,
)
from inward.internalize._records import (
    AttachResult,
    CreateResult,
    DetachResult,
    InspectResult,
    Manifest,
)
from inward.internalize._runtime import Artifact, Completion, Message, Mount, Options, Runtime
from inward.internalize._verify import inspect, verify

__all__ = [
    "AdapterDamagedError",
    "Artifact",
    "ArtifactExpiredError",
    "AttachResult",
    "BuildRequest",
    "Completion",
    "ContextLengthError",
    "CreateResult",
    "DetachResult",
    "Document",
    "DocumentError",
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
    "NotPermittedError",
    "Options",
    "ProfileError",
    "Runtime",
    "SourceChangedError",
    "UnknownArtifactError",
    "UnsafePathError",
    "attach",
    "blaming",
    "create",
    "decode_text",
    "detach",
    "find_profile",
    "history",
    "inspect",
    "model_for",
    "profile_and_model_of",
    "resolve_model",
    "use",
    "verify",
]
