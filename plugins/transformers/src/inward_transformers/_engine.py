"""A model's config, tokenizer and weights."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
import transformers

import inward
from inward.internalize import ModelError
from inward_transformers import _attention
from inward_transformers._cache import check_supported, loader_for, unsupported
from inward_transformers._decoder import Decoder, covers
from inward_transformers._prompt import Prompter

CHUNK_TOKENS = 256  # read at a time; it bounds the memory beside the state itself
_LOCAL_AND_INERT: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


class Engine:
    """A build may use it while its runtime answers, so that they share one copy of the weights."""

    def __init__(self, model: inward.Model) -> None:
        self.name, self._path, self._model = model.name, str(model.path), model
        self.device = best_device()
        with self._loading():
            self.config = transformers.AutoConfig.from_pretrained(self._path, **_LOCAL_AND_INERT)
            check_supported(self.config, self.name)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                self._path, **_LOCAL_AND_INERT
            )
            self.prompter = Prompter(self.tokenizer, self.name)
            if not self.prompter.count("text"):
                raise ValueError("it has no tokenizer")
        self.window = _window(self.config.get_text_config(decoder=True))
        self._networks: dict[str, Network] = {}
        self._lock = threading.Lock()

    def is_loaded(self, dtype: str) -> bool:
        """Whether the weights are in memory in that number format."""
        return dtype in self._networks

    def network(self, dtype: str) -> "Network":
        """The weights in one number format, loaded at first use."""
        with self._lock:
            if not self.is_loaded(dtype):
                self._networks = {dtype: Network(self._load_weights(dtype), self.name)}
            return self._networks[dtype]

    def _load_weights(self, dtype: str) -> Any:
        with self._loading():
            module, report = loader_for(self.config).from_pretrained(
                self._path,
                dtype=getattr(torch, dtype),
                use_safetensors=True,
                disable_mmap=True,  # a mapped file that shrinks would kill this process
                use_kernels=False,  # they are code that it would fetch from the hub
                output_loading_info=True,
                **_LOCAL_AND_INERT,
            )
            if missing := report["missing_keys"]:  # transformers would fill them in at random
                raise ValueError(f"its files lack {len(missing)} weights, such as {min(missing)}")
        is_plain = module.config._attn_implementation == "sdpa" and module.is_backend_compatible()
        if self.device.type == "cpu" and is_plain:
            module.set_attn_implementation(_attention.NAME)
        return module.to(self.device).eval()

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Silence the library's own bars and advice, and say whose failure it is."""
        logging = transformers.logging
        verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            with self._model.unchanged():
                yield
        except inward.InwardError:
            raise
        except Exception as error:
            reason = " ".join(str(error).split())
            if "trust_remote_code" in reason:
                reason = "it needs its own Python code, which inward never runs"
            raise ModelError(
                f"Cannot load the model {self.name}: {reason:.400}",
                recovery="Check that its files are whole, and that transformers supports it.",
            ) from error
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()


class Network:
    """The weights, ready to compute."""

    def __init__(self, module: Any, name: str) -> None:
        self._module, self._name = module, name
        self.config: transformers.PreTrainedConfig = module.config
        ends = module.generation_config.eos_token_id
        self.end_tokens: set[int | None] = set(ends if isinstance(ends, list) else [ends])
        self.is_tuned = module.device.type == "cpu" and covers(self.config)
        """Whether `decoder` is the faster way to go on from an exact state."""

    @cached_property
    def decoder(self) -> Decoder:
        """The tuned path, for a model that it covers."""
        return Decoder(self._module)

    def read(
        self, tokens: Sequence[int], cache: transformers.Cache
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """Add tokens to the cache. Each chunk yields the count so far, and the next logits."""
        for start in range(0, len(tokens), CHUNK_TOKENS):
            chunk = tokens[start : start + CHUNK_TOKENS]
            yield start + len(chunk), self.forward(chunk, cache)

    @torch.inference_mode()
    def forward(self, chunk: Sequence[int], cache: transformers.Cache) -> torch.Tensor:
        """Add a few tokens to the cache by the model's own code, and give the next logits."""
        expected = int(cache.get_seq_length()) + len(chunk)
        ids = torch.tensor([chunk], device=self._module.device)
        output = self._module(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=1)
        if cache.get_seq_length() != expected:  # it keeps its state somewhere else
            raise unsupported(self.config, self._name)
        logits: torch.Tensor = output.logits[0, -1]
        return logits


def best_device() -> torch.device:
    """A GPU if torch finds one."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def _window(config: Any) -> int | None:
    """With LongRoPE, passing the original length changes every earlier key, so that is the end."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        return int(rope["original_max_position_embeddings"])
    return getattr(config, "max_position_embeddings", None)
