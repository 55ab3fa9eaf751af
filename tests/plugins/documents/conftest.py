import pytest

import inward_documents
from inward.documents import Document


@pytest.fixture
def document(make_kernel):
    return lambda path, **options: Document(make_kernel(inward_documents), path, **options)


@pytest.fixture
def text_of(document):
    return lambda path: document(path).text
