"""What can this node do? The capabilities that its probes find."""

from inward.capabilities._advertise import advertise
from inward.capabilities._tiers import external_mount

__all__ = ["advertise", "external_mount"]
