"""Writes the GGUF file, with one tensor in memory at a time."""

import errno
import math
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from shutil import disk_usage
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Format
from numpy.typing import NDArray

import inward
from inward_llamacpp._conversion._architectures import Config
from inward_llamacpp._conversion._blueprint import (
    EMBEDDINGS,
    OUTPUT,
    Tensor,
    blueprint_of,
    cannot_convert,
)
from inward_llamacpp._conversion._vocabulary import add_vocabulary

_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_NUMBERS_AT_ONCE = 1 << 18  # so that the steps of quantizing stay in the cache
_names = lru_cache(maxsize=1)(gguf.get_tensor_name_map)


def write_gguf(
    model: inward.Model, quantization: str, progress: inward.Progress, path: Path
) -> None:
    config, tensors, template = blueprint_of(model)
    formats = {name: _format_for(name, t, Format[quantization]) for name, t in tensors.items()}
    with closing(gguf.GGUFWriter(path, config.architecture.name)) as writer:
        try:
            add_settings(writer, config)
            add_vocabulary(writer, Path(str(model.path)), config.vocab_size, template)
            computed = _computed_tensors(config)
        except Exception as error:  # noqa: BLE001 - tokenizers raises a bare Exception
            raise cannot_convert(model, str(error)) from None
        for name, numbers in computed.items():
            writer.add_tensor_info(name, numbers.shape, numbers.dtype, numbers.nbytes)
        for name, tensor in tensors.items():
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, formats[name])
            own_name = gguf_name(config, name)
            writer.add_tensor_info(
                own_name, shape, np.dtype(np.uint8), math.prod(shape), formats[name]
            )
        needed = sum(info.nbytes for info in writer.tensors[0].values())
        if needed > disk_usage(path.parent).free:  # numpy would not say why its write fell short
            raise OSError(errno.ENOSPC, f"it needs {needed:,} bytes of disk space")
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()

        for numbers in computed.values():
            writer.write_tensor_data(numbers)
        done, total = 0, sum(math.prod(tensor.shape) for tensor in tensors.values())
        for name, tensor in tensors.items():
            progress(f"Converting {model.name} to {quantization}", done, total)
            converted = _convert(tensor, formats[name])
            is_rotated = ".q_proj." in name or ".k_proj." in name
            if is_rotated and config.architecture.rotates_neighbours:
                converted = _pair_up(converted, config.head_size)
            writer.write_tensor_data(converted)
            done += math.prod(tensor.shape)


def gguf_name(config: Config, tensor: str) -> str:
    names = _names(gguf.MODEL_ARCH[config.architecture.name.upper()], config.num_hidden_layers)
    return str(names.get_name(tensor, try_suffixes=(".weight", ".bias")))


def add_settings(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.inner_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.groups)
    writer.add_key_length(config.head_size)
    writer.add_value_length(config.head_size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_dimension_count(config.head_size)
    writer.add_rope_freq_base(float(config.rope["rope_theta"]))
    if config.rope["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(float(config.rope["factor"]))
    for key, value in config.architecture.settings(config).items():
        writer.add_key_value(f"{writer.arch}.{key}", value, gguf.GGUFValueType.get_type(value))


def _computed_tensors(config: Config) -> dict[str, NDArray[np.float32]]:
    """Llama 3 slows its long waves by `factor`, leaves the short ones, and blends in between."""
    if (rope := config.rope)["rope_type"] != "llama3":
        return {}
    waves = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, config.head_size, 2) / config.head_size)
    turns = rope["original_max_position_embeddings"] / waves
    ends = rope["low_freq_factor"], rope["high_freq_factor"]
    speeds = np.interp(turns, ends, (1 / rope["factor"], 1))
    return {"rope_freqs.weight": (1 / speeds).astype(np.float32)}


def _format_for(name: str, tensor: Tensor, wanted: Format) -> Format:
    if len(tensor.shape) == 1:
        return Format.F32
    block, block_bytes = gguf.GGML_QUANT_SIZES[wanted]
    if tensor.shape[1] % block:
        return Format.F16
    # The choice of token suffers most from coarse numbers.
    is_coarse = block_bytes < block
    return Format.Q8_0 if is_coarse and name in (EMBEDDINGS, OUTPUT) else wanted


def _convert(tensor: Tensor, wanted: Format) -> NDArray[Any]:
    """It is read, not mapped: a mapped file that shrinks would kill this process."""
    rows, row_shape = tensor.shape[0], tensor.shape[1:]
    step, pieces = max(1, _NUMBERS_AT_ONCE // math.prod(row_shape)), []
    with tensor.file.open("rb") as file:
        file.seek(tensor.offset)
        for start in range(0, rows, step):
            shape = min(step, rows - start), *row_shape
            numbers = np.fromfile(file, _STORED_AS[tensor.dtype], math.prod(shape)).reshape(shape)
            if tensor.dtype == "BF16":  # the upper half of a float32
                numbers = (numbers.astype(np.uint32) << 16).view(np.float32)
            pieces.append(gguf.quantize(numbers.astype(np.float32, copy=False), wanted))
    return np.concatenate(pieces)


def _pair_up(rows: NDArray[Any], head_size: int) -> NDArray[Any]:
    """transformers rotates a head's first half against its second; llama.cpp, neighbours."""
    halves = rows.reshape(-1, 2, head_size // 2, *rows.shape[1:])
    return halves.swapaxes(1, 2).reshape(rows.shape)
