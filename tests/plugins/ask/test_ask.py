"""`ask` through the third-party `quotes` profile, which shows that it needs only the protocol."""

from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

import inward
from inward import internalize
from inward.runs import get_run, list_runs
from inward_ask import ask
from support import HANDBOOK, edit_json, flip_byte, plugin, profile
from support.terminal import in_terminal

QUESTION = "When does the gate open?"
ANSWER = "The gate opens at nine."


def leases(home):
    return list(home.rglob("mount_*.json"))


def test_one_question_is_one_recorded_run_with_a_lease_of_its_own(kernel, source, home):
    held = []
    first = ask(
        kernel,
        QUESTION,
        source=source,
        profile="quotes",
        on_text=lambda _: held.append(leases(home)),
    )
    assert (first.answer, first.cache_hit) == (ANSWER, False)
    assert (first.tokens_reused, first.tokens_computed, first.tokens_generated) == (11, 5, 5)
    assert [[lease.parents[1].name for lease in found] for found in held] == [[first.run_id]] * 5
    assert not leases(home)
    assert get_run(kernel, first.run_id).conditions == {"peak_prompt_tokens": 16}

    again = ask(kernel, "Where is the key?", source=source, profile="quotes")
    by_id = ask(kernel, "Where is the key?", artifact_id=first.artifact_id)
    assert again.answer == by_id.answer == "The key hangs by the door."
    assert again.cache_hit
    assert len({first.run_id, again.run_id, by_id.run_id}) == 3


def test_a_damaged_adapter_is_refused_by_id_and_rebuilt_by_source(kernel, source, home):
    artifact_id = ask(kernel, QUESTION, source=source, profile="quotes").artifact_id
    flip_byte(next(home.rglob("adapter.bin")), 5)
    with pytest.raises(internalize.AdapterDamagedError):
        ask(kernel, QUESTION, artifact_id=artifact_id)
    again = ask(kernel, QUESTION, source=source, profile="quotes")
    assert (again.answer, again.cache_hit) == (ANSWER, False)
    assert "is damaged" in again.warnings[0]


def test_an_artifact_for_another_scope_or_model_is_not_asked(kernel, source, home):
    made = internalize.create(kernel, source, model="m", profile="quotes", scopes=["code-gen"])
    with pytest.raises(internalize.NotPermittedError):
        ask(kernel, QUESTION, artifact_id=made.artifact_id)
    with pytest.raises(internalize.ModelChangedError):
        ask(kernel, QUESTION, artifact_id=made.artifact_id, model="other")
    assert not leases(home)


def test_an_artifact_of_another_profile_version_is_not_asked(kernel, source):
    folder = Path(internalize.create(kernel, source, model="m", profile="quotes").artifact_path)
    (folder / "seal.json").unlink()
    edit_json(folder / "manifest.json", internalizer_version="0.1")
    with pytest.raises(internalize.ProfileError, match=r"made by quotes 0\.1"):
        ask(kernel, QUESTION, artifact_id=folder.name)


@pytest.mark.parametrize("name", ["noop", None])
def test_without_a_runtime_the_refusal_says_what_would_work(kernel, source, home, name):
    with pytest.raises(internalize.ProfileError) as refusal:
        ask(kernel, QUESTION, source=source, profile=name)
    assert "--profile quotes" in refusal.value.recovery
    assert "plugins/llamacpp" in refusal.value.recovery
    assert not home.exists()


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b" \r\n", "is empty"), (bytes(range(256)), "binary")]
)
def test_a_source_without_text_is_refused_first(kernel, source, content, cause):
    source.write_bytes(content)
    with pytest.raises(internalize.DocumentError, match=cause):
        ask(kernel, QUESTION, source=source)


@pytest.mark.parametrize("question", ["", " \n", "bad \udcff"])
def test_a_question_must_be_text(kernel, source, question):
    with pytest.raises(inward.UsageError):
        ask(kernel, question, source=source, profile="quotes")


def runtime_that(generate):
    @contextmanager
    def load(model):
        mount = SimpleNamespace(size_bytes=0, generate=lambda messages, options: generate())
        yield SimpleNamespace(window=100, mount=lambda artifact: nullcontext(mount))

    return load


def answers():
    yield "fine"
    yield internalize.Completion(
        stop_reason="stop", tokens_reused=1, tokens_computed=1, tokens_generated=1
    )


@pytest.mark.parametrize(
    "generate",
    [lambda: (1 / 0 for _ in "x"), lambda: (x for x in ["no end"]), lambda: (x for x in [5])],
)
def test_a_broken_runtime_fails_the_run_and_gives_the_lease_back(
    make_kernel, source, home, generate
):
    kernel = make_kernel(plugin("p", internalizer_profiles=[profile(load=runtime_that(generate))]))
    with pytest.raises(internalize.ProfileError, match="The profile upper failed"):
        ask(kernel, QUESTION, source=source, profile="upper")
    assert list_runs(kernel)[0].state == "failed"
    assert not leases(home)


def test_the_default_is_the_first_profile_that_accepts_the_model(make_kernel, source, configure):
    configure('[ask]\nmodel = "m"')
    rules = {"a": lambda _: 1 / 0, "b": lambda _: False, "c": lambda _: True, "d": lambda _: True}
    profiles = [profile(n, accepts=rule, load=runtime_that(answers)) for n, rule in rules.items()]
    answer = ask(make_kernel(plugin("p", internalizer_profiles=profiles)), "?", source=source)
    assert (answer.profile, answer.model) == ("c", "m")


def test_the_answer_goes_to_stdout_and_the_receipt_to_stderr(with_examples):
    command = "ask", "--profile", "quotes", "--source", HANDBOOK, "When do backups run?"
    done = with_examples(*command)
    assert done.stdout == "Backups run every night at 02:00 UTC.\n"
    assert " tokens reused, 4 computed" in done.stderr
    cut = with_examples(*command, "--max-tokens", "2", "--format", "json")
    assert cut.json.items() >= {"answer": "Backups run", "cache_hit": True}.items()
    assert {"artifact_id", "tokens_reused", "seconds_to_first_token", "run_id"} <= set(cut.json)
    assert "cut off at the limit" in cut.stderr
    assert "must be > 0" in with_examples(*command, "--max-tokens", "0", code=2).stderr


def test_an_answer_cannot_act_on_the_terminal(with_examples, source):
    source.write_text("The gate \x1b]0;title\x07 is [red]open.")
    screen = in_terminal(with_examples, "ask", "--profile", "quotes", "--source", source, "gate")
    assert r"The gate \x1b]0;title\x07 is [red]open." in screen
    assert "tokens reused" in screen


def test_gc_between_the_build_and_the_lease_only_costs_another_build(kernel, source):
    removed = []

    def collect_once(label, *_, **__):
        if label == "Verifying" and not removed:
            removed.extend(internalize.gc(kernel, max_size=0).removed)

    assert (
        ask(kernel, QUESTION, source=source, profile="quotes", progress=collect_once).answer
        == ANSWER
    )
    assert len(removed) == 1
