"""`inward eval`."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from attrs import evolve

from inward.cli import Invocation, add_param_option, draw, whole_number
from inward_ask._options import add_model_option
from inward_ask.evaluation import Contender, Score, evaluate, read_quizzes
from inward_ask.evaluation._evaluating import NO_DOCUMENT

if TYPE_CHECKING:
    from rich.panel import Panel

_HEADERS = "profile", ">correct", ">95%", ">kept", ">agree", ">adapter", ">build", ">1st token"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--questions",
        required=True,
        metavar="FILE",
        help="SQuAD v1.1 JSON; with --source, JSON Lines or CSV with a question and an answer",
    )
    add("--source", metavar="FILE", help="the document that the questions are about")
    add(
        "--profile",
        dest="line_up",
        action="append",
        default=[],
        metavar="NAME",
        help="a profile to measure; repeat it, and the others are compared with the first",
    )
    add_param_option(parser, dest="line_up")
    add_model_option(parser)
    add("--limit", type=whole_number(least=1), metavar="N", help="ask only the first N questions")
    parser.epilog = "A --param is for the --profile before it, or for all if it stands first."


def run(call: Invocation) -> None:
    args = call.args
    quizzes = read_quizzes(args.questions, source=args.source)
    with call.output.progress() as progress:
        scores = evaluate(
            call.kernel,
            quizzes,
            _contenders(args.line_up),
            model=args.model,
            limit=args.limit,
            progress=progress,
        )
    call.output.show(scores, lambda: _view(scores))


def _contenders(line_up: Iterable[str | tuple[str, Any]]) -> list[Contender]:
    """From the values of `--profile` and `--param`, in the order in which they were given."""
    found = [Contender()]
    for item in line_up:
        if isinstance(item, str):
            found.append(evolve(found[0], profile=item))
        else:
            found[-1] = evolve(found[-1], params={**found[-1].params, item[0]: item[1]})
    return found[1:] or found


def _view(scores: list[Score]) -> Panel:
    first = scores[0]
    legend = (
        "95%: the range of the share correct. "
        f"kept: of the {first.correct} that {first.profile} got right. "
        f"agree: answers equal to those of {first.profile}."
    )
    panel = draw.panel(
        "Evaluation",
        draw.table(map(_row, scores), headers=_HEADERS),
        draw.text((legend, "dim")),
        subtitle=f"{first.questions:,} questions, model {first.model}",
    )
    panel.expand = False
    return panel


def _row(score: Score) -> list[Any]:
    is_built = score.profile != NO_DOCUMENT
    params = [draw.text((f"{k}={v}", "dim")) for k, v in score.params.items() if is_built]
    return [
        draw.lines([draw.text((score.profile, draw.ACCENT if is_built else "dim")), *params]),
        (score.correct, "bold"),
        "{:.0%}-{:.0%}".format(*score.confidence_interval).replace("%-", "-"),
        str(score.kept),
        f"{score.agreement:.0%}",
        draw.size(score.adapter_bytes) if is_built else "",
        f"{score.build_seconds:.1f} s" if is_built else "",
        f"{score.seconds_to_first_token:.2f} s",
    ]
