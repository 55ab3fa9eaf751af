"""One error for each way in which an artifact is refused."""

from inward._errors import InwardError

CREATE_AGAIN = "Run the same `inward internalize create` again, which rebuilds it."


class ProfileError(InwardError):
    """The profile is unknown, or failed."""

    code = "E_PROFILE"


class ModelError(InwardError):
    """The model cannot be found or used."""

    code = "E_MODEL"


class ContextLengthError(InwardError):
    """A document or prompt does not fit the model's window. Nothing is ever cut to fit."""

    code = "E_CONTEXT_LENGTH"


class UnknownArtifactError(InwardError):
    """The store has no such artifact."""

    code = "E_UNKNOWN_ARTIFACT"


class NotFetchedError(InwardError):
    """No supplier had the artifact, and it was not to be built. `warnings` may say why."""

    code = "E_NOT_FETCHED"

    def __init__(self, source: str, warnings: tuple[str, ...]) -> None:
        message = " ".join(warnings) or f"No supplier has an artifact of {source}."
        super().__init__(message, recovery="Have it read here, or on a node that shares it.")
        self.warnings = warnings


class ArtifactExpiredError(InwardError):
    """The artifact's time to live is over."""

    code = "E_ARTIFACT_EXPIRED"


class MismatchError(InwardError):
    """Something is not what the artifact was made from. `actual` is `None` if it is missing."""

    def __init__(self, what: str, *, expected: str, actual: str | None, recovery: str) -> None:
        super().__init__(
            f"{what}: expected {expected}, found {actual or 'nothing'}.", recovery=recovery
        )
        self.expected = expected
        self.actual = actual


class SourceChangedError(MismatchError):
    """The source has other content than was read."""

    code = "E_SOURCE_CHANGED"


class AdapterDamagedError(MismatchError):
    """The adapter has other content than was built."""

    code = "E_ADAPTER_DAMAGED"


class ModelChangedError(MismatchError):
    """The model has other content than the artifact is bound to."""

    code = "E_MODEL_CHANGED"


class InconsistentManifestError(InwardError):
    """The manifest contradicts itself, its folder or its seal."""

    code = "E_MANIFEST_INCONSISTENT"


class NotPermittedError(InwardError):
    """The artifact's contract does not admit this tool or scope."""

    code = "E_NOT_PERMITTED"


class NotAttachedError(InwardError):
    """The session has no lease on the artifact."""

    code = "E_NOT_ATTACHED"


class LeaseExpiredError(NotAttachedError):
    """The lease has run out, or was for an adapter that has since been rebuilt."""

    code = "E_LEASE_EXPIRED"


class ArtifactInUseError(InwardError):
    """A live lease keeps the artifact from being removed."""

    code = "E_ARTIFACT_IN_USE"


class NotReplayableError(InwardError):
    """The artifact makes no promise that a second build gives the same bytes."""

    code = "E_NOT_REPLAYABLE"
