"""The models that have a short name, and how each answers best. See docs/models.md for why."""

from contextlib import suppress
from pathlib import Path

import inward

QUICK, GOOD = "ibm-granite/granite-4.0-350m", "HuggingFaceTB/SmolLM3-3B"
_ADVICE = {
    QUICK: inward.Advice(
        name="quick",
        params={"quantization": "Q8_0", "lead": "", "flash_attention": True},
        wording="{passages}\n\nQuestion: {question}\nAnswer briefly.",
        is_strong=False,
        writes_queries=True,
    ),
    GOOD: inward.Advice(
        name="good",
        params={"quantization": "Q4_0", "lead": ""},
        whole_passages=3,
        wording="{passages}\n\nQuestion: {question}\nAnswer briefly, and only from the text above.",
        is_strong=True,
    ),
}
NAMES = {str(advice.name): hub_id for hub_id, advice in _ADVICE.items()}


def advice_for(name: str, root: Path) -> inward.Advice | None:
    """It goes with the files, under whichever name they were adopted."""
    for hub_id, advice in _ADVICE.items():
        if name == hub_id or lies_in_cache(hub_id, root):
            return advice
    return None


def repository_folder(hub_id: str) -> str:
    """The name of an id's folder in the cache."""
    return f"models--{hub_id.partition(':')[0].replace('/', '--')}"


def lies_in_cache(hub_id: str, root: Path) -> bool:
    return repository_folder(hub_id) in root.parts


def resolve(name: str, context: inward.Context, progress: inward.Progress) -> inward.Model | None:
    from inward.internalize import resolve_model

    return resolve_model(context.kernel, NAMES[name], progress=progress) if name in NAMES else None


def home_default(kernel: inward.Kernel) -> str:
    """`quick`, by its full name; but a home that used `DEFAULT_MODEL` before 0.1.2 keeps it."""
    from inward_models import DEFAULT_MODEL

    if (kernel.home / "models").exists():  # or there is no need to import the registry
        from inward_models._registry import keeps_first_default

        with suppress(inward.InwardError):
            return DEFAULT_MODEL if keeps_first_default(kernel) else QUICK
    return QUICK
