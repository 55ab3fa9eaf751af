"""Keeps a document's text, and sends it ahead of each question, where a server can cache it."""

import re
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

from attrs import asdict, evolve, frozen

import inward
from inward.internalize import (
    Artifact,
    BuildRequest,
    Completion,
    ContextLengthError,
    Message,
    Options,
    ToolCall,
)
from inward.prompting import frame
from inward_ask._defaults import Settings
from inward_ask._endpoint._client import SMALLER, Client, EndpointError
from inward_ask._tools import CannotCallToolsError

_BYTES_PER_TOKEN = 3  # only the server has the tokenizer, so this errs on the safe side
_ANSWER_ROOM = 256
# As Ollama, llama-server and vLLM say it.
_HAS_NO_TOOLS = re.compile(r"not support tools|requires --jinja|--enable-auto-tool-choice")


def build(request: BuildRequest) -> None:
    content, window = request.text.encode(errors="replace"), request.params["window"]
    if (tokens := len(content) // _BYTES_PER_TOKEN) > window - min(_ANSWER_ROOM, window // 4):
        raise ContextLengthError(
            f"{request.source.name} takes about {tokens} tokens, but the window is {window}.",
            recovery="If the model has a larger one, give it as --param window=N.",
        )
    request.adapter.write_bytes(content)


def load(model: inward.Model, context: inward.Context) -> AbstractContextManager["EndpointRuntime"]:
    if model.name == "none":
        raise inward.UsageError(
            "The profile endpoint needs a model.", recovery="Give the server's name as --model."
        )
    settings = context.kernel.settings("ask", Settings)
    return nullcontext(EndpointRuntime(model.name, settings.key_variable))


class EndpointRuntime:
    concurrency = 4
    window = None

    def __init__(self, model: str, key_variable: str) -> None:
        self._model, self._key_variable = model, key_variable
        self._is_ollama: dict[str, bool] = {}

    def count_tokens(self, text: str) -> int:
        return -(-len(text.encode(errors="replace")) // _BYTES_PER_TOKEN)

    def mount(self, artifact: Artifact) -> AbstractContextManager["_Mount"]:
        return nullcontext(_Mount(self, artifact))

    def answer(
        self, turns: list[dict[str, Any]], options: Options
    ) -> Generator[str | Completion, None, None]:
        client = self._client(options)
        if self._is_ollama[client.origin]:
            said = [{"role": turn["role"], "content": turn["content"]} for turn in turns]
            client.check_room_in_ollama(self._model, said)
        finish, usage, pieces = None, dict[str, Any](), 0
        fragments: list[dict[str, Any]] = []
        with closing(_chunks(client, self._body(turns, options))) as chunks:
            for chunk in chunks:
                usage = chunk.get("usage") or usage
                for choice in chunk.get("choices") or ():
                    finish = choice.get("finish_reason") or finish
                    delta = choice.get("delta") or {}
                    fragments += delta.get("tool_calls") or ()
                    if text := delta.get("content"):
                        pieces += 1
                        yield text
                if options.should_stop():
                    finish = finish or "stop"
                    break
        if finish in (None, "abort", "error"):
            raise client.broken_off("its stream was cut off" if pieces else "it sent no answer")
        _check_was_read(client, turns, read := usage.get("prompt_tokens") or 0)
        reused = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        warnings = [f"The model is unverified: {client.origin} says that it is {self._model}."]
        if not usage:
            warnings.append("The server did not count its tokens.")
        if finish == "length" and not pieces:
            warnings.append("The model used all its tokens to reason. Raise --max-tokens.")
        if finish == "content_filter":
            warnings.append("The server's filter has cut the answer.")
        yield Completion(
            stop_reason="length" if finish == "length" else "stop",
            tokens_reused=reused,
            tokens_computed=read - reused,
            tokens_generated=usage.get("completion_tokens") or pieces,
            warnings=tuple(warnings),
            tool_calls=() if finish == "length" else _joined(fragments),
        )

    def _client(self, options: Options) -> Client:
        client = Client(options.params["url"], self._key_variable, options.params["timeout"])
        if not client.is_local:
            how = ", unencrypted" if client.origin.startswith("http:") else ""
            options.announce(f"Questions and documents' text go to {client.origin}{how}.")
        if client.origin not in self._is_ollama:
            self._is_ollama[client.origin] = client.is_ollama()
        return client

    def _body(self, turns: list[dict[str, Any]], options: Options) -> dict[str, Any]:
        # Not every server knows each of these, so they are sent only if they are asked for.
        optional = {
            "top_k": options.top_k or None,
            "top_p": None if options.top_p == 1 else options.top_p,
            "frequency_penalty": options.frequency_penalty or None,
            "presence_penalty": options.presence_penalty or None,
            "seed": options.seed,
            "tools": options.tools
            and [{"type": "function", "function": asdict(tool)} for tool in options.tools],
            "parallel_tool_calls": False if options.tools and options.one_call else None,
            "tool_choice": "required" if options.must_call else None,
            "response_format": options.schema
            and {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": options.schema},
            },
        }
        return {
            "model": self._model,
            "messages": turns,
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_tokens": options.max_tokens,
            "temperature": options.temperature,
        } | {name: value for name, value in optional.items() if value is not None}


@frozen
class _Mount:
    _runtime: EndpointRuntime
    _artifact: Artifact
    size_bytes = 0
    calls_tools = True

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        document = self._artifact.adapter.read_bytes().decode()
        return self._runtime.answer(frame(document, messages, lead=""), options)


def _chunks(client: Client, body: dict[str, Any]) -> Generator[dict[str, Any], None, None]:
    """OpenAI's reasoning models have another name for the limit, and a fixed temperature."""
    while True:
        try:
            yield from client.chat(body)
            return
        except EndpointError as error:
            if "tools" in body and _HAS_NO_TOOLS.search(error.message):
                raise CannotCallToolsError(body["model"]) from error
            if error.param not in ("max_tokens", "temperature") or error.param not in body:
                raise
            value = body.pop(error.param)
            if error.param == "max_tokens":
                body["max_completion_tokens"] = value


def _joined(fragments: list[dict[str, Any]]) -> tuple[ToolCall, ...]:
    """A fragment goes on with the last call at its index, unless it has an id of its own."""
    calls, ids = dict[object, ToolCall](), dict[object, object]()
    for fragment in fragments:
        index, function = fragment.get("index"), fragment.get("function") or {}
        key = ids[index] = fragment.get("id") or ids.get(index, index)
        call = calls.get(key) or ToolCall(function.get("name") or "", "")
        calls[key] = evolve(call, arguments=call.arguments + (function.get("arguments") or ""))
    return tuple(evolve(call, arguments=call.arguments or "{}") for call in calls.values())


def _check_was_read(client: Client, turns: list[dict[str, Any]], read: int) -> None:
    """A word is at least a token."""
    if 0 < read < (words := sum(len(turn["content"].split()) for turn in turns)):
        raise ContextLengthError(
            f"{client.origin} cut the prompt: it read {read:,} tokens of {words:,} words. Do not "
            "rely on its answer.",
            recovery=SMALLER,
        )
