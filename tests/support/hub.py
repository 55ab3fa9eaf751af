"""A stand-in for the Hugging Face hub on loopback, which the real client downloads from."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "c0" * 20


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        name, rest = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)/?(.*)", path).groups()
        if (files := self.server.repositories.get(name)) is None:
            self.reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        elif rest.startswith("resolve/"):
            content = files[file := rest.split("/", 2)[2]]
            if self.command == "GET":
                self.server.fetched.append(file)
            self.reply(200, content, {"ETag": f'"{hashlib.sha256(content).hexdigest()}"'})
        elif rest.startswith("tree/"):
            self.reply(200, json.dumps([entry(*file) for file in files.items()]).encode())
        else:
            siblings = [{"rfilename": file} for file in files]
            about = {"id": name, "sha": COMMIT, "siblings": siblings}
            self.reply(200, json.dumps(about).encode())

    def do_HEAD(self):
        self.do_GET()

    def reply(self, status, content, headers=None):
        self.send_response(status)
        common = {"Content-Length": len(content), "X-Repo-Commit": COMMIT}
        for name, value in (common | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def stand_in_hub(repositories):
    """`repositories` maps each id to its files' names and bytes. `fetched` notes the downloads."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.repositories = repositories
        hub.fetched, hub.url = [], f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()


def entry(path, content):
    digest = hashlib.sha256(content).hexdigest()
    large = {"oid": digest, "size": len(content), "pointerSize": 130}
    return {"type": "file", "path": path, "size": len(content), "oid": digest[:40], "lfs": large}
