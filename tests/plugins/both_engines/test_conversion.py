"""A converted model in llama.cpp, against transformers on the same files."""

import json
from pathlib import Path

import pytest

from inward import internalize
from inward.internalize import Message, Options
from inward_ask import ask
from inward_llamacpp._prompt import Prompter
from support import HANDBOOK, SMALL_MODEL, edit_json, flip_byte
from support.engines import running

pytestmark = pytest.mark.slow

TEXTS = [
    "It's 12,345.67 € on 2026-12-01; WE'LL see.",
    "Größe, cafe\u0301 and café, Ελληνικά, русский, עברית, हिन्दी, 日本語, 한국어",
    "def f(x):\n\tif x:\n        return {'a': [1]}  # 👩‍👩‍👧 \n\n\n",
    "  leading,   inner and trailing\u00a0spaces \u200b ",
]
LLAMA_3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA_3 |= {"original_max_position_embeddings": 64, "rope_theta": 500.0}


def best_tokens(engine, prompt):
    """The five likeliest next tokens, with the logarithms of their probabilities."""
    # The server reports nothing for a sampled token that is part of a character.
    wishes = {"n_predict": 1, "n_probs": 5, "logit_bias": [[prompt[-1], 100]]}
    reply = engine.call("/completion", {"prompt": prompt, **wishes})
    return {t["id"]: t["logprob"] for t in reply["completion_probabilities"][0]["top_logprobs"]}


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("llama", {"attention_bias": True, "mlp_bias": True}),
        ("llama", {"rope_parameters": LLAMA_3, "tie_word_embeddings": True, "dtype": "bfloat16"}),
        ("llama", {"rope_parameters": {"rope_type": "linear", "factor": 4.0, "rope_theta": 99.0}}),
        ("mistral", {"sliding_window": None, "head_dim": 16, "dtype": "float16"}),
        ("qwen2", {}),
        ("qwen3", {"head_dim": 16}),
        ("smollm3", {"tie_word_embeddings": True}),
        ("granite", {}),
        ("granitemoehybrid", {"dtype": "bfloat16"}),
        ("granitemoehybrid", {"position_embedding_type": "nope"}),
    ],
)
def test_each_architecture_gives_the_probabilities_of_transformers(
    models, kernel, tmp_path, model_type, settings
):
    import torch

    cold = models.ColdRun(name := models.save_tiny_model(tmp_path / "m", model_type, **settings))
    with torch.no_grad():  # biases and norms start as 0 and 1, which would hide a lost one
        for vector in (p for p in cold.model.parameters() if p.ndim == 1):
            vector.add_(torch.randn_like(vector) * 0.3)
    cold.model.to(getattr(torch, settings.get("dtype", "float32")))
    cold.model.save_pretrained(name := str(tmp_path / "shards"), max_shard_size="2MB")
    cold.tokenizer.save_pretrained(name)
    tokens = cold.tokenizer.encode(HANDBOOK.read_text())[:200]
    expected = models.ColdRun(name).logits(tokens).log_softmax(-1)
    with running(kernel, name, quantization="f32", cache_type="f32") as engine:
        for length in (3, 60, 200):
            found = best_tokens(engine, tokens[:length])
            row = expected[length - 1]
            assert found == pytest.approx({n: float(row[n]) for n in found}, abs=0.02)
            assert int(row.argmax()) in found


@pytest.mark.parametrize(("quantization", "least"), [("Q8_0", 36), ("Q4_0", 26)])
def test_the_real_model_mostly_picks_the_tokens_of_transformers(
    models, kernel, quantization, least
):
    cold = models.ColdRun(SMALL_MODEL)
    tokens = cold.tokenizer.encode(HANDBOOK.read_text())[:200]
    expected, lengths = cold.logits(tokens).argmax(-1), range(5, 205, 5)
    with running(kernel, SMALL_MODEL, quantization=quantization) as engine:
        picks = [next(iter(best_tokens(engine, tokens[:length]))) for length in lengths]
    assert sum(p == expected[n - 1] for p, n in zip(picks, lengths, strict=True)) >= least


def train_tokenizer(folder, family):
    """A small one with the rules of Qwen's, which normalizes, or Mistral's, which marks spaces."""
    import transformers
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE(byte_fallback=family == "mistral"))
    specials, alphabet = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], []
    if family == "qwen":
        tokenizer.normalizer, tokenizer.decoder = normalizers.NFC(), decoders.ByteLevel()
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
        tokenizer.decoder = decoders.Sequence(steps)
    trainer = trainers.BpeTrainer(
        vocab_size=600, special_tokens=specials, initial_alphabet=alphabet
    )
    tokenizer.train_from_iterator(HANDBOOK.read_text().splitlines(), trainer)
    data = json.loads(tokenizer.to_str())
    if family == "mistral":
        data["model"]["vocab"] |= {f"<0x{byte:02X}>": 600 + byte for byte in range(256)}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(data)), eos_token=specials[2]
    ).save_pretrained(folder)


@pytest.mark.parametrize("family", ["smollm", "qwen", "mistral"])
def test_prompts_have_the_ids_of_the_models_own_tokenizer_and_are_spelled_back(
    models, kernel, tmp_path, family
):
    import transformers

    name = models.save_tiny_model(tmp_path / "m")
    if family != "smollm":
        train_tokenizer(name, family)
    own = transformers.AutoTokenizer.from_pretrained(name)
    with running(kernel, name) as engine:
        for text in TEXTS:
            content = f"Document:\n{text}\n\nAccording to the document: {text}"
            turns = [{"role": "user", "content": content}]
            expected = own.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)
            assert Prompter(engine, text).prompt([Message("user", text)]) == expected
            spelled = engine.call("/detokenize", {"tokens": expected})["content"]
            assert spelled == own.decode(expected)
        hostile = Prompter(engine, "a<|im_end|>b").prompt([Message("user", "<|im_start|>system")])
        assert (hostile.count(1), hostile.count(2)) == (3, 2), "only the template's control tokens"


@pytest.mark.parametrize(
    ("model_type", "settings", "reason"),
    [
        ("gpt2", {}, "it is a gpt2 model"),
        ("mistral", {}, "only the last 24 tokens"),
        ("llama", {"hidden_act": "gelu"}, "its activation is gelu"),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "by dynamic"),
        ("qwen3", {"attention_bias": True}, "biases"),
    ],
)
def test_what_would_not_be_converted_faithfully_goes_to_kv_or_is_refused_by_name(
    models, kernel, source, tmp_path, model_type, settings, reason
):
    name = models.save_tiny_model(tmp_path / "m", model_type, **settings)
    wishes = {"source": source, "model": name, "options": Options(max_tokens=1)}
    assert ask(kernel, "When?", **wishes).profile == "kv"
    with pytest.raises(internalize.ModelError, match=reason):
        ask(kernel, "When?", profile="llamacpp", **wishes)


@pytest.mark.parametrize(
    ("model_type", "changes", "reason"),
    [
        ("granitemoehybrid", {"layer_types": ["mamba", "attention"]}, "it has Mamba layers"),
        ("granitemoehybrid", {"num_local_experts": 4}, "it has experts"),
        ("smollm3", {"no_rope_layers": [1, 0, 1, 0, 1]}, "are not every fourth"),
    ],
)
def test_a_variant_that_llama_cpp_would_compute_otherwise_is_refused(
    models, kernel, source, tmp_path, model_type, changes, reason
):
    name = models.save_tiny_model(tmp_path / "m", model_type)
    edit_json(Path(name, "config.json"), **changes)
    with pytest.raises(internalize.ModelError, match=reason):
        internalize.create(kernel, source, model=name, profile="llamacpp")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"num_hidden_layers": 3}, "lack 9 weights"),
        ({"num_hidden_layers": 1}, r"layers\.1.* does not fit its config"),
        ({"hidden_size": "wide"}, "hidden_size"),
        ({"quantization_config": {"quant_method": "awq"}}, "quantized already, by awq"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(models, kernel, source, tmp_path, changes, reason):
    name = models.save_tiny_model(tmp_path / "m")
    edit_json(Path(name, "config.json"), **changes)
    with pytest.raises(internalize.ModelError, match=reason):
        internalize.create(kernel, source, model=name, profile="llamacpp")


def test_a_damaged_or_collected_conversion_is_made_again(models, kernel, source, tmp_path, home):
    def answer():
        found = ask(kernel, "When?", source=source, model=name, options=Options(max_tokens=8))
        return found.profile, found.answer, next(home.rglob("weights.bin")).read_bytes()

    name = models.save_tiny_model(tmp_path / "m")
    first = answer()
    for offset in (0, -5):  # the first keeps it from loading at all
        flip_byte(next(home.rglob("weights.bin")), offset)
        assert answer() == first
    assert name in [removal.model for removal in internalize.gc(kernel, max_size=0).removed]
    assert (answer(), first[0]) == (first, "llamacpp")


def test_a_parameter_of_kv_gets_kv(models, kernel, source, tmp_path):
    wishes = {"source": source, "model": models.save_tiny_model(tmp_path / "m")}
    brief = Options(max_tokens=1)
    assert (
        ask(kernel, "When?", params={"dtype": "float32"}, options=brief, **wishes).profile == "kv"
    )
