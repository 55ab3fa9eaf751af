"""The last responder: the model answers from the leased artifact of the leading passage."""

from collections.abc import Generator, Sequence, Sized
from contextlib import closing

from attrs import evolve

import inward
from inward.internalize import Artifact, ContextLengthError, Message
from inward_ask._events import UNANSWERED, Ending, Events, Generate, Text, broken_off
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._pipeline.briefing import briefed, place_of
from inward_ask._pipeline.echoes import without_echo
from inward_ask._pipeline.evidence import Draft, Drafted, Evidence
from inward_ask._pipeline.generate import Claim, generate
from inward_ask._pipeline.lease import Leased, leasing
from inward_ask._request import Request
from inward_ask._subjects import Subject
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

    def __call__(self, evidence: Evidence) -> Draft:
        request, subject, pieces = self._request, self._subject, list[str]()
        if request.is_leased and subject.artifact:
            ending, given = yield from self._within_window(subject.artifact, evidence, pieces)
            ending = evolve(ending, artifact_id=subject.artifact.id, cache_hit=True)
        else:
            runtimes = None if self._stand_in else self._runtimes
            with leasing(subject, evidence, self._session, runtimes) as (leased, cut):
                ending, given = yield from self._within_window(leased.lease.artifact, cut, pieces)
            ending = _with_origin(ending, leased)
        if given.footnote:
            yield Text(f"\n\n{given.footnote(given.passages)}")
        sources = tuple(passage.source for passage in given.passages)
        if given.document and given.passages:
            whole, text = given.passages[0], "".join(pieces)
            sources = source_in(given.document, whole, request.question, text)
        # Last, so that the lease is given back before anyone takes the answer for finished.
        yield Drafted(evolve(ending, sources=sources, found=given.found), given)

    def _within_window(
        self, artifact: Artifact, evidence: Evidence, pieces: list[str]
    ) -> Generator[Text, None, Drafted]:
        """Leaves out the worst passages, one by one, until the prompt fits."""
        evidence.progress("Thinking")
        request, recipe, found = self._request, self._subject.recipe, evidence.passages
        claim, quoted = Claim(artifact, self._session, recipe), len(found) * (not evidence.document)
        while True:
            given = evolve(evidence, passages=found[: max(quoted, 1)])
            messages = briefed(request, given, recipe) if quoted else request.messages
            places = [
                x for p in given.passages[:quoted] for x in (place_of(given, p), p.heading or "")
            ]
            try:
                with closing(without_echo(self._generate(claim, messages), places)) as events:
                    while isinstance(event := next(events), Text):
                        pieces.append(event.text)
                        yield event
            except ContextLengthError:
                if pieces or not quoted:
                    raise
                quoted -= 1
            else:
                warnings = event.warnings + _left_out(given.passages, found)
                return Drafted(evolve(event, warnings=warnings), given)

    def _generate(self, claim: Claim, messages: Sequence[Message]) -> Events:
        artifact, model = claim.artifact, claim.recipe.model
        options = claim.recipe.options(self._request.options)
        # A server is told the model's id, since its name may be a path.
        other = model.id if model.name != artifact.manifest.base_model_id else None
        request = evolve(
            self._request, artifact_id=artifact.id, messages=messages, options=options, model=other
        )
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
            request.messages,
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
