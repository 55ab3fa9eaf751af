import json
from contextlib import contextmanager

import pytest

import inward
from inward import internalize
from inward.runs import list_runs
from inward_ask.evaluation import Contender, Question, Quiz, evaluate, is_right, read_quizzes
from inward_ask.evaluation._grading import wilson_interval
from support import plugin, profile

EXPECTED = (Question("When does the gate open?", ("nine",)), Question("Où, the key?", ("1.50",)))
CSV = 'question,answer\nWhen does the gate open?,nine\n"Où, the key?",1.50\n'
JSONL = (
    '{"question": "When does the gate open?", "answer": "nine"}\n'
    '{"question": "Où, the key?", "answer": 1.50}\n'
)


def article(title, *paragraphs):
    return {
        "title": title,
        "paragraphs": [
            {"context": text, "qas": [{"question": question, "answers": [{"text": answer}]}]}
            for text, question, answer in paragraphs
        ],
    }


@pytest.fixture
def squad(tmp_path):
    gate = article(
        "The ../gate",
        ("The gate opens at nine.", "When does the gate open?", "Nine"),
        ("The key hangs by the door.", "Where does the key hang?", "the door"),
    )
    cats = article("Cats", ("Cats sleep all day.", "What do dogs eat?", "bones"))
    (path := tmp_path / "squad.json").write_text(json.dumps({"data": [gate, cats]}))
    return path


@pytest.mark.parametrize(
    ("answer", "expected", "right"),
    [
        ("It was the Denver  Broncos!", "Denver Broncos", True),
        ("Broncos", "The Broncos.", True),
        ("It is Luther's idea", "Luther", True),
        ("Miller–Rabin’s test", "Miller-Rabin's test", True),
        ("1,500 men", "1500", True),
        ("首都は東京です", "東京", True),
        ("cafe\u0301", "Café", True),
        ("In 2014", "4", False),
        ("It is not known", "no", False),
        ("B", "A", False),
        ("Choice A.", "A", True),
        ("anything", ".", False),
    ],
)
def test_what_counts_as_right(answer, expected, right):
    assert is_right(answer, ["other", expected]) == right


def test_the_interval_is_wilsons():
    assert wilson_interval(8, 10) == (0.4902, 0.9433)
    assert (wilson_interval(0, 10), wilson_interval(10, 10)) == ((0, 0.2775), (0.7225, 1))


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("\n", "\r").encode("cp1252"),
        "Question\tAnswer\nWhen does the gate open?\tnine\nOù, the key?\t1.50".encode("utf-16"),
        b"sep=;\n\n ANSWERS ;Question;\nnine;When does the gate open?\n;;\n"
        + "1.50;Où, the key?;;".encode(),
        f'Questions, "spring"; first draft\n\n{CSV}'.encode(),
        JSONL.encode(),
        f"\n{JSONL}\n\n".replace("\n", "\r\n").replace('"nine"', '["nine"]').encode("utf-16"),
        f"[{','.join(JSONL.splitlines())}]".encode(),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_questions(tmp_path, source, content):
    (path := tmp_path / "questions").write_bytes(content)
    assert read_quizzes(path, source=source) == [Quiz("notes.txt", source, EXPECTED)]


@pytest.mark.parametrize(
    ("content", "has_source", "cause"),
    [
        ("", True, "holds no questions"),
        ("question,reply\nWhy?,so", True, "no column 'answer' on line 1, only question, reply"),
        ("question,answer\nWhy?,so\nHow?,", True, "'How\\?' on line 3 has no answer"),
        ("question,answer\nWhy, then?,so", True, "line 2 has more cells"),
        ('question,answer\n"Why?,so', True, "quote after line 1 is not closed"),
        (f"{JSONL}{{", True, "line 3 is not one JSON object"),
        ("[1]", True, "no question in item 1"),
        ('{"data": []}', True, "no column 'question'"),
        (CSV, False, "there is no --source"),
        ('{"data": [{"title": "x"}]}', False, "paragraphs"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, source, content, has_source, cause):
    (path := tmp_path / "questions").write_text(content)
    with pytest.raises(inward.UsageError, match=cause):
        read_quizzes(path, source=source if has_source else None)


def test_a_third_partys_profile_is_measured_and_nothing_is_left(kernel, squad):
    quotes, blind = evaluate(kernel, read_quizzes(squad), [Contender("quotes")])
    assert (quotes.profile, quotes.correct, quotes.questions, quotes.kept) == ("quotes", 2, 3, 2)
    assert (blind.profile, blind.correct, blind.adapter_bytes) == ("no document", 0, 0)
    assert (quotes.agreement, blind.agreement) == (1, 0.3333)
    assert quotes.adapter_bytes > 100
    assert internalize.list_artifacts(kernel) == list_runs(kernel) == []


def test_the_limit_takes_the_first_questions(kernel, squad):
    [found] = evaluate(
        kernel, read_quizzes(squad), [Contender("quotes")], limit=1, with_baseline=False
    )
    assert found.answers == ("The gate opens at nine.",)


def test_the_users_own_artifact_stays(kernel, source):
    own = internalize.create(kernel, source, model="none", profile="quotes")
    assert evaluate(kernel, [Quiz("", source, EXPECTED)], [Contender("quotes")])[0].correct == 1
    assert [found.artifact_id for found in internalize.list_artifacts(kernel)] == [own.artifact_id]


def test_rambling_does_not_pay(kernel):
    quiz = Quiz("", f"The gate {'really ' * 40}opens at nine.", EXPECTED[:1])
    assert evaluate(kernel, [quiz], [Contender("quotes")])[0].correct == 0


def test_a_profile_that_fails_leaves_nothing_and_no_sensor_is_read(make_kernel, quotes, squad):
    readings = []

    @contextmanager
    def load(_model):
        yield object()

    broken = plugin(
        "broken",
        internalizer_profiles=[profile(load=load)],
        sensors=[inward.Sensor("watched", readings.append)],
    )
    kernel = make_kernel(quotes, broken)
    evaluate(kernel, read_quizzes(squad), [Contender("quotes")])
    with pytest.raises(internalize.ProfileError, match="profile upper"):
        evaluate(kernel, read_quizzes(squad), [Contender("quotes"), Contender("upper")])
    assert internalize.list_artifacts(kernel) == readings == []


def test_the_command_gives_each_param_to_the_profile_before_it(with_examples, squad):
    flags = "--param=a=1", "--profile=quotes", "--profile=quotes", "--param=b=2"
    rows = with_examples("eval", "--questions", squad, *flags).json
    assert [(row["profile"], row["params"], row["correct"]) for row in rows] == [
        ("quotes", {"a": 1}, 2),
        ("quotes", {"a": 1, "b": 2}, 2),
        ("no document", {"a": 1}, 0),
    ]
    assert "21-94%" in with_examples("eval", "--questions", squad, *flags, "--format=text").stdout
    refusal = with_examples("eval", "--questions", squad, "--profile=noop", code=1)
    assert refusal.error["code"] == "E_NO_RUNTIME"
