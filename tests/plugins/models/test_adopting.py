import json
import os
import shutil
import stat

import pytest
from blake3 import blake3

import inward
import inward_models as models
from inward.internalize import ModelError
from inward.storage import NewerFormatError, to_data
from support import edit_json, flip_byte, snapshot
from support.terminal import in_terminal
from support.weights import write_gguf, write_safetensors


def test_the_manifest_has_each_file_that_matters_and_the_id_is_its_hash(kernel, folder):
    for litter in (".DS_Store", "._model.safetensors", "tokenizer.model.incomplete"):
        (folder / litter).write_text("litter")
    before = snapshot(folder)
    report = models.adopt(kernel, folder)
    assert (report.name, report.state, report.tier) == ("my model", "ready", "internal")
    roles = ["template", "config", "weights", "weights", "config", "tokenizer"]
    assert [file.role for file in report.files] == roles
    for file in report.files:
        content = (folder / file.path).read_bytes()
        assert (file.size, file.blake3) == (len(content), blake3(content).hexdigest())
    manifest = to_data(models.export(kernel, "my model").manifest)
    canonical = json.dumps(manifest, sort_keys=True, separators=(",", ":"))
    assert report.id == blake3(canonical.encode()).hexdigest()
    assert snapshot(folder) == before


def test_the_id_depends_on_content_alone(adopted, other_node, write_model):
    copy = write_model("elsewhere")
    (copy / "README.md").unlink()
    there = models.adopt(other_node, copy, redistributable=True)
    assert (there.id, there.signer != adopted.signer) == (adopted.id, True)
    flip_byte(copy / "chat_template.jinja")
    assert models.adopt(other_node, copy).id != adopted.id


def test_a_split_gguf_is_one_model_under_any_name(kernel, tmp_path):
    for name in ("a b", "c"):
        for part in "123":
            write_gguf(tmp_path / f"{name}-0000{part}-of-00003.gguf", part)
    first = models.adopt(kernel, tmp_path / "a b-00002-of-00003.gguf")
    assert (first.name, first.format, len(first.files)) == ("a b", "gguf", 3)
    assert models.adopt(kernel, tmp_path / "c-00001-of-00003.gguf").id == first.id
    with pytest.raises(ModelError, match="several models"):
        models.adopt(kernel, tmp_path)
    (tmp_path / "c-00003-of-00003.gguf").unlink()
    with pytest.raises(ModelError, match="c-00003-of-00003.gguf, which is missing"):
        models.adopt(kernel, tmp_path / "c-00001-of-00003.gguf")


def index_names(shard):
    return lambda f: edit_json(f / "model.safetensors.index.json", weight_map={"a": shard})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (index_names("other.safetensors"), "other.safetensors, which is missing"),
        (index_names("../x.safetensors"), "not a plain path"),
        (lambda f: (f / "model.safetensors.index.json").write_text("{"), "no index"),
        (lambda f: (f / "vocab.json").symlink_to(f.parent / "secret"), "leads out .*: vocab.json"),
        (lambda f: (f / "up").symlink_to(".."), "leads out .*: up"),
        (lambda f: (f / "vocab.json").symlink_to("vocab.json"), "vocab.json, which is missing"),
        (lambda f: os.mkfifo(f / "x.safetensors"), "not a plain file"),
        (lambda f: (f / "x.safetensors").write_text("version https://git-lfs…"), "LFS pointer"),
        (lambda f: [path.unlink() for path in f.glob("*.safetensors")], "holds no weights"),
        (shutil.rmtree, "is no folder or file"),
    ],
)
def test_a_bad_folder_is_refused_and_never_signed(kernel, folder, home, damage, cause):
    damage(folder)
    with pytest.raises(ModelError, match=cause):
        models.adopt(kernel, folder)
    assert not (home / "models").exists()


def test_links_that_stay_inside_are_fine_and_a_loop_ends(kernel, adopted, folder, shard):
    (folder / "loop").symlink_to(".")
    (folder / "data").mkdir()
    shard.symlink_to(shard.rename(folder / "data" / "blob"))
    assert models.adopt(kernel, folder).id == adopted.id


def test_a_file_that_shrinks_while_it_is_hashed(kernel, folder, shard):
    def shrink(label, done=0, total=None, unit=""):
        if done > 1 << 20:
            os.truncate(shard, 20 << 20)

    os.truncate(shard, 64 << 20)
    with pytest.raises(ModelError, match="changed while it was hashed"):
        models.adopt(kernel, folder, progress=shrink)
    os.truncate(shard, 64 << 20)
    report = models.verify(kernel, models.adopt(kernel, folder).name, progress=shrink)
    assert (report.state, list(report.bad_files)) == ("refused", [shard.name])


def test_a_name_is_never_taken_from_another_model(kernel, adopted, write_model, folder):
    with pytest.raises(ModelError, match="belongs to another model"):
        models.adopt(kernel, write_model("other", salt="x"), name="m")
    models.hide(kernel, "m")
    moved = models.adopt(kernel, folder.rename(folder.with_name("moved")), name="m")
    assert (moved.state, moved.hidden) == ("ready", True)


@pytest.mark.parametrize("name", ["../../x", "/etc/passwd", "Größe 日本", "a" * 1000], ids=len)
def test_any_line_of_text_is_a_name_and_never_a_path(kernel, folder, home, name):
    report = models.adopt(kernel, folder, name=name)
    assert models.verify(kernel, name).id == models.verify(kernel, report.id[:8]).id
    assert len(list((home / "models" / "entries").iterdir())) == 1
    assert {stat.S_IMODE(p.stat().st_mode) for p in home.rglob("models/**/*")} == {0o600, 0o700}


@pytest.mark.parametrize("name", ["", " m", "a\nb", "\udcff"], ids=ascii)
def test_other_names_are_refused(kernel, folder, name):
    with pytest.raises(inward.UsageError):
        models.adopt(kernel, folder, name=name)


@pytest.mark.parametrize("content", ["", '{"schema_version": 1', "[]", '{"schema_version": 1}'])
def test_a_damaged_entry_hides_no_other(kernel, adopted, write_model, home, offered, content):
    next(home.glob("models/entries/*")).write_text(content)
    other = models.adopt(kernel, write_model("other", salt="x"))
    assert {r.state: r.id for r in models.list_models(kernel)} == {
        "ready": other.id,
        "unchecked": None,
    }
    assert [state for state, _ in offered()] == ["available"]
    models.forget(kernel, "m")
    assert [report.name for report in models.list_models(kernel)] == ["other"]


def test_a_newer_entry_is_left_untouched(kernel, adopted, folder, home):
    edit_json(next(home.glob("models/entries/*")), schema_version=2)
    before = snapshot(home)
    for attempt in (
        lambda: models.adopt(kernel, folder, name="m"),
        lambda: models.forget(kernel, "m"),
    ):
        with pytest.raises(NewerFormatError):
            attempt()
    assert snapshot(home) == before


@pytest.mark.slow
def test_concurrent_first_adoptions_share_one_key_and_lose_nothing(cli, write_model):
    folders = [write_model(f"m{n % 6}", salt=n % 6) for n in range(12)]
    processes = [cli.start("models", "adopt", folder) for folder in folders]
    assert [(p.communicate()[1], p.returncode) for p in processes] == [("", 0)] * 12
    listed = cli("models", "list").json
    assert [(model["name"], model["state"]) for model in listed] == [
        (f"m{n}", "ready") for n in range(6)
    ]
    assert [*{model["signer"] for model in listed}] == cli("models", "trust").json["pinned"]


@pytest.mark.slow
def test_the_commands_on_a_terminal(cli, folder, shard):
    assert "none" in in_terminal(cli, "models", "list") + in_terminal(cli, "models", "discover")
    assert not cli.home.exists()
    assert "Hashing [b]m" in in_terminal(cli, "models", "adopt", folder, "--name", "[b]m")
    for command, shown in {"hide": "hidden", "verify": "ready", "unhide": shard.name}.items():
        assert shown in in_terminal(cli, "models", command, "[b]m")
    assert "this node" in in_terminal(cli, "models", "trust")
    flip_byte(shard)
    failed = cli("models", "verify", "[b]m", code=1)
    assert shard.name in failed.json["bad_files"]
    assert shard.name in failed.stderr
    assert "refused" in in_terminal(cli, "models", "list")
    assert "Forgot [b]m" in in_terminal(cli, "models", "forget", "[b]m")
    assert shard.exists()


@pytest.mark.parametrize("suffix", ["gguf", "safetensors"])
@pytest.mark.parametrize("content", [b"Not Found", b"", b"GGUF\3\0\0\0", b"<html>" * 99, bytes(99)])
def test_what_a_failed_download_leaves_is_no_model(kernel, tmp_path, suffix, content):
    (folder := tmp_path / "m").mkdir()
    (folder / f"model.{suffix}").write_bytes(content)
    with pytest.raises(ModelError, match=f"is not a whole {suffix} file"):
        models.adopt(kernel, folder)
    assert models.list_models(kernel) == []


def test_weights_that_are_cut_short_are_no_model(kernel, tmp_path):
    import gguf
    import numpy as np

    writer = gguf.GGUFWriter(path := tmp_path / "m.gguf", "llama")
    writer.add_token_list(["a", "b"])
    writer.add_token_scores([0.0, 1.0])
    writer.add_tensor("weight", np.zeros((64, 64), np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    (folder := tmp_path / "other").mkdir()
    for model, file in (
        (path, path),
        (folder, write_safetensors(folder / "m.safetensors", "w")),
    ):
        assert models.adopt(kernel, model).state == "ready"
        file.write_bytes(file.read_bytes()[:-100])
        with pytest.raises(ModelError, match="is cut short"):
            models.adopt(kernel, model)
