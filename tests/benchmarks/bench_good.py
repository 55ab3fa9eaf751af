"""`good` on the wheel, on the engine that was built in `BENCH_HOME`, and in `llama-bench`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
from measuring import report

import inward
from support.engines import running

TOKENS = 256


def on(home, engine_name):
    kernel = inward.Kernel.load(home=home)
    kernel.config = {"llamacpp": {"engine": engine_name}}
    with running(kernel, "good") as engine:
        started = time.perf_counter()
        weights = engine.start(2400).server.launch.weights
        loading = time.perf_counter() - started
        body = {"prompt": list(range(1000, 1000 + TOKENS)), "n_predict": 16, "ignore_eos": True}
        timings = engine.call("/completion", body)["timings"]
        memory = max(child.memory_info().rss for child in psutil.Process().children())
    detail = f"writes {timings['predicted_per_second']:.1f}, ready after {loading:.1f} s"
    report(f"{engine_name}: tokens read a second", timings["prompt_per_second"], detail)
    size = weights.stat().st_size
    report("memory, over the file", memory / size, f"{memory:,} of {size:,}", at_most=1.4)
    return timings["prompt_per_second"], weights


if __name__ == "__main__":
    if "BENCH_HOME" not in os.environ:
        print("Set BENCH_HOME to a folder whose `home` has had `inward engines build`.")
        sys.exit()
    home = Path(os.environ["BENCH_HOME"], "home")
    (wheel, _), (built, weights) = on(home, "bundled"), on(home, "built")
    report("built, over the wheel", built / wheel, at_least=1.8)
    flags = "-m", weights, "-p", str(TOKENS), "-n", "0", "-r", "1", "--no-warmup", "-o", "json"
    said = subprocess.check_output([os.environ.get("LLAMA_BENCH", "llama-bench"), *flags])
    peer = json.loads(said)[0]["avg_ts"]
    report("built, over llama-bench", built / peer, f"{peer:.1f} tokens a second", at_least=0.9)
