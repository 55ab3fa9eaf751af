"""The flags that say what is asked, and how it is read."""

import os
import re
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable

import inward
from inward.cli import add_param_option, moment, offer_artifacts, offer_names
from inward.internalize import Options
from inward_ask._request import Request


def add_subject_options(
    parser: ArgumentParser, *, with_id: bool = False, required: bool = True
) -> None:
    subject = parser.add_mutually_exclusive_group(required=required)
    subject.add_argument(
        "--source",
        action="extend",
        nargs="+",
        metavar="PATH",
        help="files, folders or https:// addresses; outside a chat, - is standard input",
    )
    offer_collections(
        subject.add_argument("--collection", metavar="NAME", help="see `inward collections`")
    )
    if with_id:
        offer_artifacts(subject.add_argument("--id", help="an existing artifact"))


def add_narrowing_options(parser: ArgumentParser) -> None:
    """Add `--path` and `--since`, for a request's `only` and `since`."""
    parser.add_argument(
        "--path",
        action="append",
        default=[],
        metavar="GLOB",
        help="only the files that fit this, such as '*.pdf' or reports/2023; may be repeated",
    )
    parser.add_argument(
        "--since", type=moment, metavar="WHEN", help="only the files changed since: 2026-08-01, 7d"
    )


def offer_collections(argument: Action) -> None:
    known = inward.deferred("inward_ask.collections:list_collections")
    offer_names(argument, lambda call: [collection.name for collection in known(call.kernel)])


def sources_and_words(sources: list[str] | None, words: list[str]) -> tuple[list[str], str]:
    """The paths after `--source`, and the question, which may follow them, quoted or not."""
    given = sources or []
    count = len(given) if words else _count_paths(given)
    return given[:count], " ".join(words or given[count:])


def _count_paths(words: list[str]) -> int:
    if words[1:] and " " in words[-1] and not os.path.exists(words[-1]):
        return len(words) - 1
    for index, word in enumerate(words[1:], start=1):
        is_path = words[index + 1 :] and re.fullmatch(r"\S*(/\S*|\.[A-Za-z]\w{0,4})", word)
        if not (word == "-" or os.path.exists(word) or is_path):
            return index
    return len(words)


def add_recipe_options(parser: ArgumentParser) -> None:
    """Add `--model`, `--profile` and `--param`, which `find_subject` takes."""
    add_model_option(parser)
    parser.add_argument(
        "--profile",
        help="the internalizer (default: the first that takes the model and parameters)",
    )
    add_param_option(parser)


def add_answer_options(parser: ArgumentParser) -> None:
    """Add the flags that `options_in` reads, and `--verbose`."""
    add, usual = parser.add_argument, Options()
    add("--max-tokens", type=int, default=usual.max_tokens, metavar="N", help="default: 256")
    add("--temperature", type=float, default=0.0, metavar="T", help="default: 0, greedy")
    add("--top-p", type=float, default=usual.top_p, metavar="P", help="default: 1")
    add("--seed", type=int, metavar="N", help="makes sampling repeatable")
    add("-v", "--verbose", action="store_true", help="show the whole receipt, and every warning")


def request_in(args: Namespace, announce: Callable[[str], object]) -> Request:
    """As yet without messages."""
    return Request(
        (),
        sources=args.source,
        collection=args.collection,
        model=args.model,
        profile=args.profile,
        params=dict(args.param),
        encoding=args.encoding,
        only=args.path,
        since=args.since,
        options=options_in(args, announce),
    )


def options_in(args: Namespace, announce: Callable[[str], object]) -> Options:
    try:
        return Options(
            max_tokens=args.max_tokens,
            temperature=args.temperature,
            top_p=args.top_p,
            seed=args.seed,
            announce=announce,
        )
    except ValueError as error:
        raise inward.UsageError(f"{error}.", recovery="See the command's --help.") from None


def add_model_option(parser: ArgumentParser) -> None:
    """Add `--model`."""
    parser.add_argument(
        "--model",
        help="quick, good, an adopted name, a path, ORG/REPO, ORG/REPO:Q4_K_M or ollama:NAME:TAG",
    )
