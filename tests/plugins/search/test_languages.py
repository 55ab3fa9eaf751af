"""Other languages than English, with no setting."""

from pathlib import Path

import pytest

from inward_ask.retrieval import search
from inward_search import _embedding, _reranking
from inward_search._languages import is_foreign
from support.folders import write

ENGLISH = {
    "doctor.txt": "The physician sees patients on Tuesdays, from nine until noon.",
    "cars.txt": "Automobiles must be left in the yard behind the bakery.",
    "hashes.csv": "id,sum\nqzx,9f2a\nwvk,77c1\n",
}
OTHERS = {
    "a.txt": "Die Mülltonnen werden jeden Freitag geleert, wenn kein Feiertag ist.",
    "b.txt": "Die Miete für die Wohnung in München beträgt 900 Euro und ist monatlich zu zahlen.",
    "c.txt": "图书馆每天晚上九点关门。",
    "d.txt": "员工每年有十五天带薪年假。",
}


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    return write(tmp_path_factory.mktemp("languages"), ENGLISH | OTHERS)


@pytest.mark.parametrize(
    "text",
    ["Wo kann ich parken?", "退款", "Где находится склад?", "Où est la gare ?", *OTHERS.values()],
)
def test_another_language_is_noticed(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text",
    [
        "vpn setup",
        "kubernetes ingress nginx tls passthrough config",
        "Müller invoice São Paulo",
        "café menu",
        "We fly from Los Angeles to Las Vegas. It takes one hour.",
        "Is 3pm EST or ET?",
        "MIT license comment",
        "I've seen Dan",
        "convert \u03bcF to \u03a9",
        "\ufb01le con\ufb01guration",
        "Ana de la Cruz,Jan van der Berg,Luca di Maria",
        "for (const j of q.items) j.run();",
        *ENGLISH.values(),
    ],
)
def test_keywords_names_and_code_are_no_other_language(text):
    assert not is_foreign(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("Wie viele freie Tage bekomme ich?", "d.txt"),
        ("When is the rubbish collected?", "a.txt"),
        ("How much is the rent for the flat in Munich?", "b.txt"),
        ("When does the library close?", "c.txt"),
        ("我一年有几天假期", "d.txt"),
        ("Wann kann ich zum Arzt gehen?", "doctor.txt"),
        ("When can I visit a doctor?", "doctor.txt"),
    ],
)
def test_a_question_finds_its_answer_in_any_language(by_default, docs, question, name):
    result = search(by_default, question, source=docs, limit=1)
    assert (Path(result.passages[0].path).name, result.found, result.warnings) == (name, True, ())


@pytest.mark.slow
@pytest.mark.parametrize(
    "question",
    ["Wie hoch ist der höchste Berg der Welt?", "谁发明了电话", "Who invented the telephone?"],
)
def test_a_question_without_an_answer_is_declined_in_any_language(by_default, docs, question):
    assert not search(by_default, question, source=docs).found


def test_english_alone_needs_no_further_model(by_default, tmp_path, monkeypatch):
    names, load = set(), _embedding.load
    for module in (_embedding, _reranking):
        monkeypatch.setattr(module, "load", lambda *a, **k: names.add(a[1]) or load(*a, **k))
    search(by_default, "vpn setup", source=write(tmp_path / "docs", ENGLISH))
    assert names == {"intfloat/e5-small-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"}


def test_without_the_multilingual_models_the_others_still_work(with_search, docs, tmp_path):
    absent = str(tmp_path / "absent")
    kernel = with_search(multilingual_embedder=absent, multilingual_reranker=absent)
    result = search(kernel, "Where do I park my car?", source=docs)
    assert result.passages[0].quote == ENGLISH["cars.txt"]
    assert result.warnings[0].startswith("Other languages than English were searched by words")
