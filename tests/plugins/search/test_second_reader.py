"""The real span model, beside a model that says what it is told."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from inward.internalize import Completion, Options
from inward_ask import agreement, ask
from inward_search._settings import Settings
from support import plugin, profile
from support.folders import write

READER = Settings().reader
BUILDER = "The bridge was built by Ada Lindqvist in 1904."
TEXT = f"The town has a bridge and a ferry. The ferry is run by Jon Berg. {BUILDER} It is red."


@pytest.fixture
def judged(with_search, tmp_path):
    def run(question, reply, *, name="", options=None, **settings):
        counts = {"tokens_reused": 1, "tokens_computed": 1, "tokens_generated": 1}
        mount = SimpleNamespace(
            size_bytes=1,
            generate=lambda *_: (x for x in (reply, Completion(stop_reason="stop", **counts))),
        )
        runtime = SimpleNamespace(window=None, mount=lambda _: nullcontext(mount))
        parrot = profile("parrot", load=lambda _: nullcontext(runtime))
        kernel = with_search(plugin("parrot", internalizer_profiles=[parrot]), **settings)
        source = write(tmp_path / "docs", {"town.txt": TEXT}) / name
        return ask(kernel, question, source=source, profile="parrot", options=options)

    return run


@pytest.mark.parametrize(
    ("answer", "span", "share"),
    [
        ("It is in Africa.", "the continent of Africa", 1),
        ("There are 4 of them.", "four boats", 1),
        ("It is Amazoneregenwoud.", "Amazoneregenwoud", 1),
        ("It has 31,847 bases.", "30,847 bases", 0),
        ("It was -5 degrees.", "5 degrees", 0.5),
        ("3-5 degrees", "5 degrees", 1),
        ("25 g", "25 mg", 0.5),
        ("30 months", "30 days", 0.5),
        ("It decreased by 5%.", "increased by 5%", 0.5),
        ("$14", "$14 million", 0.5),
        ("It has 20 floors.", "twenty", 1),
        ("$14.51 billion", "$14,514 million", 1),
        ("$5", "$5.00", 1),
        ("It is not toxic.", "toxic", 0.5),
        ("Jon Berg", "Ada Lindqvist", 0),
        ("Anything", "the Amazon", None),
    ],
)
def test_how_far_two_answers_agree(answer, span, share):
    assert agreement(answer, span, "What about the Amazon?") == share


@pytest.mark.slow
@pytest.mark.parametrize("name", ["", "town.txt"])
def test_two_that_agree_confirm_and_the_quote_has_the_answer(judged, name):
    answer = judged("Who built the bridge?", "It was Ada Lindqvist.", name=name, reader=READER)
    assert (answer.support, BUILDER in answer.sources[0].quote) == ("confirmed", True)


@pytest.mark.slow
def test_it_stands_in_for_a_name_that_is_there_and_yet_wrong(judged):
    answer = judged("Who built the bridge?", "Jon Berg built it.", reader=READER)
    assert (answer.answer, answer.withdrawn) == ("Ada Lindqvist", "Jon Berg built it.")
    assert answer.support == "unchecked"


@pytest.mark.slow
def test_an_answer_to_what_the_text_does_not_say_is_doubted(judged):
    answer = judged("How long is the bridge?", "1904 metres", name="town.txt", reader=READER)
    assert answer.support == "doubtful"


@pytest.mark.slow
def test_its_download_is_announced_once(judged, shared_home):
    for mark in shared_home.glob("told/reader-*"):
        mark.unlink()
    said = []
    for _ in range(2):
        judged("Who built the bridge?", "Ada", options=Options(announce=said.append), reader=READER)
    assert [sentence.endswith("under [search] in config.toml.") for sentence in said] == [True]


def test_it_can_be_switched_off_and_its_absence_costs_a_warning(judged, tmp_path):
    assert judged("Who built the bridge?", "Ada Lindqvist", reader="").verdicts == ()
    answer = judged("Who built the bridge?", "Ada Lindqvist", reader=str(tmp_path / "absent"))
    assert (answer.support, "without the check reader" in answer.warnings[0]) == ("unchecked", True)
