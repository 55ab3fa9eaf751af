"""The contracts of a profile: the lifecycle, the runtime protocol, and its claim of determinism."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from attrs import evolve

import inward
from inward import internalize
from inward.internalize import Artifact, Completion, Message, Mount, Options, Runtime
from inward_devkit._findings import BreachError, Finding, require, trying
from inward_devkit._processes import in_new_process
from inward_devkit._scratch import scratch_kernel

_LIFECYCLE = "survives the lifecycle"
_SESSION = "check"
DOCUMENT = (
    "The ferry leaves the north pier at nine. Tickets cost four crowns.\n\n"
    "In fog the café stays open, and the last boat waits for the evening train.\n"
)


class Choices(NamedTuple):
    """What a profile is tried with. Without a `source`, that is a short text."""

    model: str | None
    params: Mapping[str, Any]
    source: Path | None


class _Request(NamedTuple):
    source: Path
    model: inward.Model
    profile: str
    params: Mapping[str, Any]

    def create(self, kernel: inward.Kernel) -> internalize.CreateResult:
        return internalize.create(kernel, **self._asdict(), suppliers=())


def check_profile(
    kernel: inward.Kernel,
    profile: inward.Profile,
    choices: Choices,
    folder: Path,
    progress: inward.Progress,
) -> Iterator[Finding]:
    """A profile that needs a model is skipped if it has no default, and none is named."""
    name = choices.model or profile.default_model
    if not name and (profile.accepts or profile.bind or profile.advice):
        yield Finding(_LIFECYCLE, profile.name, "skipped", "it needs a --model")
        return
    model = internalize.model_for(kernel, profile, name or "none", progress=progress)
    folder.mkdir()
    if not (source := choices.source):
        (source := folder / "ferry.txt").write_text(DOCUMENT, encoding="utf-8")
    progress(f"Trying {profile.name}")
    scratch = _kernel_with(kernel, profile, folder / "home")
    request = _Request(source, model, profile.name, choices.params)
    yield (lived := trying(_LIFECYCLE, profile.name, partial(_live, scratch, profile, request)))
    if lived.state == "ok" and profile.determinism == "deterministic":
        twice = partial(_build_twice, kernel.home, folder, request)
        yield trying("builds the same bytes twice", profile.name, twice)


def _kernel_with(kernel: inward.Kernel, profile: inward.Profile, home: Path) -> inward.Kernel:
    """With this very profile, which may have been declared from a file in the real home."""
    holder = SimpleNamespace(
        inward_internalizer_profiles=inward.hookimpl(
            lambda: [evolve(profile, order=profile.order - 1)]
        )
    )
    return scratch_kernel(kernel, home, holder)


def _live(kernel: inward.Kernel, profile: inward.Profile, request: _Request) -> str:
    create, model = partial(request.create, kernel), request.model
    with ExitStack() as stack:
        runtime = profile.load and stack.enter_context(
            internalize.load_runtime(kernel, profile, model)
        )
        artifact_id = create().artifact_id
        require(
            create().cache_hit, "the same request built again; does `bind` give the same values?"
        )
        found = internalize.inspect(kernel, artifact_id)
        require(found.status == "valid", f"its artifact is {found.status}: {found.problems}")
        with internalize.Lease(kernel, artifact_id, session=_SESSION) as lease:
            artifact = lease.use()
            internalize.profile_and_model_of(kernel, artifact, model=model)
            if runtime:
                _, answering = internalize.split_params(profile, request.params)
                _ask(runtime, artifact, Options(max_tokens=4, params=answering))
            lease.use()  # answering must leave the adapter as it was
    internalize.remove(kernel, artifact_id)
    return "created, leased, asked, and removed" if runtime else "created, leased, and removed"


def _ask(runtime: Runtime, artifact: Artifact, options: Options) -> None:
    require(runtime.window is None or runtime.window > 0, "its window is neither a count nor None")
    require(runtime.count_tokens(DOCUMENT) > 0, "it counts no tokens in a text")
    with runtime.mount(artifact) as mount:
        require(isinstance(mount.size_bytes, int), "its mount's size_bytes is no whole number")
        first = _answer(mount, "When does the ferry leave?", options)
        _answer(mount, "What do tickets cost?", options)
        require(
            _answer(mount, "When does the ferry leave?", options) == first,
            "one question affects the next",
        )


def _answer(mount: Mount, question: str, options: Options) -> list[object]:
    items: list[object] = list(mount.generate([Message("user", question)], options))
    ending = items.pop() if items else None
    if not isinstance(ending, Completion) or not all(isinstance(item, str) for item in items):
        raise BreachError("`generate` must yield text, and last one Completion")
    require(ending.tokens_generated <= options.max_tokens, "it generates more than max_tokens")
    return items


def _build_twice(home: Path, folder: Path, request: _Request) -> str:
    """In two processes and two seconds, so that a set's order or a timestamp shows."""
    first = _adapter_hash(home, request, folder / "first")
    time.sleep(1)
    second = in_new_process(_adapter_hash, home, request, folder / "second")
    require(first == second, 'two builds differ; mend that, or say determinism="best_effort"')
    return f"SHA-256 {first[:12]}"


def _adapter_hash(home: Path, request: _Request, scratch: Path) -> str:
    kernel = inward.Kernel.load(home=home)
    profile = internalize.find_profile(kernel, request.profile)
    return request.create(_kernel_with(kernel, profile, scratch)).adapter_hash
