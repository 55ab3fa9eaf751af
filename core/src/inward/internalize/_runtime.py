"""The one protocol through which everything asks a model. A profile's `load` implements it."""

import os
import sys
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from attrs import field, frozen
from attrs.validators import ge, gt, in_, le

from inward._support.text import one_line
from inward._values import OMIT, OMIT_IF_EMPTY

if TYPE_CHECKING:
    from inward.internalize._records import Manifest


@frozen
class Artifact:
    """An artifact that has just been verified. `params` are those that its build was given.

    `extras` are the further files that its build left, which lie beside or below the adapter.
    `needs_source_hash` is set if the adapter may depend on more of the file than its text.
    """

    id: str
    manifest: "Manifest"
    adapter: Path
    params: Mapping[str, Any]
    extras: tuple[Path, ...] = field(default=(), kw_only=True)
    needs_source_hash: str | None = field(default=None, kw_only=True)

    def unpack(self, folder: Path) -> None:
        """Extract an adapter that `BuildRequest.pack` made."""
        from zipfile import ZipFile

        with ZipFile(self.adapter) as archive:
            archive.extractall(folder)


@frozen
class Tool:
    """A function that the model may ask its caller to run. `parameters` is a JSON schema."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = field(
        factory=lambda: {"type": "object", "properties": {}}, hash=False
    )


@frozen
class ToolCall:
    """The model's wish to run a tool. `arguments` is a JSON object, as text."""

    name: str
    arguments: str
    id: str = field(factory=lambda: f"call_{os.urandom(12).hex()}")


@frozen
class Message:
    """One turn of a conversation about the document. The document itself is not among them.

    The assistant's turn may have `tool_calls`, and each result is a turn of the role `tool`, with
    the `call_id`. Only a mount that `calls_tools` gets either.
    """

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] | None = field(
        default=None, kw_only=True, metadata=OMIT_IF_EMPTY
    )
    call_id: str | None = field(default=None, kw_only=True, metadata=OMIT_IF_EMPTY)


@cache
def _on_standard_error(sentence: str) -> None:
    sys.stderr.write(f"{one_line(sentence)}\n")


@frozen(kw_only=True)
class Options:
    """How to generate. A temperature of 0 is greedy, and a `top_k` of 0 keeps every token.

    A runtime should look at `should_stop` between tokens, and then end with its `Completion`.
    It may ignore `stop`, since its caller cuts the text there. `params` has the profile's
    parameters that are for answering. `announce` tells the user a sentence before the work goes
    on, by default once, on standard error. A runtime that can keeps the text to a `grammar`, which
    is in llama.cpp's GBNF, or to a JSON `schema`. The model may call any of the `tools`, with
    `must_call` it has to, and with `one_call` it makes no more than one.
    """

    max_tokens: int = field(default=256, validator=gt(0))
    temperature: float = field(default=0.0, validator=[ge(0), le(100)])
    top_p: float = field(default=1.0, validator=[ge(0), le(1)])
    top_k: int = field(default=0, validator=ge(0))
    frequency_penalty: float = field(default=0.0, validator=[ge(-2), le(2)])
    presence_penalty: float = field(default=0.0, validator=[ge(-2), le(2)])
    seed: int | None = None
    stop: tuple[str, ...] = ()
    should_stop: Callable[[], bool] = field(default=lambda: False, metadata=OMIT)
    params: dict[str, Any] = field(factory=dict, hash=False, metadata=OMIT_IF_EMPTY)
    announce: Callable[[str], object] = field(default=_on_standard_error, metadata=OMIT)
    grammar: str | None = field(default=None, metadata=OMIT_IF_EMPTY)
    schema: dict[str, Any] | None = field(default=None, hash=False, metadata=OMIT_IF_EMPTY)
    tools: tuple[Tool, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    one_call: bool | None = field(default=None, metadata=OMIT_IF_EMPTY)
    must_call: bool | None = field(default=None, metadata=OMIT_IF_EMPTY)


@frozen(kw_only=True)
class Completion:
    """How a generation ended, and what the runtime really did.

    The prompt is `tokens_reused` from the adapter plus `tokens_computed` now. `warnings` are
    sentences for the user, about what may have made the answer worse. One is added if nothing was
    reused, unless the runtime says that no `reuse_applies` to it.
    """

    stop_reason: Literal["stop", "length"] = field(validator=in_(("stop", "length")))
    tokens_reused: int
    tokens_computed: int
    tokens_generated: int
    warnings: tuple[str, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    reuse_applies: bool = True


class Mount(Protocol):
    """One adapter, ready to answer.

    No generation affects the next, but a later turn may reuse the state of its earlier turns. A
    mount whose attribute `calls_tools` is true is given the options' `tools`.
    """

    @property
    def size_bytes(self) -> int:
        """The memory that it holds."""

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        """Yield the answer piece by piece, and then one `Completion`. Close it to cancel."""


@runtime_checkable
class BatchMount(Protocol):
    """What a mount may also offer, if it answers many at once faster than one by one."""

    def generate_batch(
        self, conversations: Sequence[Sequence[Message]], options: Options
    ) -> list[tuple[str, Completion]]:
        """Each conversation's answer. But for rounding, it is the one that `generate` gives."""


class Runtime(Protocol):
    """A model that can mount a profile's adapters. It gets one request at a time."""

    @property
    def window(self) -> int | None:
        """How many tokens a prompt and its answer may have together, if there is a limit."""

    def count_tokens(self, text: str) -> int:
        """How many tokens the text takes."""

    def mount(self, artifact: Artifact) -> AbstractContextManager[Mount]:
        """Make one verified adapter ready, until the context ends."""


@runtime_checkable
class ConcurrentRuntime(Protocol):
    """What a runtime may also declare, if threads may use it and its mounts side by side."""

    @property
    def concurrency(self) -> int:
        """How many generations it takes at once, on one mount or on several."""


@runtime_checkable
class EagerRuntime(Protocol):
    """What a runtime may also offer, if its model can load while the artifact is verified."""

    def expect(self, params: Mapping[str, Any], text_bytes: int) -> None:
        """Begin to load for one caller and documents of about that size, and return at once."""
