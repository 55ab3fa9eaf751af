"""The public names, gathered."""

from inward_assistant._assistant import Assistant
from inward_assistant._definition import Definition
from inward_assistant._engine import Catalog, Engine
from inward_assistant._rounds import Rounds, run_id_of
from inward_assistant.rules import Session

__all__ = ["Assistant", "Catalog", "Definition", "Engine", "Rounds", "Session", "run_id_of"]
