"""What llama.cpp needs of a tokenizer: how each token is spelled, and which end an answer.

It gets no rules for splitting text. Prompts come as ids from the model's own tokenizer, since
llama.cpp's copies of those rules skip normalization, and differ in their spaces.
"""

import re
from pathlib import Path
from typing import Any

from gguf import GGUFWriter, TokenType
from tokenizers import Tokenizer

from inward_llamacpp._conversion._blueprint import read_json

_BYTE = re.compile("<0x[0-9A-F]{2}>")


def add_vocabulary(writer: GGUFWriter, folder: Path, size: int, template: Any) -> None:
    """Raises `ValueError` for a tokenizer that llama.cpp would spell or stop otherwise."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    if tokenizer.get_vocab_size() > size:
        raise ValueError("its tokenizer has more tokens than its weights")
    if "ByteFallback" in repr(tokenizer.decoder):
        writer.add_tokenizer_model("llama")
        writer.add_add_space_prefix(False)
    elif "ByteLevel" in repr(tokenizer.decoder):
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("gpt-2")
        writer.add_token_merges(["Ġ Ġ"])  # it insists on one
    else:
        raise ValueError("its tokenizer does not work on bytes")
    _add_tokens(writer, tokenizer, size)

    settings = read_json(folder / "special_tokens_map.json")
    settings |= {k: v for k, v in read_json(folder / "tokenizer_config.json").items() if v}
    first, last = (_id_of(tokenizer, settings.get(name)) for name in ("bos_token", "eos_token"))
    _add_ends(writer, folder, last)
    if first is not None:
        writer.add_bos_token_id(first)
    elif isinstance(template, str) and "bos_token" in template:
        template = f"{{%- set bos_token = '' %}}{template}"  # or llama.cpp would pick one
    if template:
        writer.add_chat_template(template)
    writer.add_add_bos_token(False)  # a template writes it, if it is wanted
    writer.add_add_eos_token(False)


def _add_tokens(writer: GGUFWriter, tokenizer: Tokenizer, size: int) -> None:
    spellings = {number: text for text, number in tokenizer.get_vocab().items()}
    added = tokenizer.get_added_tokens_decoder()

    def kind_of(number: int) -> TokenType:
        if number not in spellings:
            return TokenType.UNUSED
        if number in added:
            return TokenType.CONTROL if added[number].special else TokenType.USER_DEFINED
        return TokenType.BYTE if _BYTE.fullmatch(spellings[number]) else TokenType.NORMAL

    writer.add_token_list([spellings.get(number, f"[PAD{number}]") for number in range(size)])
    writer.add_token_types([kind_of(number) for number in range(size)])


def _add_ends(writer: GGUFWriter, folder: Path, own: int | None) -> None:
    """The tokenizer's own end comes first, since templates know that one as `eos_token`."""
    settings = read_json(folder / "generation_config.json") or read_json(folder / "config.json")
    listed = settings.get("eos_token_id")
    given = [own, *(listed if isinstance(listed, list) else [listed])]
    ends = [number for number in dict.fromkeys(given) if number is not None]
    places = writer.add_eos_token_id, writer.add_eot_token_id, writer.add_eom_token_id
    if not 0 < len(ends) <= len(places):
        raise ValueError(f"it has {len(ends)} tokens that end an answer")
    for add, number in zip(places, ends, strict=False):
        add(number)


def _id_of(tokenizer: Tokenizer, token: Any) -> int | None:
    text = token.get("content") if isinstance(token, dict) else token
    return tokenizer.token_to_id(text) if text else None
