"""`inward ask`."""

import os
import re
import sys
from argparse import ArgumentParser
from contextlib import ExitStack

import inward
from inward.cli import Invocation, Output, add_encoding_option, draw
from inward.internalize import Options
from inward_ask._asking import Answer, ask
from inward_ask._options import add_recipe_options


def configure(parser: ArgumentParser) -> None:
    add, defaults = parser.add_argument, Options()
    add("question", nargs="*", metavar="QUESTION")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "--source",
        action="extend",
        nargs="+",
        metavar="PATH",
        help="files, folders, or - for standard input; each is read only once",
    )
    subject.add_argument("--collection", metavar="NAME", help="see `inward collections`")
    subject.add_argument("--id", help="an existing artifact")
    add_encoding_option(parser)
    add_recipe_options(parser)
    add(
        "--max-tokens",
        type=int,
        default=defaults.max_tokens,
        metavar="N",
        help="default: %(default)s",
    )
    add(
        "--temperature",
        type=float,
        default=defaults.temperature,
        metavar="T",
        help="default: 0, greedy",
    )
    add("--top-p", type=float, default=defaults.top_p, metavar="P", help="default: 1")
    add("--seed", type=int, metavar="N", help="makes sampling repeatable")


def run(call: Invocation) -> None:
    args, output = call.args, call.output
    try:
        options = Options(
            max_tokens=args.max_tokens,
            temperature=args.temperature,
            top_p=args.top_p,
            seed=args.seed,
        )
    except ValueError as error:
        raise inward.UsageError(f"{error}.", recovery="See `inward ask --help`.") from None

    sources, words = (args.source, args.question) if args.question else _part(args.source or [])
    with ExitStack() as waiting:

        def stream(text: str) -> None:
            if output.format == "text":
                waiting.close()  # the bar gives way to the answer
                output.write(text)

        answer = ask(
            call.kernel,
            " ".join(words),
            source=sources,
            collection=args.collection,
            artifact_id=args.id,
            model=args.model,
            profile=args.profile,
            params=dict(args.param),
            encoding=args.encoding,
            options=options,
            on_text=stream,
            progress=waiting.enter_context(output.progress()),
        )
    if output.format == "json":
        output.show(answer)
    elif not answer.answer.endswith("\n"):
        output.write("\n")
    _print_receipt(output, answer)


def _part(words: list[str]) -> tuple[list[str], list[str]]:
    """The paths after `--source`, and the question that follows them, quoted or not."""
    if words[1:] and " " in words[-1] and not os.path.exists(words[-1]):
        return words[:-1], words[-1:]
    count = len(words)
    for index, word in enumerate(words[1:], start=1):
        looks_like_a_path = words[index + 1 :] and re.fullmatch(
            r"\S*(/\S*|\.[A-Za-z]\w{0,4})", word
        )
        if not (word == "-" or os.path.exists(word) or looks_like_a_path):
            count = index
            break
    return words[:count], words[count:]


def _print_receipt(output: Output, answer: Answer) -> None:
    for warning in answer.warnings:
        output.note(warning, style="yellow")
    if not answer.artifact_id:
        return
    cut = ", cut off at the limit" if answer.stop_reason == "length" else ""
    place = {"source": f"{answer.sources[0]}, in {answer.collection}"} if answer.sources else {}
    facts = place | {
        "artifact": f"{answer.artifact_id}, {'cache hit' if answer.cache_hit else 'built now'}",
        "tokens": f"{answer.tokens_reused:,} reused, {answer.tokens_computed:,} computed, "
        f"{answer.tokens_generated:,} generated{cut}",
        "first token": f"after {answer.seconds_to_first_token:.2f} s, "
        f"{answer.seconds_from_mount:.2f} s of it from the mounted adapter",
        "model": f"{answer.model}, profile {answer.profile}"
        + (f", through {answer.answered_by}" if answer.answered_by else ""),
        "run": answer.run_id or "not recorded",
    }
    if sys.stderr.isatty():
        receipt = draw.panel("Receipt", draw.table(((k, draw.ACCENT), v) for k, v in facts.items()))
        receipt.expand = False
        output.console(stderr=True).print("", receipt)
    else:
        for name, value in facts.items():
            output.note(f"{name}: {value}")
