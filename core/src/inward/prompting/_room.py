"""Whether a document, its state and an answer fit; and which tokens can be reused."""

from collections.abc import Callable, Sequence
from shutil import disk_usage

from inward._errors import InwardError
from inward.internalize import BuildRequest, ContextLengthError, Message

_PROBE_QUESTIONS = ("What", "1", " a", "\nb", "?", "<")
_ANSWER_ROOM = 256  # tokens left free for a question and its answer
_SAMPLE_CHARACTERS_PER_TOKEN = 16  # far above real text, so a sample this long overfills a window


def document_tokens(
    request: BuildRequest,
    window: int | None,
    count: Callable[[str], int],
    prompt: Callable[[list[Message]], list[int]],
) -> list[int]:
    """The tokens that start every prompt, so none that a question could merge with.

    A document that leaves no room to answer is refused, and a huge one from a sample of it. That
    raises `ContextLengthError`.
    """
    size = (window or 0) * _SAMPLE_CHARACTERS_PER_TOKEN
    if window and len(request.text) > size and (counted := count(request.text[:size])) > window:
        _check_window(request, window, counted * len(request.text) // size, about="about ")
    first, *others = (prompt([Message("user", question)]) for question in _PROBE_QUESTIONS)
    tokens = first[: min(shared_length(first, other) for other in others)]
    _check_window(request, window, len(tokens))
    return tokens


def check_room(
    request: BuildRequest,
    state_bytes: int,
    *,
    free_memory: int | None = None,
    share_on_disk: float = 1,
) -> None:
    """Refuse a state that would not fit the disk or, if that is known, the memory.

    That raises an `InwardError` with the code `E_NO_ROOM`.
    """
    demands = {
        "disk space": (round(state_bytes * share_on_disk), disk_usage(request.scratch).free),
        "memory": (state_bytes, free_memory),
    }
    for resource, (needed, available) in demands.items():
        if available is not None and needed > available:
            raise InwardError(
                f"The state of {request.source.name} needs {needed:,} bytes of {resource}, "
                f"and only {available:,} are free.",
                recovery=f"Free some {resource}, or use a shorter document or a smaller model.",
                code="E_NO_ROOM",
            )


def answer_limit(prompt_tokens: int, max_tokens: int, window: int | None) -> int:
    """How many tokens may be generated. A prompt that leaves no room for one is refused.

    That raises `ContextLengthError`.
    """
    if window is None:
        return max_tokens
    if prompt_tokens >= window:
        raise ContextLengthError(
            f"With the document, the prompt takes {prompt_tokens} tokens, but the model's window "
            f"is {window} tokens.",
            recovery="Ask a shorter question, drop early turns, or use a larger window.",
        )
    return min(max_tokens, window - prompt_tokens)


def continues(earlier: Sequence[Message], messages: Sequence[Message]) -> bool:
    """Whether `messages` is a later turn of that conversation.

    Only then may its state be reused. Rounding depends on how tokens were batched, so any wider
    reuse would let one question change the answer to another.
    """
    return len(messages) > len(earlier) and list(messages[: len(earlier)]) == list(earlier)


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many tokens two sequences have in common at their start."""
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _check_window(request: BuildRequest, window: int | None, tokens: int, about: str = "") -> None:
    if window and tokens > window - (room := min(_ANSWER_ROOM, window // 4)):
        raise ContextLengthError(
            f"{request.source.name} takes {about}{tokens} tokens, but the window of "
            f"{request.model.name} is {window} tokens, and {room} must stay free to answer.",
            recovery="Use a shorter document, or a model with a larger window.",
        )
