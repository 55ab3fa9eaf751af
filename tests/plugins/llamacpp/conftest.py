import psutil
import pytest

import inward_llamacpp
import inward_models
import inward_serve
from support.stores import download


@pytest.fixture
def kernel(make_kernel):
    return make_kernel(inward_llamacpp, inward_models, inward_serve)


@pytest.fixture(scope="session")
def small_model():
    return str(download())


@pytest.fixture
def engines():
    """Gives the servers that a process has started. None may outlive a test."""

    def find(pid=None):
        children = psutil.Process(pid).children()
        alive = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
        return [child for child in alive if "slot" in " ".join(child.cmdline())]

    yield find
    assert find() == []
