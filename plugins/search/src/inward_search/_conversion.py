"""A BERT or RoBERTa model in safetensors, as an ONNX graph with 8-bit matrices."""

import json
from pathlib import Path
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

import inward
from inward.internalize import ModelError
from inward.storage import from_data
from inward_search._onnx import ELEMENT_TYPES, Graph

Task: TypeAlias = Literal["embed", "rerank", "read"]

RECIPE = {"format": "onnx encoder", "recipe": 1}
# Without VNNI, x86 adds two products in 16 bits. One bit less keeps that from overflowing.
_LARGEST_WEIGHT = 63
_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_FORMER_NAMES = {"gamma": "weight", "beta": "bias"}
_ROBERTA = ("roberta", "xlm-roberta")


@frozen(kw_only=True)
class Config:
    """What matters of a model's `config.json`."""

    model_type: str
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    layer_norm_eps: float = 1e-12
    hidden_act: str = "gelu"
    position_embedding_type: str = "absolute"
    pad_token_id: int = 0
    type_vocab_size: int = 2

    @property
    def first_position(self) -> int:
        return self.pad_token_id + 1 if self.model_type in _ROBERTA else 0


def config_of(model: inward.Model) -> Config:
    """Raises `ModelError` unless the model can be converted faithfully."""
    if not model.path:
        refuse(model, "there is no such model")
    vocabulary = "merges.txt" if model.path / "merges.txt" in model.files else "tokenizer.json"
    for needed in ("config.json", vocabulary, "model.safetensors"):
        if model.path / needed not in model.files:
            refuse(model, f"it has no {needed}")
    data = json.loads((model.path / "config.json").read_bytes())
    if data.get("model_type") not in ("bert", *_ROBERTA):
        refuse(model, f"it is a {data.get('model_type')} model")
    config = from_data(data, Config)
    if (config.hidden_act, config.position_embedding_type) != ("gelu", "absolute"):
        refuse(model, "its activation or its positions are not BERT's")
    return config


def convert(model: inward.Model, target: Path, *, task: Task) -> None:
    """For each token a state, or its scores as an answer's first and last; or one for the text."""
    config, weights = config_of(model), weights_in(Path(model.path or ""))
    encoder = _Encoder(config, weights)
    head = "classifier.out_proj" if config.model_type in _ROBERTA else "classifier"
    if task == "rerank" and len(weights.get(f"{head}.bias", ())) != 1:
        refuse(model, "it gives no single score, so it is no reranker")
    if task == "read" and "qa_outputs.bias" not in weights:
        refuse(model, "it marks no answers, so it is no reader")
    output = encoder.states()
    if task != "embed":
        output = encoder.score(output, head) if task == "rerank" else encoder.edges(output)
    target.write_bytes(encoder.graph.as_model(output))


def weights_in(folder: Path) -> dict[str, NDArray[np.float32]]:
    """Under today's names. numpy has no bfloat16, so the library gives only the bytes."""
    from safetensors import deserialize

    weights = {}
    for name, tensor in deserialize((folder / "model.safetensors").read_bytes()):
        if tensor["dtype"] in _FLOATS:  # the others are lists of positions
            numbers = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]])
            if tensor["dtype"] == "BF16":  # the upper half of a float32
                numbers = (numbers.astype("<u4") << 16).view("<f4")
            module, _, kind = name.removeprefix("bert.").removeprefix("roberta.").rpartition(".")
            own = f"{module}.{_FORMER_NAMES.get(kind, kind)}"
            weights[own] = numbers.astype(np.float32).reshape(tensor["shape"])
    return weights


class _Encoder:
    """For one text at a time: with no padding, no text's result depends on another's."""

    def __init__(self, config: Config, weights: dict[str, NDArray[np.float32]]) -> None:
        self._config, self._weights, self.graph = config, weights, Graph()

    def states(self) -> str:
        apply = self.graph.apply
        word, kind, position = map(self._embedding, ("word", "token_type", "position"))
        states = self._normalized(apply("Add", word, kind), position, "embeddings")
        for number in range(self._config.num_hidden_layers):
            states = self._layer(states, f"encoder.layer.{number}")
        return states

    def score(self, states: str, head: str) -> str:
        apply, weights = self.graph.apply, self._weights

        def exact(values: str, name: str) -> str:
            return apply(
                "Gemm", values, weights[f"{name}.weight"], weights[f"{name}.bias"], transB=1
            )

        pooler = "pooler.dense" if head == "classifier" else "classifier.dense"
        first = apply("Gather", states, np.array(0, np.int64), axis=1)
        return exact(apply("Tanh", exact(first, pooler)), head)

    def edges(self, states: str) -> str:
        products = self.graph.apply("MatMul", states, self._weights["qa_outputs.weight"].T)
        return self.graph.apply("Add", products, self._weights["qa_outputs.bias"])

    def _embedding(self, name: str) -> str:
        table = self._weights[f"embeddings.{name}_embeddings.weight"].astype(np.float16)
        rows = self.graph.apply("Gather", table, self.graph.input(name, "int32"))
        return self.graph.apply("Cast", rows, to=ELEMENT_TYPES["float32"])

    def _layer(self, states: str, layer: str) -> str:
        apply, heads = self.graph.apply, self._config.num_attention_heads
        inputs = (
            self._dense(states, f"{layer}.attention.self.{n}") for n in ("query", "key", "value")
        )
        attended = apply("MultiHeadAttention", *inputs, num_heads=heads, fused=True)
        name = f"{layer}.attention.output"
        states = self._normalized(self._dense(attended, f"{name}.dense"), states, name)
        wide = apply("Gelu", self._dense(states, f"{layer}.intermediate.dense"), fused=True)
        name = f"{layer}.output"
        return self._normalized(self._dense(wide, f"{name}.dense"), states, name)

    def _dense(self, values: str, name: str) -> str:
        matrix, bias = self._weights[f"{name}.weight"].T, self._weights[f"{name}.bias"]
        scales: NDArray[Any] = np.abs(matrix).max(axis=0).clip(1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(matrix / scales).astype(np.int8)
        return self.graph.apply(
            "DynamicQuantizeMatMul", values, rounded, scales, "", bias, fused=True
        )

    def _normalized(self, values: str, added: str, name: str) -> str:
        gain, bias = (self._weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias"))
        epsilon = self._config.layer_norm_eps
        return self.graph.apply(
            "SkipLayerNormalization", values, added, gain, bias, epsilon=epsilon, fused=True
        )


def refuse(model: inward.Model, reason: str) -> NoReturn:
    raise ModelError(
        f"Cannot use {model.name}: {reason}.",
        recovery="In [search] in config.toml, name a BERT or RoBERTa model in safetensors.",
        code="E_UNSUPPORTED_MODEL",
    )
