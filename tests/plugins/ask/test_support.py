"""How far an answer can be trusted. The model is a parrot, so that it errs as it is told."""

import pytest

from inward.internalize import Options
from inward_ask import Check, Reply, Verdict, collections
from inward_ask._checks.numbers import unfounded_dates, unfounded_numbers
from inward_ask._checks.wording import unfounded_commands, unfounded_flags, unfounded_names
from inward_ask.evaluation import Question, evaluate_collection, is_right
from support import plugin

DOSE = {"dose.md": "The dose is 2.5 mg a day. Ada Lindqvist has set it."}
MILLIONS = "(in millions)\n\n| Revenue | 14,514 |"
TOWERS = "The north tower has 32 floors. The south tower has 19 floors."


def numbers(answer, known, question="What is it?"):
    return list(unfounded_numbers(answer, question, known, known))


@pytest.mark.parametrize(
    ("answer", "known"),
    [
        ("It was $14.51 billion.", MILLIONS),
        ("$14,514 million", MILLIONS),
        ("$14,514,000,000", MILLIONS),
        ("14514", MILLIONS),
        ("nine", "There are 9 of them."),
        ("9", "There are nine of them."),
        ("125", "One hundred and twenty-five came."),
        ("$2.5bn", "It cost $2,500 million."),
        ("RMB120.5 million", "RMB 120.5 million"),
        ("2.5", "Die Dosis ist 2,5 mg."),
        ("9:00 AM", "9am"),
        ("version 2.4", "v2.4"),
        ("3rd", "the third"),
        ("12,500", "12 500"),
        ("0.05", "p < .05"),
        ("At 2 pm.", "It opens at 14:00."),
        ("1. Version 3.1.2", "The release 3.1.2"),
    ],
)
def test_spellings_of_one_value_agree(answer, known):
    assert numbers(answer, known) == []


@pytest.mark.parametrize(
    ("answer", "known", "doubted"),
    [
        ("25 mg", "2.5 mg", "25"),
        ("3 mg", "2.5 mg", "3"),
        ("4.8", "48", "4.8"),
        ("v3.9", "v2.4", "3.9"),
        ("$14.51 million", MILLIONS, "14.51 million"),
        ("$14.514 million", MILLIONS, "14.514 million"),
        ("$14.6 billion", MILLIONS, "14.6 billion"),
        ("2.5 million", "2.5 billion", "2.5 million"),
        ("Version 3.2.1", "The release 3.1.2", "3.2.1"),
        ("100 characters", "A line has 80 characters. We have 100 files.", "100"),
    ],
)
def test_another_value_is_doubted(answer, known, doubted):
    assert numbers(answer, known) == [doubted]


@pytest.mark.parametrize(("total", "doubted"), [(51, []), (32, ["32"]), (52, ["52"]), (13, ["13"])])
def test_a_sum_must_have_been_computed(total, doubted):
    assert (
        numbers(f"The two have {total} floors", TOWERS, "How many floors have they together?")
        == doubted
    )


@pytest.mark.parametrize(
    ("answer", "is_doubted"),
    [
        ("May 4, 2031", False),
        ("4th of May", False),
        ("04.05.2031", False),
        ("April 5", True),
        ("May 2032", True),
    ],
)
def test_a_date_counts_as_a_whole(answer, is_doubted):
    known = "It began on 2031-05-04, with 5 boats, and ends in April 2032."
    assert list(unfounded_dates(answer, known)) == [answer] * is_doubted


def test_flags_commands_and_names_must_be_there():
    manual = "git branch -d, -f, --move, --[no-]track."
    manual += " It is by Renée Berg of the World Health Organization."
    assert list(unfounded_flags("-df --move --no-track --rename -D", manual)) == ["--rename", "-D"]
    said = "`git branch -d topic`, or:\n```\n$ git rename <old>\n```"
    assert list(unfounded_commands(said, manual)) == ["$ git rename <old>"]
    said = "Surely it is Renee Berg of the WHO, with Olsen."
    assert list(unfounded_names(said, manual)) == ["Olsen"]


def test_an_invented_fact_makes_an_answer_doubtful_and_names_the_better_model(answered):
    answer = answered(DOSE, "What is the dose?", 'It says "25 mg", by Dr Olsen.')
    assert (answer.support, "--model good" in answer.support_reason) == ("doubtful", True)
    assert [verdict.words for verdict in answer.verdicts] == [("25 mg",), ("25", "Dr", "Olsen")]
    assert "good" not in answered(DOSE, "What is the dose?", "25 mg", strong=True).support_reason


def test_one_reader_alone_is_not_confirmed(answered):
    answer = answered(DOSE, "What is the dose?", "Ada Lindqvist says 2.5 mg.")
    assert (answer.support, answer.support_reason) == (
        "unchecked",
        "No second reader has confirmed it.",
    )
    assert answered(DOSE, "Which files do you have?").support is None


def reader(outcome, **more):
    verdict = Verdict(outcome, "Because.", own=Reply("2.5 mg"))
    return plugin("reader", checks=[Check("reader", lambda *_: verdict, order=3000, **more)])


def test_another_readers_answer_stands_in_for_a_doubted_one(answered):
    shown = []
    answer = answered(DOSE, "What is the dose?", "25 mg", reader("unchecked"), on_text=shown.append)
    assert (answer.answer, answer.withdrawn, answer.support) == ("2.5 mg", "25 mg", "unchecked")
    assert "".join(shown) == "25 mg\n\nThat is in doubt. A second reader finds: 2.5 mg"


def test_nothing_stands_in_that_a_replacing_check_has_not_seen(answered):
    guard = plugin("guard", checks=[Check("guard", lambda *_: None, may_replace=True)])
    answer = answered(DOSE, "What is the dose?", "25 mg", guard, reader("unchecked"))
    assert (answer.answer, answer.support) == ("25 mg", "doubtful")


def test_a_doubt_outweighs_a_confirmation(answered):
    assert answered(DOSE, "What is the dose?", "2.5 mg", reader("confirmed")).support == "confirmed"
    assert answered(DOSE, "What is the dose?", "25 mg", reader("confirmed")).support == "doubtful"


def test_a_check_reads_ahead_only_after_the_first_words(answered):
    seen = []
    ahead = reader(
        "confirmed", read_ahead=lambda _, evidence: seen.append(evidence.passages[0].text)
    )
    answered(DOSE, "What is the dose?", "2.5 mg", ahead, on_text=seen.append)
    answered(DOSE, "Which files do you have?", "", ahead)
    assert seen == ["2.5 mg", DOSE["dose.md"]]


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("Not in the documents.", False),
        ("The provided text does not mention the price.", False),
        ("I don't know.", False),
        ("The text does not state it outright, but it is 2.5 mg.", True),
        ("It is 2.5 mg. The text does not say why.", True),
        ("The dose is not in the morning.", True),
    ],
)
def test_a_model_that_finds_nothing_gives_found_false(answered, reply, found):
    assert answered(DOSE, "What is the dose?", reply).found == found


@pytest.mark.parametrize(
    ("text", "question", "ending"),
    [
        (DOSE["dose.md"], "Wie hoch ist die Dose?", "\nAnswer in German."),
        (
            "Die Dose ist 2,5 mg, und sie wird nicht erhöht.",
            "What is the dose?",
            "\nAnswer in English.",
        ),
        (DOSE["dose.md"], "What is the dose?", "What is the dose?"),
    ],
)
@pytest.mark.parametrize("name", ["", "a.md"])
def test_the_model_is_told_the_questions_language(answered, model, text, question, ending, name):
    answered({"a.md": text}, question, name=name)
    assert model.told[-1].endswith(ending)


@pytest.mark.parametrize(
    ("answer", "expected", "right"),
    [
        ("4.8", "48", False),
        ("48", "4.8", False),
        ("4.8", "4", False),
        ("1,250.", "1250", True),
        ("4.0", "4", True),
    ],
)
def test_eval_keeps_a_numbers_point(answer, expected, right):
    assert is_right(answer, [expected]) == right


def test_eval_counts_what_misleads(answered, make_kernel, model, tmp_path):
    answered(DOSE, "What is the dose?", "The dose that Lindqvist set is 2.5")
    kernel = make_kernel(plugin("parrot", internalizer_profiles=[model.profile]))
    questions = [Question("What is the dose?", (a,)) for a in ("2.5", "2.5 mg a day", "7")]
    [score] = evaluate_collection(kernel, collections.find(kernel, "docs"), questions)
    assert (score.correct, score.loosely_correct, score.wrong_undoubted) == (1, 2, 1)
    assert (score.confirmed, score.results[0].support) == (0, "unchecked")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("It is on `9090`.", ("9090",)),
        ("It is by Ann Chris.", ("Ann", "Chris")),
        ("June 5, 2031", ()),
    ],
)
def test_code_and_parts_of_names_hide_nothing_and_a_range_has_both_days(answered, reply, words):
    files = {"a.md": "Joanna Christensen ran the port 8080 on June 3-5, 2031."}
    verdicts = answered(files, "Which port?", reply).verdicts
    assert tuple(word for verdict in verdicts for word in verdict.words) == words


@pytest.mark.parametrize(
    ("reply", "support"),
    [
        ('{"mg": 2.5, "By": ["Ada"]}', "unchecked"),
        ('{"mg": 25}', "doubtful"),
        ("2.5", "unchecked"),
        ("{", "doubtful"),
    ],
)
def test_of_json_the_values_are_checked_and_nothing_is_added(answered, model, reply, support):
    options = Options(schema={"type": "object"})
    answer = answered(DOSE, "Summarize the dose", reply, reader("unchecked"), options=options)
    assert (answer.answer, answer.support) == (reply, support)
    assert model.told[0].endswith('by this schema: {"type": "object"}')


def test_a_figure_that_the_answer_repeats_is_not_added_to_itself():
    answer = "It is 10 euros, so 20 in all."
    assert numbers(answer, "The fee is 10 euros.", "What is the total?") == ["20"]
