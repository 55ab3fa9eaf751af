"""The model registry: adopts models where they lie, and knows each by its content."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import inward

if TYPE_CHECKING:
    from inward_models._adopting import adopt, export, import_model
    from inward_models._checking import ModelReport, list_models, verify
    from inward_models._folders import BEHAVIOUR_PATTERNS
    from inward_models._manifest import Export, ModelFile
    from inward_models._names import home_default
    from inward_models._placement import Placement, place
    from inward_models._registry import forget, hide
    from inward_models._stores import Discovery, discover
    from inward_models._trust import Trust, check_signer, is_signed, revoke, sign_message, trust
    from inward_models._using import adopt_fetched

__all__ = [
    "BEHAVIOUR_PATTERNS",
    "DEFAULT_MODEL",
    "Discovery",
    "Export",
    "ModelFile",
    "ModelReport",
    "Placement",
    "Trust",
    "adopt",
    "adopt_fetched",
    "check_signer",
    "discover",
    "export",
    "forget",
    "hide",
    "home_default",
    "import_model",
    "is_signed",
    "list_models",
    "place",
    "revoke",
    "sign_message",
    "trust",
    "verify",
]
_MODULES = (
    "_names",
    "_manifest",
    "_folders",
    "_registry",
    "_trust",
    "_checking",
    "_stores",
    "_adopting",
    "_using",
    "_placement",
)
__getattr__ = inward.lazy_exports(__all__, *(f"{__name__}.{name}" for name in _MODULES))

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
"""Small enough for any machine, and of a kind that every engine runs."""

_COMMANDS = {
    "discover": "the models in the Hugging Face cache and the Ollama store",
    "adopt": "hash and sign a model where it lies",
    "list": "the adopted models",
    "verify": "check a model's files; exits 1 unless it is ready",
    "hide": "keep a model usable, but do not advertise it",
    "unhide": "advertise it again",
    "forget": "drop a model from the registry, and leave its files",
    "export": "print a model's signed manifest, for another node",
    "import": "take in a signed manifest from another node",
    "trust": "pin a signer's key, or show the pinned ones",
    "revoke": "refuse a key, a model or a shard from now on",
    "place": "choose the node that should run a model",
}


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    yield inward.Command(
        "models", description="the models on this node", order=15, section="upkeep"
    )
    yield from inward.subcommands(
        "models", f"{__name__}._commands", _COMMANDS, arguments=f"{__name__}._arguments"
    )


@inward.hookimpl
def inward_model_resolvers() -> Iterator[inward.ModelResolver]:
    yield inward.ModelResolver(
        "registry", f"{__name__}._using:resolve", identify=f"{__name__}._using:identify", order=10
    )
    yield inward.ModelResolver("names", f"{__name__}._names:resolve", order=20)
    yield inward.ModelResolver("huggingface", f"{__name__}._hub:resolve", order=50)
    # Late, so that a resolver that can download may first complete the snapshot.
    yield inward.ModelResolver("huggingface-cache", f"{__name__}._using:resolve_cached", order=90)


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    yield inward.Probe("models", f"{__name__}._advertising:probe", order=30)


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("models", f"{__name__}._advertising:health", order=5)
    yield inward.HealthCheck(
        "node-key", f"{__name__}._trust:check_node_key", order=6, thorough=True
    )
