"""Temporal's real development server, on loopback."""

import shutil
import subprocess
from contextlib import contextmanager

from support import need, wait_until
from support.stores import free_port


@contextmanager
def temporal_server():
    need(shutil.which("temporal"), "temporal")
    address = f"127.0.0.1:{(port := free_port())}"
    command = ["temporal", "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as server:
        try:
            health = ["temporal", "operator", "cluster", "health", "--address", address]
            wait_until(lambda: subprocess.call(health, **quiet) == 0)
            yield address
        finally:
            server.kill()
