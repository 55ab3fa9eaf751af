from functools import partial
from pathlib import Path

import pytest

from inward import internalize


@pytest.fixture
def create(kernel, source):
    return partial(internalize.create, kernel, source, model="m", profile="upper")


@pytest.fixture
def folder(create):
    """The folder of a fresh artifact. Its name is the id."""
    return Path(create().artifact_path)


@pytest.fixture
def unsealed(folder):
    """The same as decapod would have left it."""
    (folder / "seal.json").unlink()
    return folder
