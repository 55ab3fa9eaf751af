"""The public names, gathered."""

from inward_ask._asking import Answer, ask
from inward_ask._host import Host
from inward_ask._options import add_recipe_options
from inward_ask._streams import Ending, Generate, gather
from inward_ask._subjects import Subject, find_subject, lease_subject

__all__ = [
    "Answer",
    "Ending",
    "Generate",
    "Host",
    "Subject",
    "add_recipe_options",
    "ask",
    "find_subject",
    "gather",
    "lease_subject",
]
