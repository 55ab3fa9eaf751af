"""How fast a build would run `good`, from a few layers of its shape. It needs no download."""

import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import gguf
import numpy as np
from attrs import frozen

import inward
from inward.storage import explaining_os_errors
from inward_llamacpp._conversion._architectures import Config
from inward_llamacpp._conversion._blueprint import shapes_of
from inward_llamacpp._conversion._writing import add_settings, gguf_name
from inward_llamacpp._machine import has_metal
from inward_llamacpp._programs import Launch, Program, thread_count
from inward_llamacpp._server import Server

_SAMPLE = Config(
    model_type="smollm3",
    vocab_size=256,
    hidden_size=2048,
    intermediate_size=11008,
    num_hidden_layers=4,
    num_attention_heads=16,
    num_key_value_heads=4,
    max_position_embeddings=1024,
)
# Of 36 layers, reading skips most of the last. Writing also goes through the whole vocabulary,
# which weighs as much as six.
_READING_SHARE, _WRITING_SHARE = 3.1 / 35.1, 4 / 42
_READ, _WRITTEN, _ROUNDS = 256, 32, 2


@frozen
class Speed:
    """Tokens a second. `log` is what the server said as it started."""

    reading: float
    writing: float
    log: str = ""

    def seconds_for(self, *, read: int = 1200, written: int = 50) -> float:
        """By default, for a usual answer to a new question on a folder."""
        return read / self.reading + written / self.writing


@contextmanager
def sample_model() -> Iterator[Path]:
    with TemporaryDirectory(prefix="inward-sample-") as folder:
        with explaining_os_errors("write a model to measure with"):
            _write(path := Path(folder, "sample.gguf"))
        yield path


def measure(kernel: inward.Kernel, program: Program, sample: Path) -> Speed:
    """The best of a few rounds, by the server's own clock. Raises `InwardError` if it fails."""
    launch = partial(
        Launch,
        weights=sample,
        slots=1,
        context_tokens=2 * _READ,
        cache_type="f16",
        flash_attention=None if has_metal() else False,
        threads=thread_count(kernel),
    )
    server = Server(sample.parent, program, launch)
    try:
        server.await_start(inward.Model("a sample model"))
        body = {"prompt": list(range(_READ)), "n_predict": _WRITTEN, "cache_prompt": False}
        body |= {"ignore_eos": True, "temperature": 0}
        rounds = [server.call("/completion", body)["timings"] for _ in range(_ROUNDS)]
        return Speed(
            max(each["prompt_per_second"] for each in rounds) * _READING_SHARE,
            max(each["predicted_per_second"] for each in rounds) * _WRITING_SHARE,
            "\n".join(re.findall("system_info: .*|using device .*", server.log)),
        )
    finally:
        server.stop()


def _write(path: Path) -> None:
    kind = gguf.GGMLQuantizationType.Q4_0
    numbers = np.random.default_rng(0).normal(0, 0.02, 1 << 16).astype(np.float32)
    blocks = gguf.quantize(numbers, kind)
    with closing(gguf.GGUFWriter(path, _SAMPLE.architecture.name)) as writer:
        add_settings(writer, _SAMPLE)
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("gpt-2")
        writer.add_token_merges(["a a"])
        writer.add_token_list([f"t{number}" for number in range(_SAMPLE.vocab_size)])
        for name, shape in shapes_of(_SAMPLE):
            if len(shape) == 1:
                writer.add_tensor(gguf_name(_SAMPLE, name), np.ones(shape, np.float32))
            else:
                stored = gguf.quant_shape_to_byte_shape(shape, kind)
                content = np.resize(blocks, math.prod(stored)).reshape(stored)
                writer.add_tensor(gguf_name(_SAMPLE, name), content, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
