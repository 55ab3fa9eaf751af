"""Text to token ids: by a safetensors model's own tokenizer, or by the server for a GGUF file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol


class Tokenizer(Protocol):
    def encode(self, text: str, *, is_start: bool = False) -> list[int]:
        """The ids, control tokens included. A prompt's start may get one before it."""

    def controls_in(self, text: str) -> list[str]:
        """The spellings of the control tokens that `encode` would find in the text."""


class OwnTokenizer:
    """It adds nothing at the start, since a chat template spells out what belongs there."""

    def __init__(self, folder: Path) -> None:
        import tokenizers

        self._own = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._own.no_truncation()
        self._own.no_padding()
        added = self._own.get_added_tokens_decoder().values()
        self._controls = [token.content for token in added if token.special]

    def encode(self, text: str, *, is_start: bool = False) -> list[int]:  # noqa: ARG002
        ids: list[int] = self._own.encode(text, add_special_tokens=False).ids
        return ids

    def controls_in(self, text: str) -> list[str]:
        return [control for control in self._controls if control in text]


class ServerTokenizer:
    def __init__(self, call: Callable[[str, Mapping[str, Any]], Any]) -> None:
        self._call = call

    def encode(self, text: str, *, is_start: bool = False) -> list[int]:
        return self._tokenize(text, add_special=is_start)

    def controls_in(self, text: str) -> list[str]:
        plain = set(self._tokenize(text, parse_special=False))
        parsed = self._tokenize(text, with_pieces=True)
        suspects = {
            t["piece"] for t in parsed if t["id"] not in plain and isinstance(t["piece"], str)
        }
        return [
            piece
            for piece in suspects
            if self._tokenize(piece) != self._tokenize(piece, parse_special=False)
        ]

    def _tokenize(self, text: str, **options: bool) -> list[Any]:
        tokens: list[Any] = self._call("/tokenize", {"content": text, **options})["tokens"]
        return tokens
