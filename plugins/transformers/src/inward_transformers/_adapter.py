"""The adapter's file: safetensors with the state, its tokens and the document's text."""

import os
import re
from datetime import date
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from inward_transformers._cache import State


class Snapshot(NamedTuple):
    """A model's state after `tokens`. The text is kept so that a prompt needs no source."""

    document: str
    today: date
    tokens: list[int]
    state: State


def save(snapshot: Snapshot, path: Path) -> None:
    tensors = {name: tensor.cpu() for name, tensor in snapshot.state.items()}
    tensors["tokens"] = torch.tensor(snapshot.tokens, dtype=torch.int32)
    tensors["document"] = torch.frombuffer(bytearray(snapshot.document.encode()), dtype=torch.uint8)
    try:
        save_file(tensors, path, metadata={"today": snapshot.today.isoformat()})
    except SafetensorError as error:
        if not (number := re.search(r"os error (\d+)", str(error))):
            raise
        # As the system's own error, so that a full disk is called that.
        raise OSError(int(number[1]), os.strerror(int(number[1])), str(path)) from error


def read(path: Path, device: torch.device) -> Snapshot:
    """On a CPU the state is mapped, not copied."""
    with safe_open(path, framework="pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        today = date.fromisoformat(file.metadata()["today"])
    document = tensors.pop("document").numpy().tobytes().decode()
    tokens = tensors.pop("tokens").tolist()
    return Snapshot(document, today, tokens, {name: t.to(device) for name, t in tensors.items()})
