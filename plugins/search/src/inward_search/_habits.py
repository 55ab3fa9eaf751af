"""How an embedding model was trained to be used: from its own files, or else from its name."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve, frozen
from blake3 import blake3

import inward
from inward_search._conversion import refuse, weights_in
from inward_search._encoder import Floats
from inward_search._settings import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER

# In the order in which sentence-transformers joins them.
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, 0, np.arange(len(states)) + 1),
    "lasttoken": lambda states: states[-1],
}
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {"Tanh": np.tanh, "Identity": np.asarray}
_PROMPTS_FOR_TEXTS = "document", "passage", "corpus"


@frozen
class Scale:
    """A best similarity lies above `neutral` mostly when the question has an answer.

    `spread` is how far a good match usually lies above a poor one.
    """

    neutral: float
    spread: float
    is_measured: bool = True

    def level(self, similarity: float) -> float:
        """Comparable between models."""
        return (similarity - self.neutral) / self.spread


_SCALES = {DEFAULT_EMBEDDER: Scale(0.84, 0.05), MULTILINGUAL_EMBEDDER: Scale(0.55, 0.25)}


@frozen(eq=False)
class _Dense:
    weight: Floats
    bias: Floats
    activation: str


@frozen(kw_only=True)
class Habits:
    """`mark` is empty unless the model's files say something that its name would not."""

    query_prefix: str = ""
    text_prefix: str = ""
    poolings: tuple[str, ...] = ("mean",)
    layers: tuple[_Dense, ...] = ()
    scale: Scale = Scale(0.55, 0.2, is_measured=False)
    mark: str = ""

    def vector_of(self, states: Floats) -> Floats:
        vector = np.concatenate([_POOLINGS[name](states) for name in self.poolings])
        for layer in self.layers:
            vector = _ACTIVATIONS[layer.activation](layer.weight @ vector + layer.bias)
        return (vector / np.linalg.norm(vector)).astype(np.float32)


def habits_of(model: inward.Model, name: str) -> Habits:
    """Raises `ModelError` if its files ask for what cannot be done faithfully."""
    guessed = _by_name(name)
    try:
        stated = _with_modules(_with_prompts(guessed, folder := Path(model.path or "")), folder)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        refuse(model, f"its files for sentence-transformers cannot be followed ({error})")
    if stated == guessed:
        return guessed
    # The model's id does not cover those files, so its vectors must be told apart by this.
    digest = blake3(ascii([stated.query_prefix, stated.text_prefix, stated.poolings]).encode())
    for layer in stated.layers:
        digest.update(layer.weight.tobytes() + layer.bias.tobytes() + layer.activation.encode())
    return evolve(stated, mark=f"-{digest.hexdigest(6)}")


def _by_name(name: str) -> Habits:
    """E5's own files do not give its prefixes."""
    words, habits = re.split(r"[^a-z0-9]+", name.lower()), Habits()
    if "e5" in words:
        scale = evolve(_SCALES[DEFAULT_EMBEDDER], is_measured=False)
        habits = Habits(query_prefix="query: ", text_prefix="passage: ", scale=scale)
    elif "bge" in words:
        habits = Habits(poolings=("cls",))
    return evolve(habits, scale=_SCALES.get(name, habits.scale))


def _with_prompts(habits: Habits, folder: Path) -> Habits:
    config = _read(folder / "config_sentence_transformers.json", {})
    if not any((prompts := config.get("prompts") or {}).values()):
        return habits
    default = prompts.get(config.get("default_prompt_name"), "")
    for_texts = next((prompts[name] for name in _PROMPTS_FOR_TEXTS if prompts.get(name)), default)
    return evolve(habits, query_prefix=prompts.get("query") or default, text_prefix=for_texts)


def _with_modules(habits: Habits, folder: Path) -> Habits:
    usual = [{"type": "Pooling", "path": "1_Pooling"}] * (folder / "1_Pooling").is_dir()
    for module in _read(folder / "modules.json", usual):
        kind, own = module["type"].rpartition(".")[2], folder / Path(module["path"]).name
        if kind == "Pooling":
            habits = evolve(habits, poolings=_poolings(own) or habits.poolings)
        elif kind == "Dense":
            habits = evolve(habits, layers=(*habits.layers, _dense(own)))
        elif kind not in ("Transformer", "Normalize", "Dropout"):
            raise ValueError(f"it has a {kind} module")
    return habits


def _poolings(folder: Path) -> tuple[str, ...]:
    config = _read(folder / "config.json", {})
    flags = (key for key, is_on in config.items() if is_on and key.startswith("pooling_mode_"))
    flagged = {re.sub(r"^pooling_mode_|_tokens?$", "", key) for key in flags}
    named = config.get("pooling_mode") or sorted(flagged, key=list(_POOLINGS).index)
    poolings = (named,) if isinstance(named, str) else tuple(named)
    if not _POOLINGS.keys() >= set(poolings) or not config.get("include_prompt", True):
        raise ValueError("its pooling is of an unknown kind")
    return poolings


def _dense(folder: Path) -> _Dense:
    named = _read(folder / "config.json", {}).get("activation_function", "Tanh")
    if (activation := named.rpartition(".")[2]) not in _ACTIVATIONS:
        raise ValueError(f"it has a {activation} activation")
    weight = (weights := weights_in(folder))["linear.weight"]
    return _Dense(weight, weights.get("linear.bias", np.zeros(len(weight), np.float32)), activation)


def _read(path: Path, default: Any) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else default
