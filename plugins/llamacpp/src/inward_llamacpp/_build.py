"""Builds a `llamacpp` adapter, after making sure that it will fit."""

from collections import deque
from functools import partial

from inward.internalize import BuildRequest, ProfileError
from inward.internalize.prompting import check_room, document_tokens
from inward_llamacpp._adapter import Notes, append_notes, read_notes
from inward_llamacpp._engine import ANSWER_ROOM, Slot
from inward_llamacpp._pool import shared_engine
from inward_llamacpp._prompt import Prompter, count

_SAMPLES = (1, 5)  # tokens; the sizes of these two states give the size of any


def build(request: BuildRequest) -> None:
    with shared_engine(request.context.kernel, request.model, request.params) as engine:
        engine.start(engine.room_for(len(request.text.encode())), request.progress)
        earlier = request.previous
        earlier = earlier if earlier and earlier.params == request.params else None
        notes = read_notes(earlier.adapter) if earlier else None
        prompter = Prompter(engine, request.text, notes.head if notes else None)
        tokens = document_tokens(
            request, engine.window, partial(count, engine.tokenizer), prompter.prompt
        )
        with engine.slot(max(len(tokens), notes.tokens if notes else 0) + ANSWER_ROOM) as slot:
            slot.content = None
            check_room(request, _estimate_bytes(request, slot, tokens))
            if earlier:  # the server keeps what the two have in common
                slot.server.restore(slot.number, earlier.adapter)
            _read(request, slot, tokens)
            _save(request, slot, Notes(request.text, prompter.head, len(tokens)))


def _estimate_bytes(request: BuildRequest, slot: Slot, tokens: list[int]) -> int:
    def size_after(length: int) -> int:
        deque(slot.server.complete(slot.number, tokens[:length], n_predict=0), maxlen=0)
        slot.server.save(slot.number, sample := request.scratch / f"sample-{length}")
        return sample.stat().st_size

    slot.server.erase(slot.number)  # nothing of another document may enter this one
    (few, more), (small, large) = _SAMPLES, map(size_after, _SAMPLES)
    return small + (large - small) * (len(tokens) - few) // (more - few)


def _read(request: BuildRequest, slot: Slot, tokens: list[int]) -> None:
    label = f"Reading {request.source.name}"
    request.progress(label, 0, len(tokens), unit="tokens")
    for event in slot.server.complete(slot.number, tokens, n_predict=0):
        if progress := event.get("prompt_progress"):
            request.progress(label, progress["processed"], len(tokens), unit="tokens")


def _save(request: BuildRequest, slot: Slot, notes: Notes) -> None:
    request.progress("Saving the state")
    slot.server.save(slot.number, request.adapter)
    append_notes(request.adapter, notes)
    if (restored := slot.server.restore(slot.number, request.adapter)) != notes.tokens:
        raise ProfileError(
            f"llama.cpp read {notes.tokens} tokens, but gets {restored} back from its file.",
            recovery="Try another build of llama.cpp.",
        )
