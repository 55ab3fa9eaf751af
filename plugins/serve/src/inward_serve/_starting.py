"""Starts and stops the resident server."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import inward
from inward.storage import is_locked, locked, open_private
from inward_serve._client import Client, knock
from inward_serve._doors import RESIDENT, Line, doors_folder, environment

_START_SECONDS = _STOP_SECONDS = 30
_POLL_SECONDS = 0.005


def start_resident(kernel: inward.Kernel) -> Client:
    """It takes the place of any that runs with other plugins or settings. Raises `OSError`."""
    link, log = _link(kernel.home), kernel.home / "serve" / "resident.log"
    with locked(link.with_suffix(".lock")):
        if client := knock(kernel, link):
            return client  # another question has just started it
        former = _target_of(link)
        with open_private(log, "wb") as output:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", "inward_serve._resident", kernel.home],
                cwd=kernel.home,  # or it would keep a drive from being ejected
                env=environment() | {"INWARD_HOME": os.fspath(kernel.home)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        deadline = time.monotonic() + _START_SECONDS
        while _target_of(link) in (None, former) and server.poll() is None:
            if time.monotonic() > deadline:
                break
            time.sleep(_POLL_SECONDS)
        if client := knock(kernel, link):
            return client
        server.terminate()  # so that it takes its door away
        with suppress(subprocess.TimeoutExpired):
            server.wait(_START_SECONDS / 10)
        server.kill()
        server.wait()
    raise ConnectionRefusedError(f"the resident server did not start. See {log}.")


def stop_resident(home: Path) -> bool:
    """Says whether one was running. It has ended when this returns."""
    link = _link(home)
    try:
        with closing(Line.to(link)) as line:
            line.send(stop=True)
            pid = line.receive()["pid"]
    except OSError:
        if link.is_symlink():
            link.unlink(missing_ok=True)
        return False
    deadline = time.monotonic() + _STOP_SECONDS
    while is_locked(alive_path(home, pid)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    if is_locked(alive_path(home, pid)):
        os.kill(pid, signal.SIGKILL)
    return True


def alive_path(home: Path, pid: int) -> Path:
    """A resident holds this lock until its models are unloaded."""
    return doors_folder(home) / f"{pid}.lock"


def _link(home: Path) -> Path:
    return doors_folder(home) / f"{RESIDENT}.door"


def _target_of(link: Path) -> Path | None:
    with suppress(OSError):
        return link.readlink()
    return None
