"""What `good` would cost on this machine."""

import inward
from inward_llamacpp._engines._measuring import measure, sample_model
from inward_llamacpp._programs import find_program


def offer(context: inward.Context, progress: inward.Progress) -> tuple[str, str]:
    progress("Measuring this machine")
    program = find_program(context.kernel, inward.Model("good", format="safetensors"))
    with sample_model() as sample:
        seconds = measure(context.kernel, program, sample).seconds_for()
    return "good", (
        "The default model is small, and often wrong. The model `good` is right more often. It is "
        "a download of 6.2 GB, takes 2.2 GB of memory, and would need about "
        f"{max(seconds, 1):.0f} s for a new question on this machine."
    )
