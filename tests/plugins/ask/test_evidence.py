"""What the model is told, and what an answer shows of its evidence."""

import json
from pathlib import Path

import pytest

import inward
import inward_ask
from inward import internalize
from inward_ask import Reranker, ask, collections
from inward_ask.evaluation import Question, evaluate_collection, read_questions
from support import plugin
from support.folders import write

FILES = {
    "boats/Petrel.md": "# Size\n\nShe was built in Hull. Her length is 14 metres. She is blue.",
    "boats/Tern.md": "# Size\n\nShe was built in Leith. Her length is 9 metres. She is red.",
    "README.md": "These are the club's papers. Ada keeps them.",
}


@pytest.fixture
def kernel(make_kernel, model, tmp_path):
    """With a reranker that finds no answer to a question about prices."""
    judge = Reranker("r", lambda query, texts: [-("price" in query.text)] * len(texts), floor=0)
    other = plugin(
        "other",
        internalizer_profiles=[model.profile],
        rerankers=[judge],
        model_resolvers=[inward.ModelResolver("any", lambda name, *_, **__: inward.Model(name))],
    )
    kernel = make_kernel(inward_ask, other)
    collections.add(kernel, "club", [write(tmp_path / "club", FILES)])
    return kernel


@pytest.fixture
def asked(kernel):
    return lambda question, **options: ask(kernel, question, collection="club", **options)


def names(answer):
    return [Path(source.path).name for source in answer.sources]


def test_the_model_is_told_the_file_and_heading_of_each_quote(asked, model):
    answer = asked("What length have Petrel and Tern?")
    assert sorted(names(answer)) == ["Petrel.md", "Tern.md"]
    for name, source in zip(names(answer), answer.sources, strict=True):
        assert "length" in source.quote
        assert source.quote in FILES[f"boats/{name}"]
        assert f"boats/{name}, Size" in model.told[0]
        assert source.quote in model.told[0]
    assert model.told[0].endswith("What length have Petrel and Tern?")


def test_only_the_best_part_is_built_and_far_worse_ones_are_left_out(asked, kernel):
    assert len(asked("What length have Petrel and Tern?").sources) == 2
    assert len(internalize.list_artifacts(kernel)) == 1
    assert names(asked("Which length has the blue Petrel from Hull?")) == ["Petrel.md"]


def test_further_passages_have_a_budget(configure, request):
    configure("[ask]\nfurther_bytes = 10")
    asked = request.getfixturevalue("asked")
    assert len(asked("What length have Petrel and Tern?").sources) == 1


def test_the_quotes_give_way_if_the_window_is_full(asked, model):
    model.room = 40
    answer = asked("What length have Petrel and Tern?")
    assert (model.told, len(answer.sources)) == (["What length have Petrel and Tern?"], 1)
    assert answer.warnings == ("The window had room for only 1 of the 2 passages found.",)


def test_an_artifact_that_is_asked_by_its_id_has_sources_and_checks(kernel, asked, source, model):
    model.reply = 'It says "a moat".'
    whole, part = ask(kernel, "Where is the key?", source=source), asked("How long is Tern?")
    for question, first in (("Where is the key?", whole), ("Where was she built?", part)):
        again = ask(kernel, question, artifact_id=first.artifact_id)
        assert again.sources[0].path == first.sources[0].path
        assert [verdict.check for verdict in again.verdicts] == ["quotations"]
    source.unlink()
    assert ask(kernel, "Where is the key?", artifact_id=whole.artifact_id).sources == ()


def test_a_single_document_has_a_quote_too(kernel, source, model):
    [cited] = ask(kernel, "Where is the key?", source=source).sources
    assert "The key hangs by the door." in cited.quote
    assert (cited.path, model.told) == (str(source), ["Where is the key?"])


@pytest.mark.parametrize(
    ("reply", "is_flagged"),
    [
        ('It says "her length is 14 metres".', False),
        ("It says “She was built … 14 metres.”", False),
        ('Run `echo "anything"`.', False),
        ('It says "her length is 15 metres".', True),
        ("Es heißt „sehr lang“.", True),
    ],
)
def test_a_quotation_that_the_text_lacks_is_flagged(asked, model, reply, is_flagged):
    model.reply = reply
    warnings = asked("How long is Petrel?").warnings
    assert any("quotes words" in warning for warning in warnings) == is_flagged


def test_without_an_answer_no_model_runs_unless_it_is_forced(asked, model):
    answer = asked("What was the price of Petrel?")
    assert answer.answer == "Nothing in club answers that question."
    assert (answer.found, answer.artifact_id, model.loads) == (False, None, 0)
    assert names(answer)[0] == "Petrel.md"
    for question in ("What was the price of Petrel?", "Zeppelins?"):
        forced = asked(question, force=True)
        assert (forced.found, forced.answer.startswith("So it is.")) == (False, True)


@pytest.mark.parametrize(
    ("question", "files"),
    [
        ("Which files do you have?", [*FILES]),
        ("list all the documents", [*FILES]),
        ("Which files mention Leith?", ["boats/Tern.md"]),
        ('What documents contain "was built"?', ["boats/Petrel.md", "boats/Tern.md"]),
        ("Which files mention zeppelins?", []),
    ],
)
def test_questions_about_the_files_are_answered_from_the_index(asked, model, question, files):
    answer = asked(question)
    assert sorted(line[2:] for line in answer.answer.splitlines()[1:]) == sorted(files)
    assert (answer.found, model.loads) == (bool(files), 0)


@pytest.mark.parametrize(
    ("question", "force"),
    [
        ("Which documents discuss how Petrel was built?", False),
        ("Which files mention where she was built?", False),
        ("Which documents contain the history of Petrel?", False),
        ("What sources contain metres?", False),
        ("What notes mention Leith?", False),
        ("Which files mention Leith?", True),
        ("Which files do you have?", True),
    ],
)
def test_an_ordinary_or_forced_question_is_not_taken_for_one_about_files(asked, question, force):
    answer = asked(question, force=force)
    assert (answer.responder, answer.answer.startswith("So it is.")) == ("model", True)


@pytest.mark.parametrize("name", ["doc", "these", "sum", "a+b"])
def test_a_collections_name_does_not_spoil_a_request_for_a_summary(kernel, tmp_path, name):
    collections.add(kernel, name, [tmp_path / "club"])
    for question in ("Summarize these documents.", f"Summarize the {name} folder"):
        assert "3 of 3 files" in ask(kernel, question, collection=name).answer


@pytest.mark.parametrize("question", ["Please summarize these documents.", "What is this about?"])
def test_a_summary_says_what_it_drew_on(asked, question):
    assert asked(question).answer.endswith("the most telling sentences of 3 of 3 files.")
    assert asked("Summarize Tern").answer.endswith("only on: boats/Tern.md, lines 1-3.")


def test_eval_tells_the_searchs_misses_from_the_models(kernel, model):
    model.reply = "14 metres"
    questions = [
        Question("What is the length of Petrel?", ("14",)),
        Question("What is the length of Tern?", ("9 metres",)),
        Question("Who keeps the papers?", ("Leith",)),
        Question("What was the price of Petrel?", ("Petrel",)),
        Question("What was the price of Tern?", ()),
        Question("Who sails Tern?", ()),
    ]
    [score] = evaluate_collection(kernel, collections.find(kernel, "club"), questions)
    missed = [None, "model", "search", "search", None, "search"]
    assert [result.missed_by for result in score.results] == missed
    assert (score.correct, score.questions) == (2, 6)


@pytest.mark.parametrize(
    "content",
    [
        "question,answer\nWho?,Ada\nWhy?,\n",
        "Question;Answer\r\nWho?;Ada\r\n\r\nWhy?",
        '{"question": "Who?", "answer": "Ada"}\n{"question": "Why?", "answer": null}',
        '[{"question": "Who?", "answers": ["Ada"]}, {"question": "Why?", "answers": []}]',
        '{"data": [{"paragraphs": [{"context": "", "qas": [{"question": "Who?", "answers": '
        '[{"text": "Ada"}]}, {"question": "Why?", "answers": [], "is_impossible": true}]}]}]}',
    ],
)
def test_a_question_may_have_no_answer(tmp_path, content):
    (path := tmp_path / "questions").write_text(content)
    assert read_questions(path) == (Question("Who?", ("Ada",)), Question("Why?", ()))


def test_an_answer_that_is_no_text_does_not_pass_for_none(tmp_path):
    (path := tmp_path / "questions").write_text(json.dumps({"question": "Is it?", "answer": True}))
    with pytest.raises(inward.UsageError, match="no answer in words"):
        read_questions(path)


def test_the_commands_show_quotes_and_each_questions_result(with_examples, tmp_path):
    club = write(tmp_path / "club", FILES)
    flags = "--source", club, "--profile=quotes"
    assert "quote: These are the club's papers." in with_examples("ask", "papers?", *flags).stderr
    (path := tmp_path / "q.csv").write_text("question,answer\nWho keeps them?,Bo\nZeppelins?,\n")
    [row] = with_examples("eval", "--questions", path, *flags).json
    assert [result["missed_by"] for result in row["results"]] == ["search", None]
    shown = with_examples("eval", "--questions", path, *flags, "--format=text").stdout
    assert "search missed" in shown
