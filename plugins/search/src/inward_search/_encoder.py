"""A verified BERT model, loaded once for each process."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, models, pre_tokenizers, processors

import inward
from inward.internalize import Conversion, resolve_model
from inward_ask.retrieval import keep_loaded
from inward_search._conversion import RECIPE, Task, config_of, convert
from inward_search._languages import is_foreign, knows_other_languages

S = TypeVar("S")
T = TypeVar("T")
Floats: TypeAlias = NDArray[np.float32]

MAX_TOKENS = 320  # a chunk has about 200, and time grows with their square


class Encoder:
    """Any number of threads may use it."""

    def __init__(self, model: inward.Model, graph: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or the runtime reports to Microsoft
        import onnxruntime

        self.model, self.id, self._config = model, str(model.id), config_of(model)
        self._tokenizer = _tokenizer_in(Path(model.path or ""))
        self._tokenizer.no_padding()
        self.knows_other_languages = knows_other_languages(self._tokenizer)
        positions = self._config.max_position_embeddings - self._config.first_position
        self._tokenizer.enable_truncation(min(MAX_TOKENS, positions))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts run side by side instead, which wastes less
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.score = lru_cache(maxsize=256)(self._score)  # a question is often asked again

    def knows(self, text: str) -> bool:
        """Whether the text is in a language that the model was made for."""
        return self.knows_other_languages or not is_foreign(text)

    def run(self, text: str, second: str | None = None) -> Floats:
        """A state for each token or, from a reranker, one score."""
        return self.run_on(self.tokens_of(text, second))

    def tokens_of(self, text: str, second: str | None) -> Encoding:
        return self._tokenizer.encode(text, second)

    def run_on(self, tokens: Encoding) -> Floats:
        start = self._config.first_position
        inputs = {
            "word": tokens.ids,
            "token_type": [min(kind, self._config.type_vocab_size - 1) for kind in tokens.type_ids],
            "position": range(start, start + len(tokens)),
        }
        batch = {name: np.array([values], np.int32) for name, values in inputs.items()}
        result: Floats = self._session.run(None, batch)[0][0]
        return result

    def _score(self, question: str, text: str) -> float:
        return float(self.run(question, text)[0])


def load(kernel: inward.Kernel, name: str, progress: inward.Progress, *, task: Task) -> Encoder:
    """Check the model's files, which may mean a download. Raises `ModelError`."""
    model = resolve_model(kernel, name, progress=progress)
    return keep_loaded(kernel, (model, task), partial(_loaded, kernel, model, task))


def _loaded(kernel: inward.Kernel, model: inward.Model, task: Task) -> Encoder:
    config_of(model)
    write = partial(convert, model, task=task)
    recipe = RECIPE | ({"task": task} if task == "read" else {"scores": task == "rerank"})
    with model.unchanged(), Conversion(kernel, model, recipe, write) as graph:
        graph.verify()
        return Encoder(model, graph.path)


def _tokenizer_in(folder: Path) -> Tokenizer:
    """An older RoBERTa model has only its vocabulary and merges."""
    if (whole := folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(whole))
    pairs = models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
    tokenizer = Tokenizer(pairs)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    end, start = ((mark, tokenizer.get_vocab()[mark]) for mark in ("</s>", "<s>"))
    tokenizer.post_processor = processors.RobertaProcessing(end, start, add_prefix_space=False)
    return tokenizer


def on_every_core(function: Callable[[S], T], texts: Sequence[S]) -> list[T]:
    with ThreadPoolExecutor(_cores()) as pool:
        return list(pool.map(function, texts))


def _cores() -> int:
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(wanted):
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
