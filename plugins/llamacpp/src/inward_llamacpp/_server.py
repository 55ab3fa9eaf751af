"""A llama.cpp server of our own on loopback, and the requests that we make of it."""

import json
import os
import re
import secrets
import shutil
import socket
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import TemporaryFile
from typing import Any

import inward
from inward.internalize import ProfileError
from inward.processes import contained
from inward.storage import locked, make_folder, refuse_link
from inward_llamacpp._failures import complaints, ending_of, load_failure
from inward_llamacpp._programs import Launch, Program

_HOST = "127.0.0.1"
_START_SECONDS = _SILENCE_SECONDS = 900  # a large model on a slow drive; one batch on a slow CPU
_POLL_SECONDS = 0.004
# By default a waiting thread spins for milliseconds. Two servers on the same cores then starve
# each other, and each answers ten times slower.
_BRIEF_SPINNING = {"GOMP_SPINCOUNT": "2000"}
_MAX_LOG_BYTES = 1 << 20
# How the server gives up on a text that has part of a character in it. The text then ends there.
_BROKEN_CHARACTER = re.compile("Failed to parse input at pos|does not match the expected")


class Server:
    """Loads the model from the moment that it is made. `await_start` waits until it has.

    `launch` is given the port and the folder for slots.
    """

    def __init__(self, home: Path, program: Program, launch: Callable[..., Launch]) -> None:
        self._name, self.library = program.name, program.library
        self._key = secrets.token_urlsafe()  # loopback is open to every user of the machine
        with socket.create_server((_HOST, 0)) as placeholder:
            port = placeholder.getsockname()[1]
        with ExitStack() as stack:
            self.launch = launch(port=port, slot_folder=stack.enter_context(_slot_folder(home)))
            self._log = stack.enter_context(TemporaryFile("a+b", buffering=0))
            env = {**_BRIEF_SPINNING, **os.environ, "LLAMA_API_KEY": self._key}
            if not self.launch.is_mapped:  # its flag was renamed, and an unknown one is an error
                env = {"LLAMA_ARG_MMAP": "0", "LLAMA_ARG_LOAD_MODE": "none", **env}
            self._process = stack.enter_context(
                contained(program.command(self.launch), stdout=self._log, stderr=self._log, env=env)
            )
            self.stop = stack.pop_all().close

    @property
    def has_died(self) -> bool:
        return self._process.poll() is not None

    @property
    def log(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def await_start(self, model: inward.Model) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self.has_died and time.monotonic() < deadline:
            with suppress(OSError, HTTPException), self._open("/health", None) as response:
                if response.status == 200:
                    return
            time.sleep(_POLL_SECONDS)
        raise load_failure(self._name, model, self._process.poll(), complaints(self._log))

    def call(self, route: str, body: Mapping[str, Any] | None = None) -> Any:
        """One request, and its JSON result."""
        with self._request(route, body) as response:
            return json.load(response)

    def complete(
        self, slot: int, prompt: list[int], **options: Any
    ) -> Generator[dict[str, Any], None, None]:
        """The events of a completion. Each has the server's counters, and closing it cancels."""
        reporting = {"stream": True, "return_progress": True, "timings_per_token": True}
        body = {"prompt": prompt, "id_slot": slot, "cache_prompt": True, **reporting, **options}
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

    def erase(self, slot: int) -> None:
        self.call(f"/slots/{slot}?action=erase", {})

    def save(self, slot: int, path: Path) -> None:
        """Write a slot's state to a file."""
        with self._own_file(slot) as own:
            self.call(f"/slots/{slot}?action=save", {"filename": own.name})
            shutil.move(own, path)

    def restore(self, slot: int, path: Path) -> int:
        """Read a slot's state from a file, and give how many tokens it had."""
        with self._own_file(slot) as own:
            try:
                own.symlink_to(path)
            except OSError:  # Windows lets few users make a link
                shutil.copyfile(path, own)
            result = self.call(f"/slots/{slot}?action=restore", {"filename": own.name})
        return int(result["n_restored"])

    @contextmanager
    def _own_file(self, slot: int) -> Iterator[Path]:
        """The server takes only names in its own folder."""
        path = self.launch.slot_folder / f"slot-{slot}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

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
            ending = ending_of(self._process.poll()) or f"does not answer: {error}"
            raise ProfileError(
                f"{self._name} {ending}.{complaints(self._log)}",
                recovery="Try again: it is started anew. If it was killed, check the free memory.",
                code="E_RUNTIME",
            ) from error

    @contextmanager
    def _open(self, route: str, body: Mapping[str, Any] | None) -> Iterator[HTTPResponse]:
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        connection = HTTPConnection(_HOST, self.launch.port, timeout=_SILENCE_SECONDS)
        with closing(connection):
            method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
            connection.request(method, route, content, headers)
            with connection.getresponse() as response:
                yield response

    def _refusal(self, reply: Mapping[str, Any]) -> inward.InwardError:
        message = f"{self._name} refused the request: {reply.get('error', reply).get('message')}"
        if "schema" in message.lower():
            return inward.UsageError(message, recovery="Correct the schema, or simplify it.")
        return inward.InwardError(
            message,
            recovery="Check the free disk space, or try another build of llama.cpp.",
            code="E_RUNTIME",
        )


@contextmanager
def _slot_folder(home: Path) -> Iterator[Path]:
    """A folder on the store's own disk. Those that killed processes left are deleted first."""
    parent = make_folder(refuse_link(home / "llamacpp"))
    for abandoned in _abandoned_in(parent):
        shutil.rmtree(abandoned, ignore_errors=True)
    folder = parent / f"slots-{secrets.token_hex(8)}"
    with locked(folder.with_suffix(".lock")):
        try:
            yield make_folder(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def sweep(context: inward.Context, _dry_run: bool) -> Iterator[Path]:
    """A slot file that a killed process has left holds a document."""
    return _abandoned_in(context.home / "llamacpp")


def _abandoned_in(parent: Path) -> Iterator[Path]:
    for name in {path.stem for path in parent.glob("slots-*")}:
        with locked(parent / f"{name}.lock", wait=False) as is_abandoned:
            if is_abandoned:
                yield parent / name
