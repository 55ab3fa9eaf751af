"""The first token from a verified adapter beside stock transformers, and the memory of a build."""

import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import torch
import transformers
from measuring import compare, peak_memory, report, reset_peak_memory

import inward
from inward import internalize
from inward.internalize import Completion, Message, Options

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HANDBOOK = Path(__file__).parents[2] / "examples" / "handbook.md"
QUESTION = [Message("user", "When do backups run?")]
TOKENS = 4_000


def write_document(folder, tokenizer):
    ids = tokenizer.encode(HANDBOOK.read_text()) * 10
    (path := folder / "document.md").write_text(tokenizer.decode(ids[:TOKENS]))
    return path


def first_token(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    source, kernel = write_document(folder, tokenizer), inward.Kernel.load(home=folder / "home")
    profile = internalize.find_profile(kernel, "kv")
    model = internalize.model_for(kernel, profile, MODEL)
    with profile.load(model) as runtime:
        made = internalize.create(kernel, source, model=model, profile="kv")
        dtype = made.manifest.chunking_params["dtype"]
        stock = transformers.AutoModelForCausalLM.from_pretrained(
            MODEL, dtype=getattr(torch, dtype)
        )

        def cold():
            chat = [{"role": "user", "content": f"{source.read_text()}\n\n{QUESTION[0].content}"}]
            prompt = tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, return_tensors="pt"
            )
            stock.generate(**prompt, max_new_tokens=1, do_sample=False)

        def from_adapter():
            with (
                internalize.Lease(kernel, made.artifact_id, session="bench") as lease,
                runtime.mount(lease.use()) as mount,
            ):
                *_, completion = mount.generate(QUESTION, Options(max_tokens=1))
            assert isinstance(completion, Completion)
            assert completion.tokens_reused > TOKENS

        stock_seconds, our_seconds = compare(cold, from_adapter, rounds=5)
    detail = f"{our_seconds:.3f} s against {stock_seconds:.2f} s, {dtype}"
    report("first token, times sooner", stock_seconds / our_seconds, detail, at_least=30)


def build_memory(folder):
    """Runs in a process of its own, so that nothing else is in its peak."""
    from transformers import AutoTokenizer, GPT2Tokenizer, LlamaForCausalLM  # noqa: F401

    import inward_transformers._build
    import inward_transformers._hub  # noqa: F401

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
            first_token(Path(scratch))
            subprocess.run([sys.executable, __file__, scratch], check=True)
