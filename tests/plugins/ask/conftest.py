import pytest

import inward_documents
import inward_noop


@pytest.fixture
def kernel(make_kernel, quotes):
    return make_kernel(quotes, inward_noop, inward_documents)
