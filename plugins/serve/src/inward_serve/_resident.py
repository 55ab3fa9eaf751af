"""The server in the background, as a program. It has a private door, and nothing else."""

import os
import signal
import sys

import inward
from inward.storage import locked
from inward_ask import Host
from inward_serve._doorman import Doorman
from inward_serve._doors import RESIDENT
from inward_serve._settings import Settings
from inward_serve._starting import alive_path

_UPKEEP_SECONDS = 0.5


def serve(kernel: inward.Kernel) -> None:
    """Until it is told to stop; or has no request in hand, and is idle or was replaced."""
    settings = kernel.settings("serve", Settings)
    host = Host(
        kernel,
        max_adapter_bytes=settings.max_adapter_bytes,
        max_models=settings.max_models,
        idle_seconds=settings.idle_seconds,
        one_caller=True,
    )
    door = Doorman(
        kernel, RESIDENT, lambda request, shown: host.answer(request, progress=shown), strict=True
    )
    signal.signal(signal.SIGTERM, lambda *_: door.stop_requested.set())
    with locked(alive_path(kernel.home, os.getpid())), host, door:
        while not door.stop_requested.wait(_UPKEEP_SECONDS):
            idle = door.idle_seconds
            if idle is not None and (idle >= settings.idle_seconds or not door.is_announced):
                break
            host.unload_idle()


if __name__ == "__main__":
    serve(inward.Kernel.load(home=sys.argv[1]))
