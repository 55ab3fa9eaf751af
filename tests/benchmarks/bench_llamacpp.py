"""Verifying and restoring a `llamacpp` adapter, beside llama.cpp's bare restore of the slot."""

import tempfile
from pathlib import Path

from measuring import compare, report
from subject import MODEL, write_document

import inward
from inward import internalize
from support.engines import running


def restore(scratch):
    kernel, source = (
        inward.Kernel.load(home=scratch / "home"),
        write_document(scratch / "document.md"),
    )
    made = internalize.create(kernel, source, model=MODEL, profile="llamacpp")
    artifact = internalize.verify(kernel, made.artifact_id)
    with running(kernel, MODEL) as engine:
        server = engine.start(engine.window).server

        def verified():
            server.restore(0, internalize.verify(kernel, artifact.id).adapter)

        peer, ours = compare(lambda: server.restore(0, artifact.adapter), verified, rounds=30)
    detail = f"{ours * 1e3:.0f} ms against {peer * 1e3:.0f} ms"
    report("verification and restore, over a bare restore", ours / peer, detail, at_most=2.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        restore(Path(temporary))
