"""The search plugin's converted models agree with transformers."""

import shutil

import numpy as np
import pytest
import torch
import transformers

import inward
import inward_models
from inward.internalize import resolve_model
from inward_search._encoder import load
from inward_search._settings import Settings
from support import SMALL_MODEL

pytestmark = pytest.mark.slow

QUESTION = "When do backups run?"
TEXTS = ["Backups run nightly at 02:00.", "Café, naïve: x[0] += 1;", "The gate is shut. " * 40]


@pytest.fixture
def encoder(make_kernel):
    kernel = make_kernel(inward_models)
    return lambda name, task: load(kernel, str(name), inward.no_progress, task=task)


def stock(loader, name, *texts):
    tokens = transformers.AutoTokenizer.from_pretrained(name)(*texts, return_tensors="pt")
    with torch.inference_mode():
        return loader.from_pretrained(name)(**tokens)[0][0].numpy()


def cosine(one, other):
    return np.vdot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


def test_the_embedder(encoder):
    name = Settings().embedder
    ours = encoder(name, "embed")
    for text in TEXTS:
        theirs = stock(transformers.AutoModel, name, text)
        assert cosine(ours.run(text).mean(axis=0), theirs.mean(axis=0)) > 0.98


def test_the_reranker(encoder):
    name, loader = Settings().reranker, transformers.AutoModelForSequenceClassification
    ours = encoder(name, "rerank")
    for text in TEXTS:
        assert ours.run(QUESTION, text) == pytest.approx(
            stock(loader, name, QUESTION, text), abs=0.5
        )


def test_the_reader_even_without_a_tokenizer_json(encoder, make_kernel, tmp_path):
    original = resolve_model(make_kernel(inward_models), name := Settings().reader).path
    shutil.copytree(original, tmp_path / "reader", ignore=shutil.ignore_patterns("tokenizer.json"))
    theirs = stock(transformers.AutoModelForQuestionAnswering, name, QUESTION, TEXTS[0])
    assert cosine(encoder(tmp_path / "reader", "read").run(QUESTION, TEXTS[0])[:, 0], theirs) > 0.98


def test_a_model_whose_positions_start_after_the_padding(encoder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2}
    config = transformers.XLMRobertaConfig(
        vocab_size=len(tokenizer), num_attention_heads=4, **sizes
    )
    torch.manual_seed(0)
    transformers.XLMRobertaModel(config).save_pretrained(folder := tmp_path / "model")
    tokenizer.save_pretrained(folder)
    theirs = stock(transformers.AutoModel, folder, TEXTS[0])
    assert cosine(encoder(folder, "embed").run(TEXTS[0]), theirs) > 0.99


@pytest.mark.parametrize("name", [SMALL_MODEL, Settings().embedder])
def test_a_model_of_another_kind_is_refused(encoder, name):
    with pytest.raises(inward.InwardError) as refusal:
        encoder(name, "rerank")
    assert refusal.value.code == "E_UNSUPPORTED_MODEL"
