import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import inward
import inward_models
import inward_transformers
from inward import internalize
from inward_ask import ask
from support import HANDBOOK, edit_json, flip_byte, plugin
from support.weights import write_safetensors

pytestmark = pytest.mark.slow


@pytest.fixture
def model(tiny_model, tmp_path):
    """A copy that a test may change."""
    return Path(shutil.copytree(tiny_model, tmp_path / "model"))


def test_a_damaged_adapter_never_answers(kernel, ask_exactly, tiny_model, home):
    first = ask_exactly(tiny_model)
    flip_byte(next(home.rglob("adapter.bin")), 5000)
    with pytest.raises(internalize.AdapterDamagedError):
        ask(kernel, "When?", artifact_id=first.artifact_id)
    rebuilt = ask_exactly(tiny_model)
    assert (rebuilt.cache_hit, rebuilt.answer) == (False, first.answer)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: (flip_byte(f / "model.safetensors", -4), (f / "model.safetensors").touch()),
        lambda folder: edit_json(folder / "config.json", rms_norm_eps=0.1),
        lambda folder: edit_json(folder / "tokenizer_config.json", model_max_length=999),
        lambda folder: (folder / "chat_template.jinja").write_text("{{ messages[0].content }}"),
    ],
)
def test_other_content_under_one_name_is_refused_or_rebuilt(kernel, ask_exactly, model, change):
    first = ask_exactly(str(model))
    change(model)
    with pytest.raises(internalize.ModelChangedError):
        ask(kernel, "When?", artifact_id=first.artifact_id)
    second = ask_exactly(str(model))
    assert not second.cache_hit
    assert second.artifact_id != first.artifact_id


def test_an_artifact_needs_neither_its_source_nor_the_models_old_place(
    kernel, ask_exactly, model, source
):
    first = ask_exactly(str(model))
    source.unlink()
    moved = str(model.rename(model.with_name("moved")))
    question, options = "When does the gate open?", internalize.Options(max_tokens=12)
    again = ask(kernel, question, artifact_id=first.artifact_id, model=moved, options=options)
    assert again.answer == first.answer


@pytest.mark.parametrize("copies", [2, 20_000])
def test_a_document_longer_than_the_window_is_refused_before_any_work(
    kernel, model, source, home, copies
):
    write_safetensors(model / "model.safetensors", "loading these would fail")
    source.write_text(HANDBOOK.read_text() * copies)
    with pytest.raises(internalize.ContextLengthError, match="is 1024 tokens") as refusal:
        internalize.create(kernel, source, model=str(model), profile="kv")
    tokens = int(re.search(r"takes (?:about )?(\d+)", refusal.value.message)[1])
    assert tokens == pytest.approx(450 * copies, rel=0.1)
    assert not list(home.rglob("adapter.bin"))


def test_a_question_that_overfills_the_window_is_refused(ask_exactly, tiny_model):
    with pytest.raises(internalize.ContextLengthError, match="With the document"):
        ask_exactly(tiny_model, "why " * 1000)


def test_a_state_that_would_not_fit_the_memory_is_refused(make_kernel, source, tiny_model):
    tight = inward.Probe("m", lambda _: [inward.Capability("mem.system", attrs={"free": 1000})])
    kernel = make_kernel(inward_transformers, inward_models, plugin("p", capability_probes=[tight]))
    with pytest.raises(inward.InwardError, match="bytes of memory"):
        internalize.create(kernel, source, model=tiny_model, profile="kv")


def test_the_weights_count_in_the_number_format_that_they_are_loaded_in(
    models, make_kernel, source, tmp_path
):
    model = models.save_tiny_model(tmp_path / "half", dtype="bfloat16")
    free = int(2.5 * Path(model, "model.safetensors").stat().st_size)
    tight = inward.Probe("m", lambda _: [inward.Capability("mem.system", attrs={"free": free})])
    kernel = make_kernel(inward_transformers, inward_models, plugin("p", capability_probes=[tight]))
    with pytest.raises(inward.InwardError, match="in float32 needs"):
        internalize.create(kernel, source, model=model, profile="kv", params={"dtype": "float32"})
    internalize.create(kernel, source, model=model, profile="kv", params={"dtype": "bfloat16"})


def test_a_state_that_would_not_fit_the_disk_is_refused(ask_exactly, tiny_model, monkeypatch):
    nearly_full = SimpleNamespace(free=1000)
    monkeypatch.setattr("inward.prompting._room.disk_usage", lambda _: nearly_full)
    with pytest.raises(inward.InwardError, match="bytes of disk space, and only 1,000"):
        ask_exactly(tiny_model)


def test_a_disk_that_fills_while_the_state_is_saved_is_called_full(
    ask_exactly, tiny_model, monkeypatch, mounts, tmp_path
):
    from inward_transformers import _adapter

    small, save = mounts.tmpfs(tmp_path / "disk", "4k"), _adapter.save
    monkeypatch.setattr(_adapter, "save", lambda snapshot, _: save(snapshot, small / "adapter"))
    with pytest.raises(inward.InwardError, match="No space left") as refusal:
        ask_exactly(tiny_model)
    assert refusal.value.code == "E_DISK_FULL"


def test_an_untested_recurrent_model_is_refused_by_name(models, ask_exactly, tmp_path):
    with pytest.raises(internalize.ModelError, match="a mamba model"):
        ask_exactly(models.save_tiny_model(tmp_path / "model", "mamba"))


def test_a_models_own_code_is_never_run(ask_exactly, model, tmp_path):
    (model / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_json(model / "config.json", model_type="custom", auto_map={"AutoConfig": "custom.Config"})
    with pytest.raises(internalize.ModelError, match="its own Python code"):
        ask_exactly(str(model))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: edit_json(folder / "config.json", num_hidden_layers=3), "lack 9 weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"torn"), "not a whole"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "safetensors|pickle"),
    ],
)
def test_an_incomplete_model_never_answers(ask_exactly, model, damage, cause):
    damage(model)
    with pytest.raises(internalize.ModelError, match=cause):
        ask_exactly(str(model))


def test_an_unknown_model_is_named(ask_exactly):
    with pytest.raises(internalize.ModelError, match=r"no model '\./nowhere'"):
        ask_exactly("./nowhere")


@pytest.mark.parametrize("params", [{"dtype": "int4"}, {"dtyp": "float32"}, {"dtype": [1]}])
def test_a_wrong_parameter_is_refused(kernel, source, tiny_model, params):
    with pytest.raises(inward.UsageError):
        internalize.create(kernel, source, model=tiny_model, profile="kv", params=params)


@pytest.mark.parametrize(
    ("flags", "dtype"), [("avx2 avx512_bf16", "bfloat16"), ("avx2 avx512f", "float32")]
)
def test_the_number_format_follows_the_processor(
    kernel, source, tiny_model, monkeypatch, tmp_path, flags, dtype
):
    (tmp_path / "cpuinfo").write_text(f"flags : {flags}")
    monkeypatch.setattr("inward_transformers._hardware.CPU_INFO", tmp_path / "cpuinfo")
    # A driver is there, but this torch was built without CUDA.
    monkeypatch.setattr("inward_transformers._hardware._cuda_generation", lambda: 9)
    monkeypatch.setattr("inward_transformers._hardware._backends", set)
    made = internalize.create(kernel, source, model=tiny_model, profile="kv")
    assert made.manifest.chunking_params["dtype"] == dtype


def test_an_artifact_without_its_seal_can_be_asked(kernel, ask_exactly, tiny_model, home):
    first = ask_exactly(tiny_model)
    next(home.rglob("seal.json")).unlink()
    assert (
        ask(
            kernel,
            "When?",
            artifact_id=first.artifact_id,
            options=internalize.Options(max_tokens=1),
        ).tokens_reused
        == first.tokens_reused
    )


def test_an_artifact_is_bound_to_the_adopted_id_and_a_bad_model_is_not_run(
    kernel, ask_exactly, model
):
    adopted = inward_models.adopt(kernel, model, name="tiny")
    first = ask_exactly("tiny")
    assert internalize.verify(kernel, first.artifact_id).params["model_id"] == adopted.id
    assert ask_exactly(str(model)).artifact_id == first.artifact_id
    inward_models.revoke(kernel, adopted.id)
    with pytest.raises(internalize.ModelError, match="is revoked"):
        ask(kernel, "When?", artifact_id=first.artifact_id)
    flip_byte(model / "model.safetensors")
    with pytest.raises(internalize.ModelError, match="is refused"):
        ask_exactly("tiny")
