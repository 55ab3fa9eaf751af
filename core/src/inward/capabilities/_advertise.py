"""Runs the probes."""

from functools import partial
from itertools import islice

from inward._declarations import Probe
from inward._errors import expect
from inward._kernel import Kernel
from inward._values import Absent, Capability, Context

MAX_CAPABILITIES = 100_000  # from one probe; it stops an endless generator


def advertise(kernel: Kernel) -> list[Capability]:
    """What this node offers now, sorted by id. Repeats of an id keep their probes' order."""
    answers = kernel.consult(kernel.providers(Probe), partial(_run, kernel.context()))
    found = [item for _, items in answers if not isinstance(items, Absent) for item in items]
    return sorted(found, key=lambda capability: capability.id)


def _run(context: Context, probe: Probe) -> list[Capability]:
    given = probe.run(context)
    if given is None or isinstance(given, Absent):
        return []
    found = list(islice(given, MAX_CAPABILITIES + 1))
    if len(found) > MAX_CAPABILITIES:
        raise ValueError(f"gave more than {MAX_CAPABILITIES:,} capabilities")
    return [expect(item, Capability) for item in found]
