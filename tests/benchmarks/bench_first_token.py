"""`kv` beside stock transformers: the first token, decoding, an edit, and the memory of a build."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import torch
import transformers
from measuring import compare, peak_memory, report, reset_peak_memory
from subject import MODEL, QUESTION, TOKENS, write_document

import inward
from inward import internalize
from inward.internalize import Message, Options
from inward_transformers import _adapter, _cache

DECODED = 32


def speed(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    source = write_document(folder / "document.md")
    kernel = inward.Kernel.load(home=folder / "home")
    profile = internalize.find_profile(kernel, "kv")
    model = internalize.model_for(kernel, profile, MODEL)
    with profile.load(model) as runtime:
        made = internalize.create(kernel, source, model=model, profile="kv")
        dtype = made.manifest.chunking_params["dtype"]
        stock = transformers.AutoModelForCausalLM.from_pretrained(
            MODEL, dtype=getattr(torch, dtype)
        )
        first_token(kernel, runtime, made.artifact_id, stock, tokenizer, source)
        decoding(runtime, internalize.verify(kernel, made.artifact_id), stock)
        append(kernel, model, source)


def first_token(kernel, runtime, artifact_id, stock, tokenizer, source):
    def cold():
        chat = [{"role": "user", "content": f"{source.read_text()}\n\n{QUESTION}"}]
        prompt = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        stock.generate(**prompt, max_new_tokens=1, do_sample=False)

    def from_adapter():
        with (
            internalize.Lease(kernel, artifact_id, session="bench") as lease,
            runtime.mount(lease.use()) as mount,
        ):
            *_, completion = mount.generate([Message("user", QUESTION)], Options(max_tokens=1))
        assert completion.tokens_reused > TOKENS

    peer, ours = compare(cold, from_adapter, rounds=3)
    report(
        "first token, times sooner",
        peer / ours,
        f"{ours:.3f} s against {peer:.2f} s, {stock.dtype}",
        at_least=50,
    )


def decoding(runtime, artifact, stock):
    """Only the steps after the first token count, on either side."""
    snapshot = _adapter.read(artifact.adapter, stock.device)

    @torch.inference_mode()
    def theirs():
        cache, token = transformers.DynamicCache(config=stock.config), torch.tensor([[198]])
        _cache.restore(
            cache, snapshot.state, saved=len(snapshot.tokens), wanted=len(snapshot.tokens)
        )
        started = time.perf_counter()
        for _ in range(DECODED):
            token = stock(input_ids=token, cache=cache).logits.argmax(-1)
        return (time.perf_counter() - started) / DECODED

    def ours():
        asked = [Message("user", "Tell me all about the stations.")]
        stream = mount.generate(asked, Options(max_tokens=DECODED + 1))
        next(stream)
        started = time.perf_counter()
        *_, completion = stream
        return (time.perf_counter() - started) / (completion.tokens_generated - 1)

    with runtime.mount(artifact) as mount:
        peer, own = map(median, zip(*[(theirs(), ours()) for _ in range(7)], strict=True))
    report(
        "decoding, times as fast",
        peer / own,
        f"{1 / own:.1f} tokens/s against {1 / peer:.1f}",
        at_least=2.5,
    )


def append(kernel, model, source):
    def seconds(path):
        write_document(path, TOKENS + TOKENS // 20)
        started = time.perf_counter()
        assert not internalize.create(kernel, path, model=model, profile="kv").cache_hit
        return time.perf_counter() - started

    again, afresh = seconds(source), seconds(source.with_name("other.md"))
    report(
        "creating after a 5% append, over afresh",
        again / afresh,
        f"{again:.1f} s against {afresh:.1f} s",
        at_most=0.25,
    )


def build_memory(folder):
    """Runs in a process of its own, so that nothing else is in its peak."""
    from transformers import AutoTokenizer, GPT2Tokenizer, LlamaForCausalLM  # noqa: F401

    import inward_models._hub  # noqa: F401

    kernel = inward.Kernel.load(home=folder / "other-home")
    reset_peak_memory()
    imports = psutil.Process().memory_info().rss
    made = internalize.create(kernel, folder / "document.md", model=MODEL, profile="kv")
    used = peak_memory() - imports
    adapter = Path(made.artifact_path, "adapter.bin").stat().st_size
    stored = sum(path.stat().st_size for path in internalize.resolve_model(kernel, MODEL).files)
    weights = stored * (2 if made.manifest.chunking_params["dtype"] == "float32" else 1)
    detail = f"{used / 1e6:.0f} MB; model {weights / 1e6:.0f} MB, adapter {adapter / 1e6:.0f} MB"
    report(
        "build memory over model + 2 adapters", used / (weights + 2 * adapter), detail, at_most=1
    )


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    if sys.argv[1:]:
        build_memory(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            speed(Path(scratch))
            write_document(Path(scratch, "document.md"))
            subprocess.run([sys.executable, __file__, scratch], check=True)
