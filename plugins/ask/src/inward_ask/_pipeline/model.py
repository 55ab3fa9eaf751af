"""The last responder: the model answers from the leased artifact of the leading passage."""

from collections.abc import Generator, Sequence, Sized
from contextlib import closing

from attrs import evolve

import inward
from inward.internalize import Artifact, ContextLengthError, Message, Options
from inward_ask._events import UNANSWERED, Ending, Events, Generate, Text, broken_off
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._pipeline.absence import says_it_is_absent
from inward_ask._pipeline.briefing import briefed, place_of
from inward_ask._pipeline.echoes import without_echo
from inward_ask._pipeline.evidence import Begun, Brief, Draft, Drafted, Evidence
from inward_ask._pipeline.generate import Claim, generate
from inward_ask._pipeline.lease import Leased, leasing
from inward_ask._request import Request
from inward_ask._subjects import Subject
from inward_ask._tools import CannotCallToolsError, without_tool_turns
from inward_ask.retrieval._quoting import source_in


class ModelResponder:
    """For one request. `stand_in` is a server that generates in place of the `runtimes`."""

    def __init__(
        self,
        kernel: inward.Kernel,
        request: Request,
        subject: Subject,
        runtimes: Runtimes,
        stand_in: tuple[str, Generate] | None,
    ) -> None:
        self._kernel, self._request, self._subject = kernel, request, subject
        self._runtimes, self._stand_in = runtimes, stand_in
        self._session = request.session or ""
        self.last_written = UNANSWERED
        """How it ended what it last wrote for a responder."""

    @property
    def is_strong(self) -> bool:
        return self._subject.recipe.is_strong

    @property
    def writes_queries(self) -> bool:
        return self.is_strong or self._subject.recipe.advice.writes_queries

    @property
    def whole_passages(self) -> int:
        return self._subject.recipe.advice.whole_passages

    @property
    def can_write(self) -> bool:
        """An artifact that is asked by its id is all that may be read."""
        return self._subject.recipe.has_language_model and not isinstance(self._subject.what, str)

    def write(self, brief: Brief, evidence: Evidence) -> str:
        asked = self._request.options  # its limit and its sampling are for the answer
        options = Options(
            params=asked.params, should_stop=asked.should_stop, announce=asked.announce
        )
        request, pieces = evolve(self._request, options=options), []
        writer = ModelResponder(
            self._kernel, request, self._subject, self._runtimes, self._stand_in
        )
        for event in writer(evolve(evidence, brief=brief, footnote=None)):
            evidence.progress("Thinking")
            if isinstance(event, Text):
                pieces.append(event.text)
            elif isinstance(event, Drafted):
                self.last_written = event.ending
        return "".join(pieces)

    def __call__(self, evidence: Evidence) -> Draft:
        request, subject, pieces = self._request, self._subject, list[str]()
        if request.is_leased and subject.artifact:
            ending, given, _ = yield from self._within_window(subject.artifact, evidence, pieces)
            ending = evolve(ending, artifact_id=subject.artifact.id, cache_hit=True)
        else:
            runtimes = None if self._stand_in else self._runtimes
            with leasing(subject, evidence, self._session, runtimes) as (leased, cut):
                ending, given, _ = yield from self._within_window(
                    leased.lease.artifact, cut, pieces
                )
            ending = _with_origin(ending, leased)
        text, sources = "".join(pieces), tuple(passage.source for passage in given.passages)
        found = given.found and not says_it_is_absent(text)
        if given.footnote:
            yield Text(f"\n\n{given.footnote(given.passages)}")
        if given.document and given.passages and not given.brief:
            sources = source_in(given.document, given.passages[0], request.question, text)
        # Last, so that the lease is given back before anyone takes the answer for finished.
        basis = "No document was consulted." if given.brief and not given.passages else ""
        yield Drafted(evolve(ending, sources=sources, found=found), given, basis)

    def _within_window(
        self, artifact: Artifact, evidence: Evidence, pieces: list[str]
    ) -> Generator[Begun | Text, None, Drafted]:
        """Leaves out the worst passages, one by one, until the prompt fits."""
        evidence.progress("Thinking")
        request, recipe, found = self._request, self._subject.recipe, evidence.passages
        claim = Claim(artifact, self._session, recipe)
        quoted = 0 if evidence.document or evidence.brief else len(found)
        while True:
            given = evidence if evidence.brief else evolve(evidence, passages=found[: quoted or 1])
            messages, options = briefed(request, given, recipe, has_quotes=bool(quoted))
            places = [
                x for p in given.passages[:quoted] for x in (place_of(given, p), p.heading or "")
            ]
            try:
                events = without_echo(self._generate(claim, messages, options), places)
                with closing(events):
                    while isinstance(event := next(events), Text):
                        pieces.append(event.text)
                        yield event
                        if len(pieces) == 1:
                            yield Begun(given)
            except ContextLengthError:
                if pieces or not quoted:
                    raise
                quoted -= 1
            else:
                warnings = event.warnings + _left_out(given.passages, found)
                return Drafted(evolve(event, warnings=warnings), given)

    def _generate(self, claim: Claim, messages: Sequence[Message], asked: Options) -> Events:
        artifact, model = claim.artifact, claim.recipe.model
        options = claim.recipe.options(asked)
        messages = messages if options.tools else without_tool_turns(messages)
        # A server is told the model's id, since its name may be a path.
        other = model.id if model.name != artifact.manifest.base_model_id else None
        request = evolve(
            self._request, artifact_id=artifact.id, messages=messages, options=options, model=other
        )
        if self._stand_in and options.tools:
            raise CannotCallToolsError(model.name)
        if not (self._stand_in and (yield from _relay(*self._stand_in, request))):
            yield from generate(self._kernel, self._runtimes, claim, messages, options)


def relayed(kernel: inward.Kernel, request: Request, stand_in: tuple[str, Generate]) -> Draft:
    """For a lease that only the stand-in knows."""
    with closing(_relay(*stand_in, request)) as events:
        for event in events:
            if isinstance(event, Ending):
                ending = evolve(event, artifact_id=request.artifact_id, cache_hit=True)
                yield Drafted(ending, Evidence(context=kernel.context()))
                return
            yield event
    raise broken_off(ConnectionRefusedError("the server is not there"))


def _relay(name: str, remote: Generate, request: Request) -> Generator[Text | Ending, None, bool]:
    """Says whether the server has answered."""
    options, has_begun = request.options, False
    try:
        stream = remote(
            request.artifact_id or "",
            without_tool_turns(request.messages),
            options,
            session=request.session or "",
            model=request.model,
        )
        with closing(stream):
            for item in stream:
                if isinstance(item, Ending) or options.should_stop():
                    ending = item if isinstance(item, Ending) else UNANSWERED
                    yield evolve(ending, answered_by=name)
                    return True
                has_begun = True
                yield Text(item)
        raise ConnectionResetError("the server stopped")
    except ConnectionError as error:
        if has_begun:
            raise broken_off(error) from error
        return False


def _left_out(given: Sized, found: Sized) -> tuple[str, ...]:
    warning = f"The window had room for only {len(given)} of the {len(found)} passages found."
    return (warning,) if len(given) < len(found) else ()


def _with_origin(ending: Ending, leased: Leased) -> Ending:
    rebuilt = (f"Rebuilt: {leased.rebuild_reason}",) if leased.rebuild_reason else ()
    return evolve(
        ending,
        artifact_id=leased.lease.artifact_id,
        cache_hit=leased.cache_hit,
        fetched=leased.fetched,
        warnings=rebuilt + leased.warnings + ending.warnings,
    )
