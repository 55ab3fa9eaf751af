"""The public names, gathered."""

from inward_models._adopting import adopt, export, import_model
from inward_models._checking import ModelReport, list_models, verify
from inward_models._folders import BEHAVIOUR_PATTERNS
from inward_models._manifest import Export
from inward_models._placement import Placement, place
from inward_models._registry import forget, hide
from inward_models._stores import Discovery, discover
from inward_models._trust import revoke, trust
from inward_models._using import use

__all__ = [
    "BEHAVIOUR_PATTERNS",
    "Discovery",
    "Export",
    "ModelReport",
    "Placement",
    "adopt",
    "discover",
    "export",
    "forget",
    "hide",
    "import_model",
    "list_models",
    "place",
    "revoke",
    "trust",
    "use",
    "verify",
]
