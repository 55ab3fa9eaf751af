"""A chat's turns, and the models that stay loaded for them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cached_property, partial
from typing import TYPE_CHECKING

from attrs import evolve

import inward
from inward.internalize import ContextLengthError, Message, Options
from inward.storage import write_file
from inward_ask._asking import Answer, answer_by
from inward_ask._events import gather
from inward_ask._request import Request

if TYPE_CHECKING:
    from inward_ask._host import Host

_MOST_MESSAGES = 12  # with a folder, each is computed again for every question
_NO_DOCUMENT = b"There is no document."


class Conversation:
    """`about` is a request without messages."""

    def __init__(self, kernel: inward.Kernel, about: Request, progress: inward.Progress) -> None:
        self._kernel, self._progress, self.about = kernel, progress, about
        self.messages: list[Message] = []
        # Not a thread to join: after Ctrl-C, `join` takes one for ended.
        self._loading: threading.Event | None = None
        self._is_closing = False
        self._unsaid: list[str] = []  # announced while the prompt stood

    def close(self) -> None:
        self._is_closing = True
        self._await_loading()
        if "_host" in vars(self):
            self._host.__exit__()

    def load_ahead(self, progress: inward.Progress) -> None:
        """On a thread. What fails there is its last label, and fails again at a question."""

        def report(label: str, done: int = 0, total: int | None = None, *, unit: str = "") -> None:
            if self._is_closing:
                raise CancelledError
            progress(label, done, total, unit=unit)

        def load() -> None:
            trouble = ""
            try:
                self._write_one_token(report)
            except inward.InwardError as error:
                trouble = error.message
            except (OSError, CancelledError):
                pass
            finally:
                progress(trouble)
                loaded.set()

        if not self._loading:
            self._loading = loaded = threading.Event()
            threading.Thread(target=load, daemon=True).start()

    def ask(self, question: str, on_text: Callable[[str], object], *, force: bool) -> Answer:
        """When the window is full, the older half of the turns goes."""
        self._await_loading()
        while self._unsaid:
            self.about.options.announce(self._unsaid.pop(0))
        request = evolve(self._settled(self._progress, self.about.options.announce), force=force)
        respond = partial(self._host.answer, progress=self._progress)
        while True:
            messages = [*self.messages, Message("user", question)]
            try:
                answer = answer_by(respond, evolve(request, messages=messages), on_text)
                break
            except ContextLengthError:
                if not self.messages:
                    raise
                self._forget_half()
        if answer.found and answer.responder != "courtesy":
            self.messages = [*messages, Message("assistant", answer.answer)]
        if len(self.messages) > _MOST_MESSAGES:
            self._forget_half()
        return answer

    def switch_to(self, model: str) -> None:
        """Raises as a question would, for a model that cannot answer."""
        from inward_ask._choosing import choose

        self._await_loading()
        choose(self._kernel, model=model, profile=self.about.profile, progress=self._progress)
        self.about, self._loading = evolve(self.about, model=model, params={}), None

    @cached_property
    def _host(self) -> Host:
        from inward_ask._host import Host  # only now, so that the prompt comes first

        return Host(self._kernel, use_server=True, max_models=1)

    def _write_one_token(self, progress: inward.Progress) -> None:
        """That reads a single document, and loads all that an answer needs."""
        from inward.documents import Document
        from inward_ask._subjects import subject_of

        request = self._settled(progress, self._unsaid.append)
        subject = subject_of(self._kernel, request, progress)
        if not subject.recipe.model.files:  # another's server gets no text before a question
            return
        options = Options(
            max_tokens=1, should_stop=lambda: self._is_closing, announce=self._unsaid.append
        )
        is_aside = request.is_aside or not isinstance(subject.what, Document)
        request = evolve(request, messages="Who wrote it?", options=options, is_aside=is_aside)
        gather(self._host.answer(request, progress=progress))

    def _settled(self, progress: inward.Progress, warn: Callable[[str], object]) -> Request:
        """An address is fetched once. A model answers from a document, so there must be one."""
        from inward_ask._copies import with_lasting_paths

        about = self.about
        if about.is_aside:
            write_file(path := self._kernel.home / "chat" / "no-document.txt", _NO_DOCUMENT)
            return evolve(about, sources=path)
        paths = with_lasting_paths(self._kernel, about.sources, progress, warn)
        self.about = evolve(about, sources=paths)
        return self.about

    def _await_loading(self) -> None:
        if self._loading:
            self._loading.wait()

    def _forget_half(self) -> None:
        turns = len(self.messages) // 2
        del self.messages[: 2 * -(-turns // 2)]
