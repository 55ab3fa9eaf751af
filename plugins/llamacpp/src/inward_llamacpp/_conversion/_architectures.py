"""The kinds of model that are converted: one row for each `model_type`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from attrs import field, frozen
from attrs.validators import gt, le

_UNROTATED_EVERY = 4  # llama.cpp's smollm3 has no setting for it


@frozen(kw_only=True)
class Config:
    """The keys of `config.json` that decide what the model computes."""

    model_type: str
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int = field(validator=le(1000))
    num_attention_heads: int = field(validator=gt(0))
    max_position_embeddings: int = field(validator=gt(0))
    num_key_value_heads: int | None = None
    head_dim: int | None = None
    hidden_act: str = "silu"
    rms_norm_eps: float = 1e-6
    tie_word_embeddings: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False
    sliding_window: int | None = None
    use_sliding_window: bool = False
    rope_theta: float = 10_000.0
    rope_scaling: dict[str, Any] | None = None
    rope_parameters: dict[str, Any] | None = None
    quantization_config: dict[str, Any] | None = None
    # SmolLM3's
    no_rope_layers: list[int] | None = None
    no_rope_layer_interval: int = field(default=_UNROTATED_EVERY, validator=gt(0))
    # Granite's
    attention_multiplier: float = 1.0
    embedding_multiplier: float = 1.0
    residual_multiplier: float = 1.0
    logits_scaling: float = 1.0
    layer_types: list[str] | None = None
    num_local_experts: int = 0
    shared_intermediate_size: int = 1024
    position_embedding_type: str | None = "rope"

    @property
    def architecture(self) -> "Architecture":
        return ARCHITECTURES[self.model_type]

    @property
    def groups(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def inner_size(self) -> int:
        is_shared = self.architecture.has_shared_mlp
        return self.shared_intermediate_size if is_shared else self.intermediate_size

    @property
    def rope(self) -> dict[str, Any]:
        """The rotary embedding's settings, in whichever of the three spellings they came."""
        given = self.rope_scaling or self.rope_parameters or {}
        return {"rope_type": given.get("type", "default"), "rope_theta": self.rope_theta} | given


class Architecture(NamedTuple):
    """How a `model_type` differs from the plainest decoder."""

    name: str
    """llama.cpp's name for it."""
    defaults: Mapping[str, Any] = {}
    """What transformers assumes where a config is silent, if that differs from `Config`."""
    rope_types: tuple[str, ...] = ("default", "linear")
    rotates_neighbours: bool = False
    """In llama.cpp. transformers always rotates a head's first half against its second."""
    takes_biases: bool = False
    has_qkv_bias: bool = False
    has_head_norms: bool = False
    has_shared_mlp: bool = False
    """The gate and the up projection are stored as one matrix."""
    settings: Callable[[Config], Mapping[str, float | bool]] = lambda _config: {}
    """Further GGUF keys."""
    obstacles: Callable[[Config], Iterator[str]] = lambda _config: iter(())


def _qwen2_obstacles(config: Config) -> Iterator[str]:
    if config.head_size * config.num_attention_heads != config.hidden_size:
        yield "its heads do not add up to its hidden size"


def _smollm3_obstacles(config: Config) -> Iterator[str]:
    def rotated(every: int) -> list[int]:
        return [int((layer + 1) % every != 0) for layer in range(config.num_hidden_layers)]

    own = config.no_rope_layers or rotated(config.no_rope_layer_interval)
    if own[: config.num_hidden_layers] != rotated(_UNROTATED_EVERY):
        yield "its layers without positions are not every fourth"


def _hybrid_obstacles(config: Config) -> Iterator[str]:
    if set(config.layer_types or ["mamba"]) - {"attention", "full_attention"}:
        yield "it has Mamba layers"
    if config.num_local_experts:
        yield "it has experts"


def _granite_settings(config: Config) -> dict[str, float | bool]:
    return {
        "attention.scale": config.attention_multiplier,
        "embedding_scale": config.embedding_multiplier,
        "residual_scale": config.residual_multiplier,
        "logit_scale": config.logits_scaling,
        "rope.scaling.finetuned": config.position_embedding_type == "rope",  # its switch
    }


_LLAMA = Architecture("llama", rope_types=("default", "linear", "llama3"), rotates_neighbours=True)
_GRANITE = Architecture("granite", rotates_neighbours=True, settings=_granite_settings)

ARCHITECTURES = {
    "llama": _LLAMA._replace(takes_biases=True),
    "mistral": _LLAMA._replace(
        defaults={"sliding_window": 4096, "num_key_value_heads": 8, "use_sliding_window": True}
    ),
    "qwen2": Architecture(
        "qwen2", {"sliding_window": 4096}, has_qkv_bias=True, obstacles=_qwen2_obstacles
    ),
    "qwen3": Architecture("qwen3", {"sliding_window": 4096, "head_dim": 128}, has_head_norms=True),
    "smollm3": Architecture(
        "smollm3",
        {"rope_theta": 2e6, "num_key_value_heads": 4, "tie_word_embeddings": True},
        rotates_neighbours=True,
        obstacles=_smollm3_obstacles,
    ),
    "granite": _GRANITE,
    "granitemoehybrid": _GRANITE._replace(
        defaults={"num_local_experts": 8, "position_embedding_type": None},
        has_shared_mlp=True,
        obstacles=_hybrid_obstacles,
    ),
}
