"""Moves a model's state between a transformers cache and named tensors."""

from collections.abc import Mapping
from typing import Any

import torch
import transformers
from transformers import DynamicCache, PreTrainedConfig
from transformers.cache_utils import (
    DummyLayer,
    DynamicLayer,
    DynamicSlidingWindowLayer,
    LinearAttentionLayer,
)

from inward.internalize import ModelError

State = Mapping[str, torch.Tensor]

HYBRID_MODELS = frozenset({"lfm2", "qwen3_5_text", "qwen3_next"})
"""Those whose recurrent layers are tested to go on from a saved state as a cold run would."""


class ReservedLayer(DynamicLayer):
    """Writes into room reserved ahead. The stock layer copies everything at every token."""

    def __init__(self, capacity: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._capacity = capacity
        self._room: list[torch.Tensor] = []

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_args: Any, **_options: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        new, start = (key_states, value_states), self.get_seq_length()
        if not self.is_initialized:
            self.lazy_initialization(*new)
            self._room = [t.new_empty(*t.shape[:2], self._capacity, t.shape[3]) for t in new]
        end = start + key_states.shape[2]
        for room, states in zip(self._room, new, strict=True):
            room[:, :, start:end] = states
        keys, values = (room[:, :, :end] for room in self._room)
        self.keys, self.values = keys, values
        return keys, values


def new_cache(config: PreTrainedConfig, capacity: int) -> DynamicCache:
    """An empty cache for up to `capacity` tokens."""
    cache = DynamicCache(config=config)
    cache.layers = [
        ReservedLayer(capacity) if type(layer) is DynamicLayer else layer for layer in cache.layers
    ]
    return cache


def can_cut(cache: DynamicCache) -> bool:
    """Whether the state of some tokens holds that of fewer, as it does with full attention."""
    return all(isinstance(layer, ReservedLayer | DummyLayer) for layer in cache.layers)


def check_supported(config: PreTrainedConfig, name: str) -> None:
    """Refuse a model whose state would not be saved exactly."""
    model_type = config.get_text_config(decoder=True).model_type
    allowed: set[type] = {DynamicLayer, DynamicSlidingWindowLayer, DummyLayer}
    if model_type in HYBRID_MODELS:
        allowed.add(LinearAttentionLayer)
    try:
        is_supported = {type(layer) for layer in DynamicCache(config=config).layers} <= allowed
    except (KeyError, AttributeError):
        is_supported = False
    if config.is_encoder_decoder or not is_supported or not loader_for(config):
        raise unsupported(config, name)


def loader_for(config: PreTrainedConfig) -> Any:
    """The class that loads it, if any. A model that also sees pictures is asked in text alone."""
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForCausalLM
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return None


def unsupported(config: PreTrainedConfig, name: str) -> ModelError:
    """The refusal of an architecture, by its name."""
    return ModelError(
        f"The profile kv cannot save the state of {name}, a {config.model_type} model.",
        recovery="Use a decoder with full or sliding-window attention, or one of the hybrids "
        f"{', '.join(sorted(HYBRID_MODELS))}.",
        code="E_UNSUPPORTED_MODEL",
    )


def estimate_bytes(config: PreTrainedConfig, tokens: int, dtype: torch.dtype) -> int:
    """The size of the keys and values of that many tokens. Recurrent states are small beside it."""
    layers = DynamicCache(config=config).layers
    numbers = 0
    for layer, own in zip(
        layers, config.get_text_config(decoder=True).per_layer_config, strict=False
    ):
        if isinstance(layer, DynamicLayer):
            heads = getattr(own, "num_key_value_heads", None) or own.num_attention_heads
            width = getattr(own, "head_dim", None) or own.hidden_size // own.num_attention_heads
            numbers += 2 * heads * width * min(tokens, getattr(layer, "sliding_window", tokens))
    return numbers * dtype.itemsize


def export(cache: DynamicCache) -> dict[str, torch.Tensor]:
    """The cache's tensors, named `LAYER.KIND`."""
    found: dict[str, torch.Tensor | None] = {}
    for index, layer in enumerate(cache.layers):
        if isinstance(layer, LinearAttentionLayer):
            found[f"{index}.conv"] = layer.conv_states[0]
            found[f"{index}.recurrent"] = layer.recurrent_states[0]
        elif isinstance(layer, DynamicLayer):
            found[f"{index}.keys"], found[f"{index}.values"] = layer.keys, layer.values
    return {name: tensor.contiguous() for name, tensor in found.items() if tensor is not None}


def restore(cache: DynamicCache, state: State, *, saved: int, wanted: int) -> int:
    """Copy the state of up to `wanted` of its `saved` tokens into an empty cache.

    Gives how many that was: all or none, unless the cache can be cut short.
    """
    if wanted <= 0 or (wanted < saved and not can_cut(cache)):
        return 0
    for index, layer in enumerate(cache.layers):
        if isinstance(layer, LinearAttentionLayer):
            layer.update_conv_state(state[f"{index}.conv"])
            if (recurrent := state.get(f"{index}.recurrent")) is not None:
                layer.update_recurrent_state(recurrent)
            layer.cumulative_length_linear.fill_(wanted)
        elif isinstance(layer, DynamicLayer) and f"{index}.keys" in state:
            keys, values = state[f"{index}.keys"], state[f"{index}.values"]
            layer.update(keys[:, :, :wanted], values[:, :, :wanted])
            if isinstance(layer, DynamicSlidingWindowLayer):
                layer.cumulative_length = wanted
    return wanted
