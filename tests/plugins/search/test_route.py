import numpy as np
import openai
import pytest

import inward_ask
import inward_models
import inward_search
import inward_serve
from support.serving import serving

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("search_on")]


def test_openais_client_gets_the_searchs_vectors(make_kernel):
    texts = ["When does the ferry leave?", "The boat departs at nine.", "Honey is sweet."]
    with serving(make_kernel(inward_ask, inward_models, inward_search, inward_serve)) as server:
        embed = server.client.embeddings.create
        reply = embed(model="any", input=texts)
        question, near, far = (np.array(each.embedding) for each in reply.data)
        assert (reply.model, len(question)) == ("intfloat/e5-small-v2", 384)
        assert question @ question == pytest.approx(1)
        assert question @ near > question @ far
        plain = embed(model="any", input=texts[0], encoding_format="float").data[0].embedding
        assert plain == pytest.approx(question)
        for wrong in ({"input": [[1, 2]]}, {"input": "word " * 600}, {"dimensions": 8}):
            with pytest.raises(openai.BadRequestError):
                embed(**{"model": "any", "input": "a"} | wrong)
