"""A search by itself, with no model to answer."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import inward
from inward.internalize import Message
from inward_ask._copies import with_lasting_paths
from inward_ask._passages import DEFAULT_LIMIT, MAX_LIMIT, SearchResult
from inward_ask._request import Paths, check_question, questions_in
from inward_ask.collections._catalog import find, for_sources, read_as
from inward_ask.collections._definition import Collection
from inward_ask.collections._index import Part
from inward_ask.retrieval._ranking import Ranker

_MAX_FILES_WARNED_OF = 3


def search(
    kernel: inward.Kernel,
    query: str,
    *,
    source: Paths | None = None,
    collection: str | None = None,
    limit: int = DEFAULT_LIMIT,
    encoding: str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> SearchResult:
    """Find up to `limit` passages in the files and folders of a `source`, or in a collection.

    Raises `UsageError` for a bad argument, and `CollectionError` if there is nothing to search.
    """
    check_question(query)
    if not 1 <= limit <= MAX_LIMIT:
        raise inward.UsageError(
            f"A search cannot give {limit} passages.", recovery=f"Ask for 1 to {MAX_LIMIT}."
        )
    if source and collection is None:
        searched = for_sources(kernel, with_lasting_paths(kernel, source), progress=progress)
    elif collection is not None and not source:
        searched = find(kernel, collection)
    else:
        raise inward.UsageError(
            "There must be one thing to search.", recovery="Give --source or --collection."
        )
    ranker = Ranker(kernel, read_as(searched, encoding), progress)
    ranking = ranker.rank([query], limit)
    passages = [
        ranker.passage(query, hit, is_judged=rank < DEFAULT_LIMIT)
        for rank, hit in enumerate(ranking.hits)
    ]
    first = passages[0].path if passages else None
    return SearchResult(
        collection=searched.name,
        found=ranking.found,
        passages=tuple(passages),
        warnings=(*ranker.warnings, *about_files(searched, ranker.unread, first)),
    )


def pick(
    kernel: inward.Kernel,
    collection: Collection,
    messages: Sequence[Message],
    *,
    progress: inward.Progress = inward.no_progress,
) -> Part | None:
    """The best part for a conversation's last question.

    Gives `None` if no word of the question is found, and nothing else answers it. A follow-up
    question stays on its topic.
    """
    if not (questions := questions_in(messages)):
        return None
    ranking = Ranker(kernel, collection, progress).rank(questions, 1)
    return (
        ranking.hits[0].part if ranking.hits and (ranking.found or ranking.has_any_term) else None
    )


def about_files(
    collection: Collection, unread: Mapping[str, Sequence[str]], cited: str | None
) -> Iterator[str]:
    """The answer may stand in what was not read, so the other files count too."""
    alike = defaultdict[tuple[str, ...], list[str]](list)
    for path in sorted(unread, key=lambda path: path != cited):
        alike[tuple(warning.replace(path, "") for warning in unread[path])].append(path)
    groups = list(alike.values())
    for path, *others in groups[:_MAX_FILES_WARNED_OF]:
        name = os.path.basename(path) + (f", and {len(others):,} like it" if others else "")
        yield from (f"{name}: {warning}" for warning in unread[path])
    if more := sum(map(len, groups[_MAX_FILES_WARNED_OF:])):
        command = f"inward collections show {collection.name}"
        yield f"Further files with warnings: {more:,}. See `{command}`."
