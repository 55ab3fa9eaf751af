"""Verifying and restoring a `llamacpp` adapter, beside llama.cpp's bare restore of the slot."""

import tempfile
from pathlib import Path

from measuring import compare, report
from subject import MODEL, write_document

import inward
from inward import internalize
from inward_llamacpp._pool import shared_engine


def restore(scratch):
    kernel, source = (
        inward.Kernel.load(home=scratch / "home"),
        write_document(scratch / "document.md"),
    )
    made = internalize.create(kernel, source, model=MODEL, profile="llamacpp")
    artifact = internalize.verify(kernel, made.artifact_id)
    profile, model = internalize.profile_and_model_of(kernel, artifact)
    with profile.load(model) as runtime, shared_engine(kernel, model, artifact.params) as engine:
        server = engine.start(engine.window).server

        def verified():
            with runtime.mount(internalize.verify(kernel, artifact.id)):
                pass

        peer, ours = compare(lambda: server.restore(0, artifact.adapter), verified, rounds=30)
    detail = f"{ours * 1e3:.0f} ms against {peer * 1e3:.0f} ms"
    report("verification and restore, over a bare restore", ours / peer, detail, at_most=2.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        restore(Path(temporary))
