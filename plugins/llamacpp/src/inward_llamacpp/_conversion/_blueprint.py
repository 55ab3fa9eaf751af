"""What a safetensors model is made of, if llama.cpp would compute the same with it."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import inward
from inward.internalize import ModelError
from inward.storage import from_data
from inward_llamacpp._conversion._architectures import ARCHITECTURES, Config

EMBEDDINGS, OUTPUT = "model.embed_tokens.weight", "lm_head.weight"
_NUMBER_BYTES = {"BF16": 2, "F16": 2, "F32": 4}
_DECODERS = (b'"ByteLevel"', b'"ByteFallback"')


class Tensor(NamedTuple):
    """Where a tensor's numbers lie."""

    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]


class Blueprint(NamedTuple):
    config: Config
    tensors: Mapping[str, Tensor]
    template: Any
    """The chat template, a list of named ones, or `None`."""


@lru_cache(maxsize=8)
def blueprint_of(model: inward.Model) -> Blueprint:
    """The model's config and tensors. Raises `ModelError` with what would be lost, if anything."""
    folder = Path(str(model.path))
    try:
        settings = read_json(folder / "config.json")
        if (model_type := settings.get("model_type")) not in ARCHITECTURES:
            raise ValueError(f"it is a {model_type} model, not {', '.join(ARCHITECTURES)}")
        config = from_data({**ARCHITECTURES[model_type].defaults, **settings}, Config)
        if obstacle := next(_obstacles(config, folder), None):
            raise ValueError(obstacle)
        return Blueprint(config, _wanted_tensors(config, folder), _template(folder))
    except (ValueError, LookupError, TypeError, FileNotFoundError) as error:
        raise cannot_convert(model, str(error)) from None


def cannot_convert(model: inward.Model, reason: str, recovery: str = "") -> ModelError:
    return ModelError(
        f"The profile llamacpp cannot convert {model.name}: {reason}.",
        recovery=recovery or "Use a GGUF file of that model, such as --model ORG/REPO:Q4_K_M.",
        code="E_UNSUPPORTED_MODEL",
    )


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file, which is empty if there is no such file."""
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _template(folder: Path) -> Any:
    """Its own file wins, as in transformers."""
    if (path := folder / "chat_template.jinja").exists():
        return path.read_text("utf-8")
    return read_json(folder / "tokenizer_config.json").get("chat_template")


def _obstacles(config: Config, folder: Path) -> Iterator[str]:
    if config.quantization_config:
        yield f"it is quantized already, by {config.quantization_config.get('quant_method')}"
    if (folder / "adapter_config.json").exists():
        yield "it has a LoRA adapter, which would not be applied"
    if config.hidden_act != "silu":
        yield f"its activation is {config.hidden_act}, not silu"
    if config.rope["rope_type"] not in config.architecture.rope_types:
        yield f"its positions are scaled by {config.rope['rope_type']}"
    if config.rope.get("partial_rotary_factor", 1) != 1:
        yield "it rotates only a part of each head"
    if not config.architecture.takes_biases and (config.attention_bias or config.mlp_bias):
        yield f"it has biases that llama.cpp's {config.model_type} lacks"
    yield from config.architecture.obstacles(config)
    if not (tokenizer := folder / "tokenizer.json").exists():
        yield "it has no tokenizer.json"
    elif not any(map(tokenizer.read_bytes().__contains__, _DECODERS)):
        yield "its tokenizer does not work on bytes"


def _wanted_tensors(config: Config, folder: Path) -> dict[str, Tensor]:
    """Exactly those that the config calls for. Any other would be a part that is left out."""
    index = read_json(folder / "model.safetensors.index.json")
    shards = sorted(set(index["weight_map"].values())) if index else ["model.safetensors"]
    found = {name: tensor for shard in shards for name, tensor in _tensors_in(folder / shard)}
    if config.architecture.has_shared_mlp:
        found = dict(_as_plain_mlps(found))
    shapes = dict(shapes_of(config))
    if config.tie_word_embeddings and OUTPUT not in found:
        del shapes[OUTPUT]
    if missing := shapes.keys() - found.keys():
        raise ValueError(f"its files lack {len(missing)} weights, such as {min(missing)}")
    for name, tensor in found.items():
        if name.endswith("rotary_emb.inv_freq"):  # older files stored what is computed anyway
            continue
        if tensor.shape != shapes.get(name):
            raise ValueError(f"its weight {name} does not fit its config")
        if tensor.dtype not in _NUMBER_BYTES:
            raise ValueError(f"its weight {name} is in {tensor.dtype}")
    return {name: found[name] for name in shapes}


def _as_plain_mlps(tensors: dict[str, Tensor]) -> Iterator[tuple[str, Tensor]]:
    """The gate's rows come first, and then those of the up projection."""
    for name, tensor in tensors.items():
        if "shared_mlp.input_linear" in name and tensor.dtype in _NUMBER_BYTES:
            rows, columns = tensor.shape
            gate = tensor._replace(shape=(rows // 2, columns))
            up = gate._replace(offset=gate.offset + rows // 2 * columns * _NUMBER_BYTES[gate.dtype])
            yield name.replace("shared_mlp.input_linear", "mlp.gate_proj"), gate
            yield name.replace("shared_mlp.input_linear", "mlp.up_proj"), up
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), tensor


def _tensors_in(file: Path) -> Iterator[tuple[str, Tensor]]:
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        header = json.loads(stream.read(min(length, file.stat().st_size)))
    for name, entry in header.items():
        if name != "__metadata__":
            offset = 8 + length + entry["data_offsets"][0]
            yield name, Tensor(file, offset, entry["dtype"], tuple(entry["shape"]))


def shapes_of(config: Config) -> Iterator[tuple[str, tuple[int, ...]]]:
    hidden, inner = config.hidden_size, config.inner_size
    queries, keys = config.num_attention_heads * config.head_size, config.groups * config.head_size
    has_qkv_bias = config.attention_bias or config.architecture.has_qkv_bias
    matrices = {
        "self_attn.q_proj": (queries, hidden, has_qkv_bias),
        "self_attn.k_proj": (keys, hidden, has_qkv_bias),
        "self_attn.v_proj": (keys, hidden, has_qkv_bias),
        "self_attn.o_proj": (hidden, queries, config.attention_bias),
        "mlp.gate_proj": (inner, hidden, config.mlp_bias),
        "mlp.up_proj": (inner, hidden, config.mlp_bias),
        "mlp.down_proj": (hidden, inner, config.mlp_bias),
    }
    norms = {"input_layernorm": hidden, "post_attention_layernorm": hidden}
    if config.architecture.has_head_norms:
        norms |= {"self_attn.q_norm": config.head_size, "self_attn.k_norm": config.head_size}

    yield EMBEDDINGS, (config.vocab_size, hidden)
    for layer in range(config.num_hidden_layers):
        for name, size in norms.items():
            yield f"model.layers.{layer}.{name}.weight", (size,)
        for name, (rows, columns, has_bias) in matrices.items():
            yield f"model.layers.{layer}.{name}.weight", (rows, columns)
            if has_bias:
                yield f"model.layers.{layer}.{name}.bias", (rows,)
    yield "model.norm.weight", (hidden,)
    yield OUTPUT, (config.vocab_size, hidden)
