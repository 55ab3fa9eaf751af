import pytest

import inward
from inward import internalize
from inward.internalize import Message, Options
from inward_ask import Host, ask, gather
from inward_ask.evaluation import Contender, Question, Quiz, evaluate
from support import HANDBOOK, SMALL_MODEL
from support.serving import chat, serving_process

pytestmark = pytest.mark.slow

NOTHING_DROPPED = {"keep": 1, "bits": 16}
# How far the codec's rounding moves a logit of the tiny models. Their two best tokens often lie
# closer than that, so which one is picked depends on the processor, and texts cannot be compared.
ROUNDING = 0.2


@pytest.fixture
def source(source):
    source.write_text(HANDBOOK.read_text())
    return source


@pytest.fixture
def leased(kernel, source):
    def create(model, profile="kv-compact", **params):
        params["dtype"] = params.get("dtype", "float32")
        made = internalize.create(kernel, source, model=model, profile=profile, params=params)
        internalize.attach(kernel, made.artifact_id, session="s")
        return internalize.use(kernel, made.artifact_id, session="s")

    return create


@pytest.fixture
def logits(monkeypatch):
    """Those of each token that is picked during the test."""
    from inward_transformers._sampling import Sampler

    seen, pick = [], Sampler.__call__
    monkeypatch.setattr(Sampler, "__call__", lambda own, row: seen.append(row) or pick(own, row))
    return seen


def reply(host, artifact, *turns, max_tokens=8):
    messages = [Message(("user", "assistant")[n % 2], text) for n, text in enumerate(turns)]
    return gather(host.generate(artifact.id, messages, Options(max_tokens=max_tokens), session="s"))


@pytest.mark.parametrize("model_type", ["llama", "qwen2", "qwen3"])
def test_with_nothing_dropped_it_answers_as_a_cold_run(
    models, kernel, leased, logits, tmp_path, model_type
):
    cold = models.ColdRun(model := models.save_tiny_model(tmp_path / "model", model_type))
    with Host(kernel) as host:
        _, ending = reply(host, leased(model, **NOTHING_DROPPED), "When?")
    prompt = models.cold_prompt(cold.tokenizer, HANDBOOK.read_text(), "When?")
    expected = cold.logits(prompt + [int(row.argmax()) for row in logits[:-1]])[len(prompt) - 1 :]
    assert max((a - b).abs().max() for a, b in zip(logits, expected, strict=True)) < ROUNDING
    assert ending.tokens_reused + ending.tokens_computed == len(prompt)
    assert ending.tokens_computed < 12


def test_a_system_message_costs_only_its_own_tokens(kernel, leased, logits, tiny_model):
    messages = [Message("system", "Be brief."), Message("user", "When?")]
    artifacts = leased(tiny_model, "kv"), leased(tiny_model, **NOTHING_DROPPED), leased(tiny_model)
    with Host(kernel) as host:
        exact, _, compact = (
            gather(host.generate(artifact.id, messages, Options(max_tokens=1), session="s"))[1]
            for artifact in artifacts
        )
    assert (logits[0] - logits[1]).abs().max() < ROUNDING
    assert compact.tokens_reused == exact.tokens_reused > 450


def test_the_real_model_still_knows_the_document_from_a_fifteenth_of_the_bytes(kernel):
    facts = {
        "the red door": "4711",
        "the blue safe": "9035",
        "the garden gate": "2268",
        "the bicycle lock": "7194",
    }
    text = HANDBOOK.read_text()[:900] + "".join(
        f"\nThe code of {k} is {v}." for k, v in facts.items()
    )
    questions = tuple(Question(f"What is the code of {k}?", (v,)) for k, v in facts.items())
    contenders = [Contender(name, params={"dtype": "float32"}) for name in ("kv", "kv-compact")]
    exact, compact, blind = evaluate(
        kernel, [Quiz("codes", text, questions)], contenders, model=SMALL_MODEL
    )
    assert (exact.correct >= 3, compact.correct >= 3, blind.correct) == (True, True, 0)
    assert compact.adapter_bytes < exact.adapter_bytes / 2 / 15


def test_keep_and_bits_decide_the_size_on_disk_and_keep_that_in_memory(kernel, leased, tiny_model):
    def sizes(**options):
        artifact = leased(tiny_model, **options)
        with Host(kernel) as host:
            host.prepare(artifact.id, session="s")
            return artifact.adapter.stat().st_size, host.usage["adapter_bytes"]

    on_disk, in_memory = sizes(profile="kv")
    numbers = in_memory // 4
    coarse, fine, few = sizes(keep=0.5, bits=3), sizes(keep=0.5, bits=7), sizes(keep=0.1, bits=3)
    assert fine[0] - coarse[0] == pytest.approx(numbers * 0.5 * (7 - 3) / 8, rel=0.1)
    assert few[0] < coarse[0] < on_disk / 5
    assert (fine[1] == coarse[1] < 0.7 * in_memory, few[1] < 0.15 * in_memory) == (True, True)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_conversation_goes_on_from_its_last_turn(kernel, leased, tiny_model, dtype):
    artifact = leased(tiny_model, dtype=dtype)
    with Host(kernel) as host:
        text, first = reply(host, artifact, "One?", max_tokens=1)
        _, second = reply(host, artifact, "One?", text, "Two?")
        assert reply(host, artifact, "One?", max_tokens=1)[0] == text
    assert second.tokens_reused >= first.tokens_reused + first.tokens_computed > 450


@pytest.mark.parametrize(
    ("model_type", "profile"), [("llama", "kv"), ("llama", "kv-compact"), ("mistral", "kv")]
)
def test_a_batch_gives_the_answers_of_one_by_one(
    models, kernel, leased, tmp_path, model_type, profile
):
    artifact = leased(models.save_tiny_model(tmp_path / "model", model_type), profile)
    questions = ["One?", "A longer question? " * 70, "Quite another matter, now", "One?"]
    conversations = [[Message("user", question)] for question in questions]
    with Host(kernel) as host:
        alone = [reply(host, artifact, question)[0] for question in questions]
        together = host.generate_batch(
            artifact.id, conversations, Options(max_tokens=8), session="s"
        )
    assert (together, len(set(alone)) > 1) == (alone, True)


def test_the_attention_for_other_devices_gives_the_same_answer(
    kernel, leased, tiny_model, monkeypatch
):
    from inward_transformers import _decoder, _saved
    from inward_transformers._compact import _blocks

    artifact = leased(tiny_model)
    with Host(kernel) as host:
        expected = reply(host, artifact, "When?")[0]
        for module in (_decoder, _blocks):
            monkeypatch.setattr(module, "attend", _saved.attend_plainly)
        assert reply(host, artifact, "When?")[0] == expected


def test_a_broken_seam_reads_the_document_again_and_says_so(
    models, kernel, source, tiny_model, monkeypatch
):
    from inward.prompting import document_tokens

    monkeypatch.setattr(
        "inward_transformers._build.document_tokens", lambda *a: document_tokens(*a) + [500] * 13
    )
    settings = {"params": {"dtype": "float32"}, "options": Options(max_tokens=6)}
    answer = ask(kernel, "When?", source=source, model=tiny_model, profile="kv-compact", **settings)
    assert answer.answer == models.ColdRun(tiny_model)(source.read_text(), "When?", 6)[0]
    assert "Nothing was reused" in str(answer.warnings)


@pytest.mark.parametrize("text", ["x", "word " * 725])
@pytest.mark.parametrize("params", [{"keep": 0.01, "bits": 1.5}, {}])
def test_the_shortest_and_the_longest_document(kernel, leased, source, tiny_model, text, params):
    source.write_text(text)
    with Host(kernel) as host:
        answer, ending = reply(host, leased(tiny_model, **params), "When?")
    assert (bool(answer), ending.tokens_reused > len(text) // 5) == (True, True)


@pytest.mark.parametrize(
    "params", [{"keep": 0}, {"keep": 25}, {"keep": "25%"}, {"bits": 1}, {"bits": True}, {"size": 1}]
)
def test_a_bad_parameter_is_refused_by_name(leased, tiny_model, params):
    with pytest.raises(inward.UsageError, match=next(iter(params))):
        leased(tiny_model, **params)


@pytest.mark.parametrize("model_type", ["mistral", "gpt2", "lfm2"])
def test_a_model_without_plain_full_attention_is_refused_by_name(
    models, leased, tmp_path, model_type
):
    with pytest.raises(internalize.ModelError, match=f"a {model_type} model") as refusal:
        leased(models.save_tiny_model(tmp_path / "model", model_type))
    assert refusal.value.recovery == "Use --profile kv."


def test_the_server_and_the_assistant_answer_from_it(cli, source, tiny_model):
    recipe = "--model", tiny_model, "--profile=kv-compact"
    with serving_process(cli, "--source", source, *recipe) as server:
        usage = chat(server, "When?", max_tokens=2).usage
    assert usage.prompt_tokens_details.cached_tokens > 450

    (repo := source.parent / "repo").mkdir()
    (repo / "gate.md").write_text("The gate opens at nine.")
    cli("assistant", "chat", "--repo", repo, *recipe, input="The gate?\n/end\n")
    [session] = cli("assistant", "list").json
    [exchange] = cli("assistant", "status", session["session_id"]).json["history"]
    assert exchange["tokens_reused"] > 0
    assert {a["internalizer_profile"] for a in cli("internalize", "list").json} == {"kv-compact"}
