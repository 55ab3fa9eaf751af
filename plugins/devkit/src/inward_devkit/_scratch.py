"""The kernel that a trial works in."""

from pathlib import Path

import inward


def scratch_kernel(kernel: inward.Kernel, home: Path, *extra: object) -> inward.Kernel:
    """The same plugins and config on another home. No observer hears of what is made up there."""
    muted = [f"observer:{observer.name}" for observer in kernel.declared(inward.Observer)]
    plugins = {**kernel.config.get("plugins", {}), "disable": [*kernel.disabled, *muted]}
    return inward.Kernel.load(home=home, config={**kernel.config, "plugins": plugins}, extra=extra)
