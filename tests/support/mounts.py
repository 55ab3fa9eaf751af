"""Real mounts, in a namespace of their own, so that nothing outlives a test."""

import shutil
import subprocess
from pathlib import Path

from support import Cli, need


class Mounts:
    def __enter__(self):
        need(shutil.which("unshare") and shutil.which("nsenter"), "util-linux")
        command = ["unshare", "--map-root-user", "--mount", "cat"]
        self._holder = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._holder.stdin.write(b"!")
        need(self._holder.stdout.read(1), "permission to make a mount namespace")
        self.prefix = [
            "nsenter",
            f"--target={self._holder.pid}",
            "-U",
            "-m",
            "--preserve-credentials",
        ]
        return self

    def __exit__(self, *_):
        self._holder.communicate()

    def run(self, *command):
        subprocess.run([*self.prefix, *map(str, command)], check=True)

    def tmpfs(self, folder, size):
        """Mount a small disk, and give the path at which this process can reach it."""
        folder.mkdir(parents=True, exist_ok=True)
        self.run("mount", "-t", "tmpfs", "-o", f"size={size}", "disk", folder)
        return Path(f"/proc/{self._holder.pid}/root{folder}")


class PlacedCli(Cli):
    """Runs in an empty /srv, so that paths are the same on every machine. It is at `outside`."""

    def __init__(self, mounts):
        self.outside = mounts.tmpfs(place := Path("/srv"), "2G")
        super().__init__(place / "home", place / "site")
        self.command = [*mounts.prefix, f"--wdns={place}", *self.command]

    def env(self, **extra):
        return super().env(LOGNAME="agent", **extra)
