"""Tiny random models, and the stock cold run that `kv` must agree with."""

import re

import torch
import transformers

from support import SMALL_MODEL

ATTENTION = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
LINEAR = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
EXPERTS = {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 16}
MULTIPLIERS = {"attention_multiplier": 0.2, "embedding_multiplier": 3.0}
MULTIPLIERS |= {"residual_multiplier": 0.4, "logits_scaling": 0.5}
ARCHITECTURES = {
    "llama": ATTENTION,
    "qwen2": ATTENTION,
    "qwen3": ATTENTION,
    "smollm3": ATTENTION | {"num_hidden_layers": 5},
    "granite": ATTENTION | MULTIPLIERS,
    "granitemoehybrid": ATTENTION
    | MULTIPLIERS
    | {"layer_types": ["attention"] * 2, "num_local_experts": 0, "shared_intermediate_size": 96}
    | {"position_embedding_type": "rope", "mamba_n_heads": 8},
    "gpt2": {"n_head": 4},
    "mistral": ATTENTION | {"sliding_window": 24},
    "gemma3_text": ATTENTION
    | {"sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]},
    "gemma4_text": ATTENTION
    | {"sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]}
    | {"global_head_dim": 16, "hidden_size_per_layer_input": 0},
    "mistral3": ATTENTION | {"sliding_window": None},
    "lfm2": ATTENTION | {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": ATTENTION | LINEAR,
    "qwen3_next": ATTENTION | LINEAR | EXPERTS | {"shared_expert_intermediate_size": 16},
    "mamba": {},
}


def save_tiny_model(folder, model_type="llama", *, seed=0, **settings):
    """The weights are large enough that every token of the prompt sways the answer."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 2}
    other = {
        "max_position_embeddings": 1024,
        "initializer_range": 0.3,
        "tie_word_embeddings": False,
    }
    options = sizes | tokens | other | ARCHITECTURES[model_type] | settings
    torch.manual_seed(seed)
    if model_type == "mistral3":
        options = {"text_config": options, "vision_config": sizes | ATTENTION}
        options["tie_word_embeddings"] = False
    config = transformers.AutoConfig.for_model(model_type, **options)
    _loader(config).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _loader(config):
    if config.model_type == "mistral3":
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def cold_prompt(tokenizer, document, question):
    """The whole prompt for SmolLM2's template, made without any of inward's code."""
    text = f"Document:\n{document}\n\nAccording to the document: {question}"
    template = tokenizer.apply_chat_template(
        [{"role": "user", "content": "@"}], add_generation_prompt=True, tokenize=False
    )
    before, after = template.split("user\n@")
    pieces = re.split(r"(<\|\w+\|>)", f"user\n{text}")
    user_turn = [t for piece in pieces for t in tokenizer.encode(piece, split_special_tokens=True)]
    assert not set(user_turn) & set(tokenizer.all_special_ids)
    return tokenizer.encode(before) + user_turn + tokenizer.encode(after)


class ColdRun:
    """Stock transformers in float32, reading the whole prompt each time."""

    def __init__(self, name):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        loader = _loader(transformers.AutoConfig.from_pretrained(name))
        self.model = loader.from_pretrained(name, dtype=torch.float32)

    def logits(self, tokens):
        """For the token after each of these."""
        with torch.inference_mode():
            return self.model(input_ids=torch.tensor([tokens])).logits[0]

    def __call__(self, document, question, max_tokens):
        prompt = torch.tensor([cold_prompt(self.tokenizer, document, question)])
        output = self.model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=max_tokens,
            do_sample=False,
        )
        answer = self.tokenizer.decode(output[0, prompt.shape[1] :], skip_special_tokens=True)
        return answer.rstrip("\ufffd"), prompt.shape[1]
