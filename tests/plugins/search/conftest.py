import pytest

import inward
import inward_ask
import inward_models
import inward_search


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    """So that the models are adopted and converted once."""
    return tmp_path_factory.mktemp("search")


@pytest.fixture
def with_search(shared_home, quotes):
    plugins = [inward_ask, inward_models, inward_search, quotes]
    fewer = {"multilingual_embedder": "", "multilingual_reranker": "", "reader": ""}
    return lambda *more, **settings: inward.Kernel(
        [*plugins, *more], home=shared_home, config={"search": fewer | settings}
    )


@pytest.fixture
def by_default(shared_home, quotes):
    """With the multilingual models too."""
    return inward.Kernel([inward_ask, inward_models, inward_search, quotes], home=shared_home)


@pytest.fixture
def kernel(with_search):
    return with_search()
