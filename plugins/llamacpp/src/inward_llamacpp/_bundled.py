"""A script: llama.cpp's server from xllamacpp, in a process that may crash alone.

Its argument is a `Launch` as JSON, with the folder of a `library` that was built here. It
imports nothing of inward, so that it starts quickly.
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
    gpu = xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_GPU
    has_gpu = any(device["type"] == gpu for device in xllamacpp.get_device_info())
    if launch["batch"] and not has_gpu:
        params.n_batch = params.n_ubatch = launch["batch"]
    if launch["threads"]:
        params.cpuparams.n_threads = launch["threads"]
    if not launch["is_mapped"]:
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.fit_params = has_gpu  # fitting the layers to its memory loads the model twice

    _server = xllamacpp.Server(params)  # it serves on its own threads while it is referred to
    threading.Event().wait()


def describe() -> None:
    import xllamacpp

    devices = [device["name"] for device in xllamacpp.get_device_info()]
    sys.stdout.write(f"{xllamacpp.get_system_info()} {' '.join(devices)}")


if __name__ == "__main__":
    options = json.loads(sys.argv[1])
    if options["library"]:
        sys.path.insert(0, options["library"])
    if options.get("describe"):
        describe()
    else:
        serve(options)
