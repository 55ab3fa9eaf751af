"""Tells external storage from internal."""

import os
from pathlib import Path

from inward._declarations import TierResolver
from inward._kernel import Kernel


def external_mount(kernel: Kernel, path: Path) -> Path | None:
    """The mount point of the external drive that holds `path`, or `None` if it is internal.

    Links are followed first, since a cache folder is often a link onto a drive.
    """
    real, context = Path(os.path.realpath(path)), kernel.context()

    def resolve(resolver: TierResolver) -> Path | None:
        mount = resolver.resolve(real, context)
        return None if mount is None else Path(mount)

    answers = kernel.consult(kernel.providers(TierResolver), resolve)
    return next((mount for _, mount in answers if isinstance(mount, Path)), None)
