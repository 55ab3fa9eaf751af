"""`inward eval`."""

from __future__ import annotations

import os
from argparse import ArgumentParser
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from attrs import evolve

import inward
from inward.cli import Invocation, add_param_option, draw, whole_number
from inward_ask._cli.options import add_model_option, offer_collections
from inward_ask.collections import find, for_sources
from inward_ask.evaluation import (
    Contender,
    Result,
    Score,
    evaluate,
    evaluate_collection,
    read_questions,
    read_quizzes,
)
from inward_ask.evaluation._evaluating import NO_DOCUMENT

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.panel import Panel

_HEADERS = "profile", ">correct", ">95%", ">kept", ">agree", ">adapter", ">build", ">1st token"
_MAX_RESULTS_SHOWN = 50


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--questions",
        required=True,
        metavar="FILE",
        help="JSON Lines or CSV with a question and an answer, or SQuAD's JSON",
    )
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--source", metavar="PATH", help="the file or folder that they are about")
    offer_collections(
        subject.add_argument("--collection", metavar="NAME", help="see `inward collections`")
    )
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
    with call.output.progress() as progress:
        scores = _scores(call, progress)
    call.output.show(scores, lambda: _view(scores))


def _scores(call: Invocation, progress: inward.Progress) -> list[Score]:
    args, kernel, contenders = call.args, call.kernel, _contenders(call.args.line_up)
    is_folder = args.source and os.path.isdir(os.path.expanduser(args.source))
    if args.collection is None and not is_folder:
        quizzes = read_quizzes(args.questions, source=args.source)
        return evaluate(
            kernel, quizzes, contenders, model=args.model, limit=args.limit, progress=progress
        )
    questions = read_questions(args.questions)[: args.limit]
    if is_folder:
        collection = for_sources(kernel, [args.source], progress=progress)
    else:
        collection = find(kernel, args.collection)
    return evaluate_collection(
        kernel, collection, questions, contenders, model=args.model, progress=progress
    )


def _contenders(line_up: Iterable[str | tuple[str, Any]]) -> list[Contender]:
    """From the values of `--profile` and `--param`, in the order in which they were given."""
    found = [Contender()]
    for item in line_up:
        if isinstance(item, str):
            found.append(evolve(found[0], profile=item))
        else:
            found[-1] = evolve(found[-1], params={**found[-1].params, item[0]: item[1]})
    return found[1:] or found


def _view(scores: list[Score]) -> RenderableType:
    return draw.stack(_results(scores[0]), _summary(scores), _trust(scores))


def _trust(scores: list[Score]) -> Panel:
    rows = (
        (
            s.profile,
            s.loosely_correct,
            s.wrong_undoubted,
            s.right_doubted,
            f"{s.confirmed_right} of {s.confirmed}",
        )
        for s in scores
        if s.profile != NO_DOCUMENT
    )
    headers = "profile", ">right", ">wrong, not doubted", ">right, doubted", ">confirmed, right"
    table = draw.table(([str(cell) for cell in row] for row in rows), headers=headers)
    panel = draw.panel("Trust", table, subtitle="by the looser grade")
    panel.expand = False
    return panel


def _results(score: Score) -> Panel:
    """Of very many results, only the first misses are shown."""
    shown = list(score.results)
    if len(shown) > _MAX_RESULTS_SHOWN:
        shown = [result for result in shown if not result.right][:_MAX_RESULTS_SHOWN]
    missed = [result.missed_by for result in score.results]
    counts = f"{score.correct} right, {missed.count('model')} missed by the model"
    if by_search := missed.count("search"):
        counts += f", {by_search} by the search"
    if len(shown) < score.questions:
        counts += "; --format json has all"
    table = draw.table(map(_result_row, shown), headers=("result", "question", "answer"))
    return draw.panel(f"Questions, with {score.profile}", table, subtitle=counts)


def _result_row(result: Result) -> list[Any]:
    expected = " | ".join(result.expected) or "no answer"
    answer = [draw.text(" ".join(result.answer.split()))]
    if result.support in ("confirmed", "doubtful"):
        answer[0] += draw.text((f" ({result.support})", "dim"))
    if result.right:
        return [("right", "green"), result.question, *answer]
    answer.append(draw.text((f"expected: {expected}", "dim")))
    return [(f"{result.missed_by} missed", "red"), result.question, draw.lines(answer)]


def _summary(scores: list[Score]) -> Panel:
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
        subtitle=f"{draw.counted(first.questions, 'question')}, model {first.model}",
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
