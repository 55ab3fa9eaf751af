"""A script: llama.cpp's server from the xllamacpp wheel, in a process that may crash alone.

Its argument is a `Launch` as JSON. It imports nothing of inward, so that it starts quickly.
"""

import json
import os
import sys
import threading
from typing import Any


def serve(launch: dict[str, Any]) -> None:
    """Each setting means what its flag for llama-server does, in `_programs`."""
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = launch["weights"]
    params.hostnames, params.port = ["127.0.0.1"], launch["port"]
    params.api_keys = [os.environ["LLAMA_API_KEY"]]
    params.n_parallel = launch["slots"]
    params.n_ctx = launch["context_tokens"]
    cache_type = xllamacpp.ggml_type[f"GGML_TYPE_{launch['cache_type'].upper()}"]
    params.cache_type_k = params.cache_type_v = cache_type
    params.cache_ram_mib = 0
    params.slot_save_path = os.path.join(launch["slot_folder"], "")
    params.use_jinja = params.swa_full = params.kv_unified = True
    params.ui = params.warmup = False
    if launch["flash_attention"] is not None:
        params.flash_attn_type = int(launch["flash_attention"])
    if launch["batch"]:
        params.n_batch = params.n_ubatch = launch["batch"]
    if launch["threads"]:
        params.cpuparams.n_threads = launch["threads"]
    # Fitting the layers to a GPU's memory loads the model twice.
    gpu = xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_GPU
    params.fit_params = any(device["type"] == gpu for device in xllamacpp.get_device_info())

    _server = xllamacpp.Server(params)  # it serves on its own threads while it is referred to
    threading.Event().wait()


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
