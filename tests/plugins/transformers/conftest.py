import pytest

import inward_external_tier
import inward_models
import inward_proc_sensors
import inward_transformers
from inward.internalize import Options
from inward_ask import ask


@pytest.fixture
def kernel(make_kernel):
    return make_kernel(
        inward_transformers, inward_models, inward_proc_sensors, inward_external_tier
    )


@pytest.fixture(scope="session")
def models():
    """The helpers, imported late so that the quick tests never import torch."""
    from support import models

    return models


@pytest.fixture(scope="session")
def tiny_model(models, tmp_path_factory):
    return models.save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def ask_exactly(kernel, source):
    """Ask in float32, where rounding is too small to change a token."""

    def run(model, question="When does the gate open?", **options):
        settings = {"params": {"dtype": "float32"}, "options": Options(max_tokens=12, **options)}
        return ask(kernel, question, source=source, model=model, **settings)

    return run
