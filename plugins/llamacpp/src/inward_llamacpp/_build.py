"""Builds a `llamacpp` adapter, after making sure that it will fit."""

from collections import deque
from functools import partial

from inward.internalize import BuildRequest, ProfileError
from inward.internalize.prompting import check_room, document_tokens
from inward_llamacpp._adapter import Notes, append_notes, read_notes
from inward_llamacpp._pool import shared_server
from inward_llamacpp._prompt import Prompter, count
from inward_llamacpp._server import Server

_SAMPLES = (1, 5)  # tokens; the sizes of these two states give the size of any


def build(request: BuildRequest) -> None:
    request.progress("Starting llama-server")
    with shared_server(request.model, request.params) as server, server.lock:
        earlier = request.previous
        earlier = earlier if earlier and earlier.params == request.params else None
        prompter = Prompter(
            server, request.text, read_notes(earlier.adapter).head if earlier else None
        )
        tokens = document_tokens(request, server.window, partial(count, server), prompter.prompt)
        check_room(request, _estimate_bytes(request, server, tokens))
        if earlier:  # the server keeps what the two have in common
            server.transfer("restore", earlier.adapter)

        label = f"Reading {request.source.name}"
        request.progress(label, 0, len(tokens), unit="tokens")
        for event in server.complete(tokens, n_predict=0):
            if progress := event.get("prompt_progress"):
                request.progress(label, progress["processed"], len(tokens), unit="tokens")
        request.progress("Saving the state")
        server.transfer("save", request.adapter)
        append_notes(request.adapter, Notes(request.text, prompter.head))
        if (restored := server.transfer("restore", request.adapter)["n_restored"]) != len(tokens):
            raise ProfileError(
                f"llama-server read {len(tokens)} tokens, but gets {restored} back from its file.",
                recovery="Try another build of llama.cpp.",
            )


def _estimate_bytes(request: BuildRequest, server: Server, tokens: list[int]) -> int:
    def size_after(length: int) -> int:
        deque(server.complete(tokens[:length], n_predict=0), maxlen=0)
        return int(server.transfer("save", request.scratch / "sample")["n_written"])

    server.call("/slots/0?action=erase", {})  # nothing of another document may enter this one
    (few, more), (small, large) = _SAMPLES, map(size_after, _SAMPLES)
    return small + (large - small) * (len(tokens) - few) // (more - few)
