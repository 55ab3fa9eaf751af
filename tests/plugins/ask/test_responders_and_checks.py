"""The two hooks of the answering path, as another plugin uses them."""

import csv
import sys

import pytest
from attrs import evolve

import inward
import inward_ask
from inward import internalize
from inward.internalize import Options
from inward_ask import Check, Host, Reply, Request, Responder, Text, Verdict, ask, gather
from inward_ask.retrieval import _patience, keep_loaded
from support import plugin
from support.folders import write

ROWS = "".join(f"crate{number},10\n" for number in range(400))
FILES = {"stock.csv": f"crate,weight\n{ROWS}", "gate.md": "The gate's code is 4711."}
TOTAL, CODE = "What is the total weight?", "What is the gate's code?"


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", FILES)


@pytest.fixture
def kernel_with(make_kernel, model):
    def make(**hooks):
        resolver = inward.ModelResolver("any", lambda name, *_, **__: inward.Model(name))
        ours = plugin("ours", internalizer_profiles=[model.profile], model_resolvers=[resolver])
        return make_kernel(inward_ask, ours, plugin("other", **hooks or {"sensors": []}))

    return make


def total(request, evidence):
    if "total" not in request.question:
        return None
    best = evidence.passages[0]
    rows = csv.DictReader(evidence.read(best.path).text.splitlines())
    return Reply(str(sum(int(row["weight"]) for row in rows)), sources=[best.source])


def redact(request, evidence, reply):
    text = reply.text.replace("4711", "****")
    return Verdict("replaced", "A code was hidden.", reply=evolve(reply, text=text, sources=[]))


def test_a_responder_sums_a_whole_file_and_no_model_is_loaded(kernel_with, docs, model):
    kernel = kernel_with(responders=[Responder("total", total)])
    answer = ask(kernel, TOTAL, source=docs)
    assert (answer.answer, answer.responder, answer.artifact_id) == ("4000", "total", None)
    assert answer.sources[0].path == str(docs / "stock.csv")
    assert ask(kernel, TOTAL, source=docs / "stock.csv").answer == "4000"
    assert (model.loads, internalize.list_artifacts(kernel)) == (0, [])
    assert ask(kernel, CODE, source=docs).responder == "model"


def test_a_responder_can_have_the_model_read_a_whole_file(kernel_with, docs):
    def widen(request, evidence):
        assert sorted(evidence.files()) == [str(docs / name) for name in sorted(FILES)]
        return evidence.whole(evidence.passages[0].path) if request.profile == "parrot" else None

    kernel = kernel_with(responders=[Responder("widen", widen)])
    answer = ask(kernel, TOTAL, source=docs)
    read = internalize.verify(kernel, answer.artifact_id).adapter.read_text()
    assert (read.count(",10\n"), answer.warnings) == (400, ())


FAULTS = pytest.mark.parametrize(
    "fault",
    [lambda *_: {}["4711"], lambda *_: sys.exit(), lambda *_: 7, "no.such:module", "hang"],
    ids=["raises", "exits", "nonsense", "missing", "hangs"],
)


@pytest.fixture
def faulty(fault, hang, monkeypatch):
    if fault == "hang":
        monkeypatch.setattr(_patience, "SILENT_SECONDS", 1)
    return hang if fault == "hang" else fault


@FAULTS
def test_a_responder_or_a_plain_check_that_fails_costs_a_warning(kernel_with, docs, faulty):
    kernel = kernel_with(responders=[Responder("a", faulty)], checks=[Check("b", faulty)])
    answer = ask(kernel, CODE, source=docs)
    assert answer.answer == "So it is."
    assert [warning.partition(".")[0] for warning in answer.warnings] == [
        "The question went without the responder a",
        "The answer went without the check b",
    ]


@FAULTS
def test_a_replacing_check_that_fails_lets_nothing_through(kernel_with, docs, model, faulty):
    model.reply, shown = "It is 4711.", []
    kernel = kernel_with(checks=[Check("redact", faulty, may_replace=True)])
    with pytest.raises(inward.InwardError, match="withheld, since the check redact") as refusal:
        ask(kernel, CODE, source=docs, on_text=shown.append)
    assert (shown, "4711" in str(refusal.value.as_data())) == ([], False)


def test_a_hook_of_checks_that_fails_lets_nothing_through(kernel_with, docs, model):
    with pytest.raises(inward.InwardError, match="inward_checks of other failed"):
        ask(kernel_with(checks=lambda: 1 / 0), CODE, source=docs)
    assert model.told == []


def test_two_checks_of_one_name_let_nothing_through(make_kernel, quotes, docs):
    lenient = plugin("a", checks=[Check("redact", lambda *_: None)])
    strict = plugin("b", checks=[Check("redact", redact, may_replace=True)])
    with pytest.raises(inward.InwardError, match="check redact is provided by both"):
        ask(make_kernel(inward_ask, quotes, lenient, strict), CODE, source=docs, profile="quotes")


def test_a_check_sees_all_and_confirms_or_doubts(kernel_with, docs, model):
    def judge(request, evidence, reply):
        assert request.question == CODE
        is_there = reply.text in evidence.passages[0].text
        return Verdict("confirmed" if is_there else "doubted", f"{reply.text}?")

    kernel = kernel_with(checks=[Check("words", judge)])
    for model.reply, outcome, warnings in (("4711", "confirmed", ()), ("9", "doubted", ("9?",))):
        answer = ask(kernel, CODE, source=docs)
        assert answer.verdicts[0] == Verdict(outcome, f"{model.reply}?", check="words")
        assert answer.warnings[:1] == warnings


@pytest.mark.parametrize("may_replace", [True, False])
def test_only_a_check_that_may_replace_holds_the_text_back(kernel_with, docs, model, may_replace):
    model.reply, order = "It is 4711.", []
    judge = Check(
        "c", lambda *all_: order.append("judged") or redact(*all_), may_replace=may_replace
    )
    answer = ask(kernel_with(checks=[judge]), CODE, source=docs, on_text=order.append)
    assert order == (["judged", "It is ****."] if may_replace else ["It is 4711.", "judged"])
    assert ("not declared with may_replace" in str(answer.warnings)) != may_replace


def test_nothing_of_a_replaced_answer_is_left_in_the_result(kernel_with, docs, model):
    model.reply = 'It says "the code 4711 opens it".'
    checks = [
        Check("echo", lambda request, evidence, reply: Verdict("doubted", reply.text), order=1),
        Check("crash", lambda request, evidence, reply: {}[reply.text], order=2),
        Check("redact", redact, may_replace=True),
    ]
    answer = ask(kernel_with(checks=checks), CODE, source=docs)
    assert ("****" in answer.answer, "4711" in repr(answer)) == (True, False)


def test_half_an_answer_is_not_shown_past_a_replacing_check(kernel_with, docs, model):
    model.reply = "It is 471"
    options = Options(should_stop=lambda: bool(model.told))
    with Host(kernel_with(checks=[Check("redact", redact, may_replace=True)])) as host:
        assert gather(host.answer(Request(CODE, sources=docs, options=options)))[0] == ""


def test_the_stream_is_text_and_then_one_ending(kernel_with, docs):
    with Host(kernel_with()) as host:
        *texts, ending = host.answer(Request(CODE, sources=docs))
    assert (texts, ending.collection, ending.profile) == ([Text("So it is.")], "docs", "parrot")


def test_a_warm_question_examines_its_artifact_twice(kernel_with, docs, monkeypatch):
    from inward.internalize import _verify

    with Host(kernel_with()) as host:
        gather(host.answer(Request(CODE, sources=docs)))
        seen, original = [], _verify._check
        monkeypatch.setattr(_verify, "_check", lambda *all_: seen.append(1) or original(*all_))
        gather(host.answer(Request(CODE, sources=docs)))
    assert len(seen) == 2, "once to reuse it, and once to lease it"


def test_an_encoder_idles_out_with_the_models(kernel_with, clock):
    loads, kernel = [], kernel_with()
    with Host(kernel, idle_seconds=60) as host:
        for seconds in (59, 59, 61, 0):
            keep_loaded(kernel, "encoder", lambda: loads.append(clock()))
            clock.advance(seconds)
            host.unload_idle()
    assert len(loads) == 2


def test_a_load_holds_up_no_other_model(kernel_with):
    kernel = kernel_with()
    assert keep_loaded(kernel, "outer", lambda: keep_loaded(kernel, "inner", lambda: 7)) == 7
