import pytest

import inward_llamacpp
import inward_models
import inward_serve
import inward_transformers


@pytest.fixture
def kernel(make_kernel, monkeypatch):
    monkeypatch.setattr("inward_transformers._hardware.has_gpu", lambda: False)
    return make_kernel(inward_llamacpp, inward_transformers, inward_models, inward_serve)


@pytest.fixture(scope="session")
def models():
    """The helpers, imported late so that the quick tests never import torch."""
    from support import models

    return models
