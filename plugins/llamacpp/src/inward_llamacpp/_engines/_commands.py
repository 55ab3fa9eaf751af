"""`inward engines` and `inward engines build`."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, frozen

import inward
from inward.cli import Invocation, draw
from inward_llamacpp._engines._features import features_in, features_of, has_nvidia_card, unused
from inward_llamacpp._programs import BUNDLED, Program, every_program, usable

if TYPE_CHECKING:
    from rich.console import RenderableType


@frozen(kw_only=True)
class Row:
    """`name` is what `engine` takes in the config. The speeds are for `good`."""

    name: str
    version: str
    in_use: bool
    features: tuple[str, ...] = ()
    tokens_read_per_second: float | None = None
    tokens_written_per_second: float | None = None
    problem: str | None = None


def run(call: Invocation) -> None:
    from inward_llamacpp._engines._measuring import sample_model

    kernel, rows = call.kernel, []
    with call.output.progress() as progress, sample_model() as sample:
        for name, program in every_program(kernel.home).items():
            progress(f"Measuring {name}")
            rows.append(_row(kernel, name, program, sample))
    call.output.show(rows, lambda: _view(rows))
    for row in rows:
        if row.in_use and not row.problem and (advice := unused(row.features)):
            call.output.note(advice, style="yellow")


def _row(kernel: inward.Kernel, name: str, program: Program, sample: Path) -> Row:
    from inward_llamacpp._engines._measuring import measure

    in_use = [(p.name, p.library) for p in usable(kernel)[:1]] == [(program.name, program.library)]
    row = Row(name=name, version=program.build, in_use=in_use)
    try:
        speed = measure(kernel, program, sample)
        return evolve(
            row,
            features=features_of(program) if program.name == BUNDLED else features_in(speed.log),
            tokens_read_per_second=round(speed.reading, 1),
            tokens_written_per_second=round(speed.writing, 1),
        )
    except inward.InwardError as error:
        return evolve(row, problem=error.message)


def _view(rows: list[Row]) -> RenderableType:
    cells = (
        (
            draw.state("error" if row.problem else "ok" if row.in_use else "idle", row.name),
            (row.version, "dim"),
            row.problem or ", ".join(row.features) or "unknown",
            str(row.tokens_read_per_second or ""),
            str(row.tokens_written_per_second or ""),
        )
        for row in rows
    )
    headers = "engine", "version", "uses", ">reads", ">writes"
    legend = "● is in use. Tokens a second for the model good, scaled from four of its layers."
    return draw.panel(
        "Engines",
        draw.table(cells, headers=headers, empty="none runs here; try `inward engines build`"),
        draw.text((legend, "dim")),
    )


def configure_build(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--for",
        dest="target",
        choices=("cpu", "cuda", "vulkan"),
        help="default: cuda if there is an NVIDIA card and its compiler, else cpu",
    )


def run_build(call: Invocation) -> None:
    from shutil import which

    from inward_llamacpp._engines._compiling import Target, build

    target: Target = call.args.target or ("cuda" if which("nvcc") and has_nvidia_card() else "cpu")
    with call.output.progress() as progress:
        is_kept, features, speed, former = build(call.kernel, target, progress)
    gain = former and round(former.seconds_for() / speed.seconds_for(), 2)
    line = f"The build uses {', '.join(features) or 'no vector instructions'}"
    line += f", and answers {gain} times as fast as the engine before it. " if gain else ". "
    line += "It is in use now." if is_kept else "That is no gain, so it was not kept."
    result = {"kept": is_kept, "features": features, "speedup": gain}
    call.output.show(result, lambda: draw.state("ok" if is_kept else "warning", line))
