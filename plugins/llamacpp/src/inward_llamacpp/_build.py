"""Builds a `llamacpp` adapter, after making sure that it will fit."""

from collections import deque
from contextlib import closing
from functools import partial

from inward.internalize import BuildRequest, Message, ProfileError
from inward.prompting import check_room, document_tokens, shared_length
from inward_llamacpp._adapter import Notes, append_notes, read_notes
from inward_llamacpp._engine import ANSWER_ROOM, Engine
from inward_llamacpp._prompt import Prompter, count
from inward_llamacpp._runtime import LlamaRuntime
from inward_llamacpp._slots import Slot

_SAMPLES = (1, 5)  # tokens; the sizes of these two states give the size of any
_STEP_TOKENS = 128  # read at a time on a shared server; an answer waits for at most that many


def build(request: BuildRequest) -> None:
    if isinstance(request.runtime, LlamaRuntime):
        _build(request, request.runtime.engine(request.params))
    else:
        with closing(LlamaRuntime(request.context.kernel, request.model, is_shared=False)) as own:
            _build(request, own.engine(request.params))


def _build(request: BuildRequest, engine: Engine) -> None:
    engine.start(engine.room_for(len(request.text.encode())), request.progress)
    earlier = request.previous
    earlier = earlier if earlier and earlier.params == request.params else None
    notes = read_notes(earlier.adapter) if earlier else None
    prompter = Prompter(engine, request.text, notes.head if notes else None)
    tokens = document_tokens(
        request, engine.window, partial(count, engine.tokenizer), prompter.prompt
    )
    room = max(len(tokens), notes.tokens if notes else 0) + ANSWER_ROOM
    with engine.slot(room, is_reading=True) as slot:
        slot.content, kept = None, 0
        check_room(request, _estimate_bytes(request, slot, tokens))
        if earlier and notes:  # the server keeps what the two have in common
            slot.server.restore(slot.number, earlier.adapter)
            former = Prompter(engine, notes.document, notes.head).prompt([Message("user", "?")])
            kept = shared_length(former, tokens)
        _read(request, engine, slot, tokens, kept)
        _save(request, slot, Notes(request.text, prompter.head, len(tokens)))


def _estimate_bytes(request: BuildRequest, slot: Slot, tokens: list[int]) -> int:
    def size_after(length: int) -> int:
        deque(slot.server.complete(slot.number, tokens[:length], n_predict=0), maxlen=0)
        slot.server.save(slot.number, sample := request.scratch / f"sample-{length}")
        return sample.stat().st_size

    slot.server.erase(slot.number)  # nothing of another document may enter this one
    (few, more), (small, large) = _SAMPLES, map(size_after, _SAMPLES)
    return small + (large - small) * (len(tokens) - few) // (more - few)


def _read(request: BuildRequest, engine: Engine, slot: Slot, tokens: list[int], kept: int) -> None:
    label, total = f"Reading {request.source.name}", len(tokens)
    request.progress(label, 0, total, unit="tokens")
    steps = range(kept + _STEP_TOKENS, total, _STEP_TOKENS) if engine.is_shared else ()
    for end in (*steps, total):
        engine.give_way()
        for event in slot.server.complete(slot.number, tokens[:end], n_predict=0):
            if progress := event.get("prompt_progress"):
                request.progress(label, progress["processed"], total, unit="tokens")


def _save(request: BuildRequest, slot: Slot, notes: Notes) -> None:
    request.progress("Saving the state")
    slot.server.save(slot.number, request.adapter)
    append_notes(request.adapter, notes)
    if (restored := slot.server.restore(slot.number, request.adapter)) != notes.tokens:
        raise ProfileError(
            f"llama.cpp read {notes.tokens} tokens, but gets {restored} back from its file.",
            recovery="Try another build of llama.cpp.",
        )
