"""A real S3 server on loopback: rclone's, over a folder."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from support import need, wait_until
from support.stores import free_port


def s3_table(port):
    """The `[share]` table for the bucket `team` at a port."""
    options = {
        "endpoint": f"http://127.0.0.1:{port}",
        "region": "us-east-1",
        "access_key_id": "key",
        "secret_access_key": "secret",
    }
    return {"url": "s3://team/inward", "options": options}


@contextmanager
def s3_server(folder, *flags):
    need(shutil.which("rclone"), "rclone")
    (folder / "team").mkdir(parents=True, exist_ok=True)
    port = free_port()
    # With a cache time of 0, a busy rclone now and then hangs in an upload.
    own = f"--addr=127.0.0.1:{port}", "--auth-key=key,secret", "--config=", "--dir-cache-time=1ms"

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        ["rclone", "serve", "s3", *own, *flags, folder], stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_until(is_up)
            yield s3_table(port)
        finally:
            server.kill()
