"""The server's side of a door."""

import os
import shutil
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import mkdtemp
from types import ModuleType
from typing import Any, Self

from attrs import asdict, evolve

import inward
from inward.storage import Stamp, from_data, make_folder
from inward_ask import Ending, Request, Text
from inward_ask.retrieval import SearchResult, search
from inward_serve._doors import Line, doors_folder, setup_of

Answer = Callable[[Request, inward.Progress], Generator[Text | Ending, None, None]]

_BEAT_SECONDS = 1
_SOCKETS = "inward-door-"


class Doorman:
    """Takes requests for the length of its `with` block, each on a thread of its own.

    One that is `strict` also wants the caller's environment to be its own.
    """

    def __init__(self, kernel: inward.Kernel, name: str, answer: Answer, *, strict: bool) -> None:
        self._kernel, self._answer, self._link = (
            kernel,
            answer,
            doors_folder(kernel.home) / f"{name}.door",
        )
        self._setup = setup_of(kernel)
        self._compared = list(self._setup) if strict else ["plugins"]
        self._is_strict = strict
        self._code = _Code()
        self._changed, self._callers, self._last_call = threading.Condition(), 0, time.monotonic()
        self._is_closing = False
        self.stop_requested = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # Not in the home, whose path may be too long for a socket. The folder is private.
            self._path = Path(mkdtemp(prefix=_SOCKETS), "door")
            stack.callback(shutil.rmtree, self._path.parent, ignore_errors=True)
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(os.fspath(self._path))
            listener.listen()
            threading.Thread(target=self._listen, args=[listener], daemon=True).start()
            stack.callback(self._dismiss)
            remove_door(self._link)
            make_folder(self._link.parent)
            self._link.symlink_to(self._path)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._resources.close()

    @property
    def is_announced(self) -> bool:
        """It no longer is once another has taken its place, or its home was deleted."""
        with suppress(OSError):
            return self._link.readlink() == self._path and self._path.exists()
        return False

    @property
    def idle_seconds(self) -> float | None:
        """Since the last request ended. `None` while one is in hand."""
        return None if self._callers else time.monotonic() - self._last_call

    def _dismiss(self) -> None:
        """Each request in hand ends at its next step, and its caller goes on alone."""
        if self.is_announced:
            self._link.unlink(missing_ok=True)
        self._is_closing = True
        with suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
            waker.connect(os.fspath(self._path))
        with self._changed:
            self._changed.wait_for(lambda: not self._callers)

    def _listen(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while not self._is_closing:
                line = Line(listener.accept()[0])
                with self._changed:
                    self._callers += 1
                threading.Thread(target=self._attend, args=[line], daemon=True).start()

    def _attend(self, line: Line) -> None:
        try:
            with suppress(ConnectionError), closing(line):
                greeting = line.receive()
                if "stop" in greeting:
                    self.stop_requested.set()
                    line.send(pid=os.getpid())
                elif self._is_current() and self._is_like(greeting["setup"]):
                    line.send(ready=True)
                    self._relay(line, line.receive())
        finally:
            with self._changed:
                self._callers, self._last_call = self._callers - 1, time.monotonic()
                self._changed.notify_all()

    def _is_like(self, setup: dict[str, str]) -> bool:
        return not self._is_closing and all(setup.get(k) == self._setup[k] for k in self._compared)

    def _is_current(self) -> bool:
        """Old code must not answer in place of new, so then the door is withdrawn."""
        if (is_outdated := self._code.has_changed()) and self.is_announced:
            self._link.unlink(missing_ok=True)
        return not is_outdated

    def _relay(self, line: Line, message: dict[str, Any]) -> None:
        """The work has a thread of its own, so that a silent one still shows that we are alive."""
        outbox, abandoned = SimpleQueue[dict[str, Any] | None](), threading.Event()
        worker = threading.Thread(
            target=self._work, args=[message, outbox.put, abandoned], daemon=True
        )
        worker.start()
        try:
            while not self._is_closing:
                try:
                    outgoing = outbox.get(timeout=_BEAT_SECONDS)
                except Empty:
                    outgoing = {}
                if outgoing is None:
                    break
                line.send(**outgoing)
        finally:
            abandoned.set()
            line.close()
            worker.join()

    def _work(
        self,
        message: dict[str, Any],
        send: Callable[[dict[str, Any] | None], None],
        abandoned: threading.Event,
    ) -> None:
        def progress(
            label: str, done: int = 0, total: int | None = None, *, unit: str = ""
        ) -> None:
            if abandoned.is_set():
                raise KeyboardInterrupt  # as it would be in the caller's own process
            send({"progress": [label, done, total, unit]})

        try:
            request = from_data(message["request"], Request)
            options = evolve(
                request.options,
                should_stop=abandoned.is_set,
                announce=lambda sentence: send({"announce": sentence}),
            )
            request = evolve(request, options=options)
            result = self._result(request, message["limit"], progress, send)
            send({"result": asdict(result), "problems": self._problems()})
        except inward.InwardError as error:
            send({"error": _as_data(error), "problems": self._problems()})
        except (Exception, KeyboardInterrupt):  # noqa: BLE001 - the caller then does it, and sees why
            return
        finally:
            send(None)

    def _result(
        self,
        request: Request,
        limit: int | None,
        progress: inward.Progress,
        send: Callable[[dict[str, Any]], None],
    ) -> Ending | SearchResult:
        if limit is not None:
            return search(
                self._kernel,
                request.messages[-1].content,
                source=request.sources,
                collection=request.collection,
                limit=limit,
                encoding=request.encoding,
                only=request.only,
                since=request.since,
                progress=progress,
            )
        with closing(self._answer(request, progress)) as events:
            while isinstance(event := next(events), Text):
                if request.options.should_stop():
                    raise KeyboardInterrupt
                send({"text": event.text})
        return event

    def _problems(self) -> dict[str, tuple[str, ...]]:
        """A server with one user tells each once, as a new process would."""
        problems = {plugin.key: found for plugin, found in self._kernel.problems.items()}
        if self._is_strict and self._callers == 1:
            self._kernel.forget_problems()
        return problems


def remove_door(link: Path) -> None:
    """With its socket, which a killed server leaves behind. Requests in hand go on."""
    with suppress(OSError):
        if (folder := link.readlink().parent).name.startswith(_SOCKETS):
            shutil.rmtree(folder, ignore_errors=True)
    link.unlink(missing_ok=True)


def _as_data(error: inward.InwardError) -> dict[str, object]:
    kind = next(k for k in type(error).__mro__ if k.__name__ == k.__qualname__)  # an importable one
    facts = {k: v for k, v in vars(error).items() if isinstance(v, str | int | None)}
    return {"kind": f"{kind.__module__}:{kind.__name__}", "facts": facts}


class _Code:
    """The files of the loaded modules, as each was when it was loaded."""

    def __init__(self) -> None:
        self._began_ns, self._stamps = time.time_ns(), self._now()

    def has_changed(self) -> bool:
        """A module that was loaded later may have been edited before it was first seen."""
        for file, stamp in self._now().items():
            if file not in self._stamps:
                is_edited = stamp and self._began_ns < stamp.changed_ns <= time.time_ns()
                self._stamps[file] = None if is_edited else stamp
            if self._stamps[file] != stamp:
                return True
        return False

    @staticmethod
    def _now() -> dict[str, Stamp | None]:
        modules = [
            module
            for name, module in list(sys.modules.items())
            if isinstance(module, ModuleType)
            and name.partition(".")[0] not in sys.stdlib_module_names
        ]
        return {file: _stamp_of(file) for m in modules if (file := vars(m).get("__file__"))}


def _stamp_of(file: str) -> Stamp | None:
    with suppress(OSError):
        return Stamp.of(os.stat(file))
    return None
