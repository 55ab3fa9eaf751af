"""A llama-server of our own on loopback, with one slot."""

import json
import os
import re
import secrets
import socket
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import inward
from inward.internalize import ModelError, ProfileError
from inward.processes import contained
from inward_llamacpp._program import NAME, find_program

_HOST = "127.0.0.1"
_START_SECONDS = _SILENCE_SECONDS = 900  # a large model on a slow drive; one batch on a slow CPU
_LOG_TAIL_BYTES = 8192
_MAX_LOG_BYTES = 1 << 20
_ERROR_LINE = re.compile(r"\berror\b|failed|unknown|invalid", re.IGNORECASE)
# How the server gives up on a text that has part of a character in it. The text then ends there.
_BROKEN_CHARACTER = re.compile("Failed to parse input at pos|does not match the expected")
_LOG_PREFIX = re.compile(r"^[\d.]+ [A-Z] ")


class Server:
    """Hold `lock` while you rely on the slot. `slot` is a note of what it holds, or `None`."""

    def __init__(self, model: inward.Model, params: Mapping[str, Any]) -> None:
        self.lock = threading.Lock()
        self.slot: object = None
        self._key = secrets.token_urlsafe()  # loopback is open to every user of the machine
        with socket.create_server((_HOST, 0)) as placeholder:
            self._port = placeholder.getsockname()[1]
        with ExitStack() as stack:
            self._links = Path(stack.enter_context(TemporaryDirectory(prefix="inward-slots-")))
            self._log = stack.enter_context(TemporaryFile("a+b", buffering=0))
            options = {
                "--model": model.path,
                "--host": _HOST,
                "--port": self._port,
                "--parallel": 1,
                "--ctx-size": params["window"],
                "--cache-type-k": params["cache_type"],
                "--cache-type-v": params["cache_type"],
                "--cache-ram": 0,  # its own cache of prompts would bring back unverified state
                "--slot-save-path": self._links,
            }
            words = [str(word) for pair in options.items() for word in pair]
            # Without --swa-full, a sliding-window model restores a slot and then reuses none of it.
            command = [find_program().path, *words, "--jinja", "--swa-full"]
            env = os.environ | {"LLAMA_API_KEY": self._key}
            self._process = stack.enter_context(
                contained(command, stdout=self._log, stderr=self._log, env=env)
            )
            self._await_start(model)
            self.window: int = self.call("/props")["default_generation_settings"]["n_ctx"]
            self.stop = stack.pop_all().close

    @property
    def has_died(self) -> bool:
        return self._process.poll() is not None

    def call(self, route: str, body: Mapping[str, Any] | None = None) -> Any:
        """One request, and its JSON result."""
        with self._request(route, body) as response:
            return json.load(response)

    def complete(self, prompt: list[int], **options: Any) -> Generator[dict[str, Any], None, None]:
        """The events of a completion. Each has the server's counters, and closing it cancels."""
        self.slot = None
        reporting = {"stream": True, "return_progress": True, "timings_per_token": True}
        body = {"prompt": prompt, "id_slot": 0, "cache_prompt": True, **reporting, **options}
        counted = None
        with self._request("/completion", body) as response:
            for line in response:
                if line.startswith((b"data:", b"error:")):
                    event = json.loads(line.partition(b":")[2].decode(errors="replace"))
                    if "content" not in event:
                        if not counted or not _BROKEN_CHARACTER.search(str(event)):
                            raise self._refusal(event)
                        event = counted | {"content": "", "stop": True, "stop_type": "limit"}
                    counted = event if "timings" in event else counted
                    yield event
                    if event["stop"]:
                        return
            raise ConnectionResetError("its answer broke off")

    def transfer(self, action: str, path: Path) -> Any:
        """`save` or `restore` the slot. The server takes only names in its folder, hence a link."""
        self.slot, link = None, self._links / "slot"
        link.symlink_to(path)
        try:
            return self.call(f"/slots/0?action={action}", {"filename": link.name})
        finally:
            link.unlink()

    @contextmanager
    def _request(self, route: str, body: Mapping[str, Any] | None) -> Iterator[HTTPResponse]:
        if os.fstat(self._log.fileno()).st_size > _MAX_LOG_BYTES:
            self._log.truncate(0)
        try:
            with self._open(route, body) as response:
                if response.status != 200:
                    raise self._refusal(json.load(response))
                yield response
        except (OSError, HTTPException, json.JSONDecodeError) as error:
            with suppress(TimeoutExpired):
                self._process.wait(1)
            raise ProfileError(
                f"{NAME} {self._ending() or f'does not answer: {error}'}.{self._complaints()}",
                recovery="Try again: it is started anew. If it was killed, check the free memory.",
                code="E_RUNTIME",
            ) from error

    @contextmanager
    def _open(self, route: str, body: Mapping[str, Any] | None) -> Iterator[HTTPResponse]:
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        with closing(HTTPConnection(_HOST, self._port, timeout=_SILENCE_SECONDS)) as connection:
            method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
            connection.request(method, route, content, headers)
            with connection.getresponse() as response:
                yield response

    def _await_start(self, model: inward.Model) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self.has_died and time.monotonic() < deadline:
            with suppress(OSError, HTTPException), self._open("/health", None) as response:
                if response.status == 200:
                    return
            time.sleep(0.02)
        raise ModelError(
            f"{NAME} cannot load {model.name}: it {self._ending() or 'never got ready'}."
            + self._complaints(),
            recovery="Try a newer llama.cpp or, to need less memory, --param window=N.",
        )

    def _ending(self) -> str | None:
        if (code := self._process.poll()) is None:
            return None
        return f"was killed by signal {-code}" if code < 0 else f"exited with {code}"

    def _complaints(self) -> str:
        """The first errors near the end of its log, since the later ones only follow from them."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        lines = self._log.read().decode(errors="replace").splitlines()
        errors = [_LOG_PREFIX.sub("", line) for line in lines if " E " in line[:20]]
        errors = errors or [line for line in lines if _ERROR_LINE.search(line)]
        return "".join(f"\n{line:.300}" for line in list(dict.fromkeys(errors))[:5])

    @staticmethod
    def _refusal(reply: Mapping[str, Any]) -> inward.InwardError:
        return inward.InwardError(
            f"{NAME} refused the request: {reply.get('error', reply).get('message')}",
            recovery="Check that the model has a chat template that takes these turns.",
            code="E_RUNTIME",
        )
