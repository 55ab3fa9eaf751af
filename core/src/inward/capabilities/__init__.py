"""What can this node do? The capabilities that its probes find, and who they satisfy."""

from inward.capabilities._advertise import advertise
from inward.capabilities._nfd import feature_file
from inward.capabilities._requirements import Predicate, Requirement, Verdict, check
from inward.capabilities._tiers import external_mount, is_mounted, mount_points

__all__ = [
    "Predicate",
    "Requirement",
    "Verdict",
    "advertise",
    "check",
    "external_mount",
    "feature_file",
    "is_mounted",
    "mount_points",
]
