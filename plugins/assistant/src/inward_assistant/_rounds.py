"""The work of a session: making its collection and answering a message, each as part of a run."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal, Self, TypeAlias

from blake3 import blake3

import inward
from inward.internalize import ContextLengthError, Message, Options
from inward.runs import Call, Run, list_runs
from inward.status import Mode, Situation
from inward.storage import explaining_os_errors, write_file
from inward_ask import Ending, Host, Request, collections, gather
from inward_assistant.rules import Exchange, RoundResult, Session

Happening: TypeAlias = Literal["round", "failure", "takeover", "fetch"]

_SCRATCH, _NO_FILES = ".scratch.txt", b"There are no files to work from."
_PASSING_TROUBLES = ("E_DISK_FULL", "E_STORAGE", "E_BUSY")


class Rounds:
    """Does sessions' work on this node, for one caller at a time, with the model kept loaded.

    `on_text` gets a session's id and each piece of its reply, and `on_ending` that id, the round's
    number and its `Ending`. `on_event` gets what has happened (`round`, `failure`, `takeover` or
    `fetch`), the session's id and a phrase; an engine adds its own through `tell`.
    """

    def __init__(
        self,
        kernel: inward.Kernel,
        *,
        on_text: Callable[[str, str], object] = lambda _session_id, _text: None,
        progress: inward.Progress = inward.no_progress,
        on_ending: Callable[[str, int, Ending], object] = lambda *_round: None,
        on_event: Callable[[Happening, str, str], object] = lambda *_event: None,
    ) -> None:
        self.tell, self._on_ending = on_event, on_ending
        self._kernel, self._on_text, self._report = kernel, on_text, progress
        self._should_stop: Callable[[], bool] = lambda: False
        self._host = Host(kernel, use_server=True)
        self.unload_idle = self._host.unload_idle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._host.__exit__(*exception)

    def provision(
        self, session: Session, folder: str, should_stop: Callable[[], bool]
    ) -> str | None:
        """Make the folder's collection. Gives a notice for the operator, if there is one."""
        self._should_stop = should_stop
        with _resumed(self._kernel, session):
            if not folder:
                return None
            try:
                collection = collections.for_sources(self._kernel, folder, progress=self._progress)
                skipped = collections.contents(self._kernel, collection).skipped
            except inward.InwardError as error:
                if error.code not in _PASSING_TROUBLES:
                    raise
                return f"{error.message} {error.recovery}"  # each round makes the collection too
        return f"Files without text, which were skipped: {len(skipped):,}." if skipped else None

    def answer(self, session: Session, folder: str, should_stop: Callable[[], bool]) -> RoundResult:
        """Answer the first pending message, forgetting the oldest rounds if the window needs it."""
        options, forgotten = (
            Options(max_tokens=session.max_reply_tokens, should_stop=should_stop),
            0,
        )
        self._should_stop = should_stop
        with _resumed(self._kernel, session) as run:
            began, asked = self._kernel.now(), time.perf_counter()
            while True:
                kept = session.history[forgotten:]
                try:
                    reply, ending = self._generate(session, folder, kept, options)
                    break
                except ContextLengthError as error:
                    if not kept:
                        return RoundResult(notice=f"That message was left out. {error.message}")
                    forgotten += (len(kept) + 1) // 2  # in halves, since each loses the saved state
                except inward.InwardError as error:
                    self.tell("failure", session.id, error.message)
                    raise
            prompt = ending.tokens_reused + ending.tokens_computed
            if ending.artifact_id:
                call = Call(
                    at=began,
                    name=session.model,
                    seconds=round(time.perf_counter() - asked, 4),
                    prompt=session.pending[0],
                    answer=reply,
                )
                run.record(ending.counted_in(call), window=ending.window)
        if (
            ending.window
            and prompt + ending.tokens_generated + session.max_reply_tokens > ending.window
        ):
            forgotten += (len(kept) + 1) // 2  # or the next reply would be cut short
        cited = ending.sources if ending.found and ending.collection else ()
        exchange = Exchange(
            round=session.round + 1,
            message=session.pending[0],
            reply=reply,
            sources=tuple(str(source).removeprefix(f"{folder}/") for source in cited),
            tokens_reused=ending.tokens_reused,
            tokens_computed=ending.tokens_computed,
            node=f"{os.getpid()}@{socket.gethostname()}",  # as Temporal names a worker
        )
        self._on_ending(session.id, exchange.round, ending)
        if ending.fetched:
            self.tell("fetch", session.id, f"the artifact {ending.artifact_id}")
        counts = f"{ending.tokens_reused:,} tokens reused, {ending.tokens_computed:,} computed"
        took = time.perf_counter() - asked
        self.tell("round", session.id, f"number {exchange.round} in {took:.1f} s, {counts}")
        return RoundResult(exchange=exchange, forgotten=forgotten)

    @staticmethod
    def end_run(kernel: inward.Kernel, session: Session) -> None:
        """Close a settled session's run on this node."""
        with _run(kernel, session) as run:
            run.exit_code = int(session.disposition == "failed")

    @staticmethod
    def forget(kernel: inward.Kernel, folder: Path) -> None:
        """Drop what was made of a folder that existed only for one session."""
        for collection in collections.list_collections(kernel):
            if collection.paths == (folder,):
                collections.remove(kernel, collection.name)

    def _progress(
        self, label: str, done: int = 0, total: int | None = None, *, unit: str = ""
    ) -> None:
        """Indexing, a download and a build all report, and so can be stopped here."""
        if self._should_stop():
            raise inward.InwardError("The worker is stopping.", recovery="", code="E_STOPPING")
        self._report(label, done, total, unit=unit)

    def _generate(
        self, session: Session, folder: str, kept: tuple[Exchange, ...], options: Options
    ) -> tuple[str, Ending]:
        messages = [Message("system", session.briefing)]
        for earlier in kept:
            messages += Message("user", earlier.message), Message("assistant", earlier.reply)
        messages.append(Message("user", session.pending[0]))
        request = Request(
            messages,
            sources=folder or self._scratch(),
            model=session.model,
            profile=session.profile,
            prefer=session.preferred_profile,
            options=options,
            force=True,  # it is a chat: "Hello" is in no file
            plain_question=True,
            session=run_id_of(session.id),
        )
        events = self._host.answer(request, progress=self._progress)
        return gather(events, on_text=lambda text: self._on_text(session.id, text))

    @explaining_os_errors("begin in scratch mode")
    def _scratch(self) -> Path:
        """A model answers from a document, so a session without a folder gets this one."""
        path = _overviews(self._kernel) / _SCRATCH
        if not path.exists() or path.read_bytes() != _NO_FILES:
            write_file(path, _NO_FILES)
        return path


def parked_sessions(kernel: inward.Kernel) -> dict[str, datetime | None]:
    """The sessions whose runs are parked on this node, by id, and since when."""
    runs = list_runs(kernel, name="assistant", parked=True, limit=None)
    return {run.addr.partition("/")[2]: run.ended_at for run in runs}


def sweep(context: inward.Context, _dry_run: bool) -> Iterator[Path]:
    """Releases up to 0.1.1 kept the start of each folder's README."""
    return (path for path in _overviews(context.kernel).glob("*") if path.name != _SCRATCH)


def _overviews(kernel: inward.Kernel) -> Path:
    return kernel.home / "assistant" / "overviews"


@contextmanager
def _resumed(kernel: inward.Kernel, session: Session) -> Iterator[Run]:
    with _run(kernel, session) as run:
        run.park()
        yield run


def _run(kernel: inward.Kernel, session: Session) -> Run:
    situation = Situation(
        addr=f"assistant/{session.id}",
        worktree=Path(session.workspace_path or kernel.home / "assistant"),
        mode=Mode(kind="chat"),
        signals_pending=max(0, len(session.pending) - 1),
        provider_mode="local_only",
    )
    return Run(
        kernel, "assistant", run_id=run_id_of(session.id), situation=situation, sample_seconds=1
    )


def run_id_of(session_id: str) -> str:
    """The id of a session's run, which is the same on every node, whoever named the session."""
    return f"run_{blake3(session_id.encode()).hexdigest(6)}"
