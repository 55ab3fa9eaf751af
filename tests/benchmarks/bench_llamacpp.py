"""Verifying and restoring a `llamacpp` adapter, beside llama-server's bare restore of the slot."""

import os
import tempfile
from pathlib import Path

from measuring import compare, report
from subject import write_document

import inward
from inward import internalize
from inward_llamacpp._pool import shared_server
from support.stores import write_ollama_store


def restore(scratch):
    os.environ["OLLAMA_MODELS"] = str(write_ollama_store(scratch))
    kernel, source = (
        inward.Kernel.load(home=scratch / "home"),
        write_document(scratch / "document.md"),
    )
    made = internalize.create(kernel, source, model="ollama:smol", profile="llamacpp")
    artifact = internalize.verify(kernel, made.artifact_id)
    profile, model = internalize.profile_and_model_of(kernel, artifact)
    with profile.load(model) as runtime, shared_server(model, artifact.params) as server:

        def verified():
            with runtime.mount(internalize.verify(kernel, artifact.id)):
                pass

        peer, ours = compare(
            lambda: server.transfer("restore", artifact.adapter), verified, rounds=30
        )
    detail = f"{ours * 1e3:.0f} ms against {peer * 1e3:.0f} ms"
    report("verification and restore, over a bare restore", ours / peer, detail, at_most=2.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        restore(Path(temporary))
