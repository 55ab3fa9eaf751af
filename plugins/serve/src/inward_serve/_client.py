"""The caller's side of a door. Up to the first token it imports next to nothing."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from attrs import asdict

import inward
from inward.storage import from_data
from inward_ask import Ending, Request, Text
from inward_ask.retrieval import SearchResult
from inward_serve._doors import RESIDENT, Line, doors_folder, setup_of


def reach(context: inward.Context, *, start: bool) -> "Client | None":
    """A traceback or a log that the user asks for is to be that of this process."""
    if os.name != "posix" or os.environ.get("INWARD_DEBUG") or os.environ.get("INWARD_LOG"):
        return None
    if start:
        from inward_serve._starting import start_resident

        return start_resident(context.kernel)
    links = sorted(doors_folder(context.home).glob("*.door"), key=lambda p: p.stem == RESIDENT)
    return next(filter(None, (knock(context.kernel, link) for link in links)), None)


def knock(kernel: inward.Kernel, link: Path) -> "Client | None":
    with suppress(OSError):
        line = Line.to(link)
        try:
            line.send(setup=setup_of(kernel))
            line.receive()
        except ConnectionAbortedError:
            link.unlink(missing_ok=True)  # or every question would wait for it
            line.close()
        except OSError:
            line.close()
        else:
            return Client(kernel, line)
    return None


class Client:
    """Sends one request through a door that has opened."""

    def __init__(self, kernel: inward.Kernel, line: Line) -> None:
        self._kernel, self._line = kernel, line

    def answer(
        self, request: Request, progress: inward.Progress
    ) -> Generator[Text | Ending, None, None]:
        with closing(self._line):
            for message in self._exchange(request, None, progress):
                if request.options.should_stop():
                    return
                if "text" in message:
                    yield Text(message["text"])
                elif "result" in message:
                    yield from_data(message["result"], Ending)
                    return

    def search(self, request: Request, limit: int, progress: inward.Progress) -> SearchResult:
        with closing(self._line):
            messages = self._exchange(request, limit, progress)
            return from_data(next(m["result"] for m in messages if "result" in m), SearchResult)

    def _exchange(
        self, request: Request, limit: int | None, progress: inward.Progress
    ) -> Iterator[dict[str, Any]]:
        data = asdict(
            request, filter=lambda field, _: field.name not in ("should_stop", "announce")
        )
        data["since"] = request.since and request.since.isoformat()
        try:
            self._line.send(request=data, limit=limit)
        except (TypeError, ValueError) as error:  # a parameter that is no JSON value
            raise ConnectionRefusedError(str(error)) from error
        for message in self._line:
            for key, problems in message.get("problems", {}).items():
                for plugin in (p for p in self._kernel.plugins if p.key == key):
                    for problem in problems:
                        self._kernel.report(plugin, problem)
            if "progress" in message:
                *stage, unit = message["progress"]
                progress(*stage, unit=unit)
            elif "announce" in message:
                request.options.announce(message["announce"])
            elif "error" in message:
                raise _as_raised(**message["error"])
            yield message


def _as_raised(kind: str, facts: dict[str, Any]) -> Exception:
    """So that a caller can catch the same errors with a server as without."""
    if facts["code"] in ("E_BUSY", "E_STOPPING"):
        return ConnectionRefusedError("the server is full, or stopping")
    shape = resolve_name(kind)
    error: inward.InwardError = shape.__new__(shape, facts["message"])
    vars(error).update(facts)
    return error
