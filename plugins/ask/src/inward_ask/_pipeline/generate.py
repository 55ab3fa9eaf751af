"""A runtime generates from a leased artifact, when its turn comes."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

from attrs import asdict, evolve

import inward
from inward import internalize
from inward.internalize import Artifact, BatchMount, Completion, Message, Options
from inward_ask._choosing import Recipe
from inward_ask._events import UNANSWERED, Ending, Events, Text, gather
from inward_ask._loaded.mounts import Mounted
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._loaded.turns import GaveUpError
from inward_ask._pipeline.loops import LOOPED, LoopFilter
from inward_ask._pipeline.stop_sequences import StopFilter
from inward_ask._pipeline.thoughts import UNFINISHED, ThoughtFilter, without_thoughts
from inward_ask._tools import CannotCallToolsError

_NOTHING_REUSED = "Nothing was reused: the runtime read the document again."


class Claim(NamedTuple):
    """An artifact that has just been verified under the lease of `session`, and what made it."""

    artifact: Artifact
    session: str
    recipe: Recipe


def generate(
    kernel: inward.Kernel,
    runtimes: Runtimes,
    claim: Claim,
    messages: Sequence[Message],
    options: Options,
) -> Events:
    try:
        with mounted(kernel, runtimes, claim, options) as (ready, asked):
            if options.tools and not getattr(ready.mount, "calls_tools", False):
                raise CannotCallToolsError(claim.recipe.model.name)
            ending = yield from _follow(ready, messages, asked)
    except GaveUpError:
        ending = UNANSWERED
    yield ending


def generate_batch(
    kernel: inward.Kernel,
    runtimes: Runtimes,
    claim: Claim,
    conversations: Sequence[Sequence[Message]],
    options: Options,
) -> list[str]:
    """The answer to each conversation, all at once if the mount can do that."""

    def stream(messages: Sequence[Message]) -> Events:
        yield (yield from _follow(ready, messages, asked))

    with mounted(kernel, runtimes, claim, options) as (ready, asked):
        if options.stop or not isinstance(ready.mount, BatchMount):
            return [gather(stream(messages))[0] for messages in conversations]
        answers = ready.mount.generate_batch(conversations, asked)
        return [without_thoughts(text) for _, (text, _) in zip(conversations, answers, strict=True)]


@contextmanager
def mounted(
    kernel: inward.Kernel, runtimes: Runtimes, claim: Claim, options: Options
) -> Iterator[tuple[Mounted, Options]]:
    """The artifact's mount, during one of its runtime's turns; and the options, completed."""
    artifact, profile, model = claim.artifact, claim.recipe.profile, claim.recipe.model
    verified = partial(internalize.use, kernel, artifact.id, session=claim.session)
    params = internalize.answering_params(profile, artifact, options.params)
    with (
        runtimes.using(profile, model, options.should_stop) as loaded,
        loaded.answers.take(options.should_stop) as has_waited,
    ):
        if has_waited:
            artifact = verified()
        try:
            with (
                model.unchanged(),
                internalize.blaming(f"profile {profile.name}"),
                runtimes.mounts.using(loaded, artifact, verified) as ready,
            ):
                yield ready, evolve(options, params=params)
        except inward.InwardError as error:
            # Whatever state the runtime is in now, the next request gets a fresh one.
            if isinstance(error, internalize.ProfileError) or error.code == "E_MODEL_CHANGED":
                loaded.is_retired = True
            raise


def _follow(
    ready: Mounted, messages: Sequence[Message], options: Options
) -> Generator[Text, None, Ending]:
    """Hold a runtime to the protocol. After a stop sequence it is drained, for its true counts."""
    cut, thoughts, loops = StopFilter(options.stop), ThoughtFilter(), LoopFilter()
    started, waited = time.perf_counter(), None
    asked = evolve(
        options, should_stop=lambda: cut.has_stopped or loops.has_stopped or options.should_stop()
    )
    is_prose = options.schema is None  # a list in JSON may well repeat itself
    with closing(ready.mount.generate(messages, asked)) as stream:
        for item in stream:
            waited = waited or time.perf_counter() - started
            ready.owner.model.check_unchanged()  # or the text may be of other weights
            if isinstance(item, Completion):
                break
            if not isinstance(item, str):
                raise TypeError(f"its runtime yielded a {type(item).__name__}, not text")
            if text := cut.feed(loops.feed(thoughts.feed(item)) if is_prose else item):
                yield Text(text)
        else:
            raise TypeError("its runtime ended without a Completion")
    rest = loops.feed(thoughts.flush()) + loops.flush(is_cut_off=item.stop_reason == "length")
    if text := cut.feed(rest) + cut.held:
        yield Text(text)
    warnings = list(item.warnings)
    if item.reuse_applies and not item.tokens_reused and ready.mount.size_bytes:
        warnings.insert(0, _NOTHING_REUSED)
    if thoughts.is_thinking:
        warnings.append(UNFINISHED)
    if loops.has_stopped and not cut.has_stopped:
        warnings.append(LOOPED)
    counts: dict[str, Any] = asdict(item, recurse=False) | {
        "stop_reason": "stop" if cut.has_stopped or loops.has_stopped else item.stop_reason,
        "warnings": tuple(warnings),
    }
    return Ending(**counts, window=ready.window, seconds_from_mount=round(waited, 4))
