"""What a model's advice changes in its prompt, and what a person is told once."""

import pytest
from attrs import evolve

import inward
import inward_ask
from inward_ask import ask
from support import plugin
from support.folders import write
from support.terminal import in_terminal

OFFERING = """
from attrs import evolve
import inward_quotes

@inward.hookimpl
def inward_internalizer_profiles():
    yield evolve(
        next(iter(inward_quotes.inward_internalizer_profiles())), name="mine", order=0,
        accepts=bool, default_model="small",
        default_note="This home keeps small.", offer=lambda *_: ("large", "It takes 9 GB."),
    )
"""


@pytest.fixture
def offering(cli, with_examples, configure):
    configure('[ask]\nresident = "never"\n[plugins]\ndisable = ["llamacpp", "transformers"]')
    cli.install("offering", OFFERING)


def test_advice_brings_whole_passages_and_a_wording(make_kernel, model, tmp_path):
    rest = " Nothing else. Not a thing. Really. The end of {}."
    files = {f"{n}.md": f"The gate opens at {n}.{rest.format(n)}" for n in range(4)}
    advice = inward.Advice(whole_passages=3, wording="{passages} | {question}")
    profiles = [evolve(model.profile, advice=advice)]
    kernel = make_kernel(inward_ask, plugin("p", internalizer_profiles=profiles))
    answer = ask(kernel, "When does the gate open? {x}", source=write(tmp_path / "d", files))
    whole = [f"The end of {source.path[-4]}." in model.told[0] for source in answer.sources]
    assert whole == [False, True, True, False], "the first is in the saved state"
    assert model.told[0].endswith(" | When does the gate open? {x}")


def test_a_better_model_is_offered_once_and_only_in_a_terminal(cli, offering, source):
    words = "ask", "--source", source, "When does the gate open?"
    first, second = (cli(*words).stderr for _ in range(2))
    assert ("keeps small" in first, "keeps small" in second, "9 GB" in first) == (
        True,
        False,
        False,
    )
    offered = in_terminal(cli, *words, typed="\n")
    assert ("9 GB" in offered, "small · " in offered) == (True, True)
    assert "9 GB" not in in_terminal(cli, *words, typed="y\n")


def test_a_collection_with_its_own_model_gets_no_offer(cli, offering, source):
    cli("collections", "add", "c", source, "--model=own")
    assert "9 GB" not in in_terminal(cli, "ask", "--collection=c", "The gate?", typed="y\n")


def test_an_offer_that_is_taken_answers_at_once_and_from_then_on(cli, offering, source):
    words = "ask", "--source", source, "When does the gate open?"
    assert "large · " in in_terminal(cli, *words, typed="Y\n")
    assert cli(*words, "--format=json").json["model"] == "large"
