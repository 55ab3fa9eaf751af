"""The search plugin, with its real default models."""

import json
import shutil
import textwrap
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import inward
import inward_documents
from inward.internalize import Message, resolve_model
from inward_ask import ask, collections
from inward_ask.collections._definition import retrievers_folder
from inward_ask.retrieval import prepare, search
from inward_ask.retrieval._ranking import Ranker
from inward_search import _embedding
from inward_search._settings import DEFAULT_EMBEDDER
from support import flip_byte
from support.folders import write

FILES = {
    "a.txt": "The physician sees patients on Tuesdays, from nine until noon.",
    "b.txt": "Automobiles must be left in the yard behind the bakery.",
    "c.txt": "Rex is the build server. It was called after a dinosaur in a film.",
    "d.txt": "Nobody may use the name of the authors to promote a product that comes from this.",
    "e.txt": "Die Mülltonnen werden jeden Freitag geleert, wenn kein Feiertag ist.",
}


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", FILES)


@pytest.fixture
def embedded(monkeypatch):
    """The texts of the chunks that the model has embedded."""
    texts, original = [], _embedding.Embedder._of_chunk
    monkeypatch.setattr(
        _embedding.Embedder, "_of_chunk", lambda self, t: texts.append(t) or original(self, t)
    )
    return texts


def best(kernel, query, docs):
    result = search(kernel, query, source=docs, limit=1)
    assert result.warnings == ()
    return [Path(passage.path).name for passage in result.passages]


def notes(count):
    return {f"{n}.txt": f"The locker with the number {n} is empty." for n in range(count)}


def test_it_finds_what_shares_no_word_with_the_question(with_search, docs):
    assert best(with_search(), "When can I visit a doctor?", docs) == ["a.txt"]
    assert best(with_search(), "Where do I park my car?", docs) == ["b.txt"]
    assert best(with_search(embedder="", reranker=""), "Where do I park my car?", docs) == []


def test_a_question_without_an_answer_is_declined(kernel, docs):
    answer = ask(
        kernel, "How much does the bakery charge for a cake?", source=docs, profile="quotes"
    )
    assert (answer.found, answer.artifact_id) == (False, None)
    assert answer.sources[0].quote == FILES["b.txt"]
    assert ask(
        kernel, "On which day does the physician see people?", source=docs, profile="quotes"
    ).found


@pytest.mark.parametrize(
    "query", ["Wann leert man die Mülltonnen?", "When are Mülltonnen emptied?"]
)
def test_a_language_that_the_models_do_not_know_is_not_declined(kernel, docs, query):
    result = search(kernel, query, source=docs)
    assert (result.found, result.passages[0].quote) == (True, FILES["e.txt"])


@pytest.mark.parametrize(
    ("follow_up", "name"),
    [("Where does that name come from?", "c.txt"), ("When does the physician work?", "a.txt")],
)
def test_a_follow_up_stays_on_its_topic_and_a_new_question_does_not(kernel, docs, follow_up, name):
    messages = [Message("user", "What is Rex?"), Message("user", follow_up)]
    part = collections.pick(kernel, collections.for_sources(kernel, [docs]), messages)
    assert Path(part.source.path).name == name


def test_only_what_has_changed_is_embedded_again(kernel, docs, embedded):
    best(kernel, "doctor", docs)
    embedded.clear()
    write(docs, {"a.txt": "The ferry sails at dawn."})
    assert best(kernel, "When does the boat depart?", docs) == ["a.txt"]
    assert embedded == ["a: The ferry sails at dawn."]


def test_a_large_folder_is_not_waited_for_and_says_so(kernel, docs, embedded, monkeypatch):
    monkeypatch.setattr(_embedding, "WAITED_FOR", 20)
    monkeypatch.setattr(_embedding, "_SLICE", 10)
    result = search(kernel, "Where are automobiles left?", source=write(docs, notes(35)))
    assert (result.passages[0].quote, len(embedded)) == (FILES["b.txt"], 10)
    assert result.warnings[0].startswith("Only 25% of ")
    prepare(kernel, collections.for_sources(kernel, [docs]))
    assert (best(kernel, "doctor", docs), len(embedded)) == (["a.txt"], 40)


def test_after_an_interruption_only_the_rest_is_embedded(kernel, docs, embedded, monkeypatch):
    def interrupt(label, done=0, total=None, *, unit=""):
        if unit == "chunks" and done:
            raise KeyboardInterrupt

    monkeypatch.setattr(_embedding, "_SAVE_SECONDS", 0)
    collection = collections.for_sources(kernel, [write(docs, notes(45))])
    with pytest.raises(KeyboardInterrupt):
        prepare(kernel, collection, progress=interrupt)
    assert 0 < len(embedded) < 50
    prepare(kernel, collection)
    assert len(embedded) == len(set(embedded)) == 50


def test_damaged_vectors_are_computed_again(kernel, docs, embedded):
    prepare(kernel, collection := collections.for_sources(kernel, [docs]))
    flip_byte(*retrievers_folder(kernel, collection).glob("*/*.vectors"))
    assert (best(kernel, "doctor", docs), len(embedded)) == (["a.txt"], 2 * len(FILES))


def test_without_its_model_the_words_still_answer(with_search, docs, tmp_path):
    result = search(with_search(embedder=str(tmp_path / "absent")), "physician", source=docs)
    assert result.passages[0].quote == FILES["a.txt"]
    assert result.warnings[0].startswith("The search went without the retriever meaning.")


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("refund deadline", "You can get your money back within 30 days."),
        (
            "invoice template",
            "Bills to customers are written on the blank form in the shared drive.",
        ),
        ("vpn setup", "To reach the office network from home, install the tunnel client."),
    ],
)
def test_a_few_keywords_are_searched_by_meaning(kernel, docs, query, text):
    assert best(kernel, query, write(docs, {"f.txt": text})) == ["f.txt"]


def test_a_narrowed_search_by_meaning_keeps_the_other_files_vectors(kernel, docs, embedded):
    write(docs, {f"cars/{n}.txt": f"Park your car in the bay {n}." for n in range(60)})
    [passage] = search(kernel, "Where do I park my car?", source=docs, only="b.txt").passages
    assert (passage.text, len(embedded)) == (FILES["b.txt"], 65)
    assert (len(best(kernel, "Where do I park my car?", docs)), len(embedded)) == (1, 65)


@pytest.mark.slow
def test_a_model_in_bfloat16_with_the_former_names_finds_the_same(with_search, docs, tmp_path):
    original = resolve_model(with_search(), DEFAULT_EMBEDDER).path
    (folder := tmp_path / "e5-copy").mkdir()
    for name in ("config.json", "tokenizer.json"):
        shutil.copy(original / name, folder)
    head, content = {}, bytearray()
    for name, array in load_file(original / "model.safetensors").items():
        halves = (array.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
        former = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        span = len(content), len(content) + len(halves)
        head[former] = {"dtype": "BF16", "shape": array.shape, "data_offsets": span}
        content += halves
    spelled = json.dumps(head).encode()
    (folder / "model.safetensors").write_bytes(
        len(spelled).to_bytes(8, "little") + spelled + content
    )
    assert best(with_search(embedder=str(folder)), "Where do I park my car?", docs) == ["b.txt"]


@pytest.mark.parametrize(
    ("question", "absent"),
    [
        ("What was Gull's revenue in 2031?", "Gull"),
        ("What was Tern's revenue in 2035?", "2035"),
        ("What was Tern's revenue in 2031?", None),
        ("What was the revenue of Tern Shipping in 2031?", None),
    ],
)
def test_a_name_or_year_that_no_passage_has_is_the_reason(kernel, docs, question, absent):
    write(docs, {"report.md": "# Tern Limited\n\nRevenue in 2031 was 40 million euros."})
    answer = ask(kernel, question, source=docs, profile="quotes")
    assert answer.found == (not absent)
    assert answer.answer.endswith(f"do not mention {absent}." if absent else "40 million euros.")


def test_a_table_is_not_declined_for_being_no_prose(kernel, docs):
    write(docs, {"race.csv": "Year,Winner,Jockey\n2014,Tern,A. Berg\n2013,Orb,C. Dahl\n"})
    result = search(kernel, "who rode Orb", source=docs)
    assert (result.found, result.passages[0].quote) == (True, "2013,Orb,C. Dahl")


def test_in_a_thread_a_correction_beats_what_it_quotes(with_search, tmp_path):
    said = [
        "The fair will be held in the depot.",
        "Fine by me.",
        "The depot is flooded, so the fair moves to the gym.",
        "Thanks.",
    ]
    text, files = "", {}
    for number, new in enumerate(said):
        text = f"{new}\n\n{textwrap.indent(text, '> ', lambda _: True)}"
        files[f"{number}.eml"] = f"Subject: {'Re: ' * bool(number)}Venue for the fair\n\n{text}"
    kernel = with_search(inward_documents)
    result = search(
        kernel, "Where will the fair be held?", source=write(tmp_path / "thread", files)
    )
    assert said[2] in result.passages[0].quote


def test_a_follow_up_gets_a_quote_of_its_own(kernel, docs):
    opening, closing = (
        "Ingrid has sent the draft of the budget.",
        "She wants your comments by Thursday.",
    )
    write(docs, {"mail.txt": f"{opening} It is long. It has tables. It has a summary. {closing}"})
    questions = "Who has sent the draft of the budget?", "And by when does she want my comments?"
    ranker = Ranker(kernel, collections.for_sources(kernel, docs), inward.no_progress)
    quote = ranker.rank(questions, 1).leader.quote
    assert (opening in quote, closing in quote) == (False, True)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        (
            "What is the marketing budget for 2024?",
            "The marketing budget of FY2024 is 9,000 euros.",
        ),
        ("Can I buy a laptop for 2000 dollars without the approval?", "A laptop needs approval."),
        ("When is the office open on Monday?", "The office is open Mon-Fri from 9 to 5."),
        ("What is the Wifi password?", "The Wi-Fi password is on the fridge."),
    ],
)
def test_another_spelling_or_an_amount_is_no_missing_name(kernel, docs, question, text):
    assert search(kernel, question, source=write(docs, {"f.txt": text})).absent == ()


def test_a_columns_name_alone_does_not_answer(kernel, docs):
    write(docs, {"menu.csv": "item,price\npie,4\ntea,2\ncoffee,3\n"})
    assert not search(kernel, "What is the price of gold?", source=docs).found


def test_a_version_that_is_there_is_not_declined(kernel, docs):
    write(docs, {"r.md": "# Release 3.1.2\n\nThis release repairs the export dialog."})
    assert search(kernel, "what changed in 3.1.2", source=docs).found
