"""A search by itself, with no model to answer."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

import inward
from inward.internalize import Message
from inward_ask._copies import with_lasting_paths
from inward_ask._passages import DEFAULT_LIMIT, MAX_LIMIT, Passage, SearchResult
from inward_ask._request import Paths, Request, check_question, questions_in
from inward_ask.collections._catalog import find, for_sources, read_as
from inward_ask.collections._definition import Collection, CollectionError
from inward_ask.collections._index import Index, Part
from inward_ask.collections._indexing import with_index
from inward_ask.collections._narrowing import narrowed
from inward_ask.retrieval._quoting import Quote, sentences_in
from inward_ask.retrieval._ranking import Ranker

_MAX_FILES_WARNED_OF = 3
_FARTHEST = 10  # parts to each side


def search(
    kernel: inward.Kernel,
    query: str,
    *,
    source: Paths | None = None,
    collection: str | None = None,
    limit: int = DEFAULT_LIMIT,
    encoding: str | None = None,
    only: Paths = (),
    since: datetime | str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> SearchResult:
    """Find up to `limit` passages in the files and folders of a `source`, or in a collection.

    `only` and `since` are as in a `Request`. Raises `UsageError` for a bad argument, and
    `CollectionError` if there is nothing to search.
    """
    check_question(query)
    if not 1 <= limit <= MAX_LIMIT:
        raise inward.UsageError(
            f"A search cannot give {limit} passages.", recovery=f"Ask for 1 to {MAX_LIMIT}."
        )
    request = Request(query, only=only, since=since)
    searched = read_as(_collection_of(kernel, source, collection, progress), encoding)
    searched = narrowed(kernel, searched, request.only, request.since, progress)
    ranker = Ranker(kernel, searched, progress)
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
        absent=ranking.absent,
        warnings=(*ranker.warnings, *about_files(searched, ranker.unread, first)),
    )


def surroundings(
    kernel: inward.Kernel,
    path: str,
    quote: str,
    *,
    source: Paths | None = None,
    collection: str | None = None,
    before: int = 1,
    after: int = 1,
) -> list[Passage]:
    """The part of a file that first has the `quote`, with so many parts `before` and `after` it.

    `path` and `quote` are as a search gave them. Only the collection's index is read. Each part's
    own `quote` is its opening, by which to read on. Raises as `search` does.
    """
    if not (0 <= before <= _FARTHEST and 0 <= after <= _FARTHEST):
        raise inward.UsageError(
            "That is too far to read on at once.",
            recovery=f"Ask for 0 to {_FARTHEST} parts a side.",
        )
    searched = _collection_of(kernel, source, collection, inward.no_progress)
    wanted = " ".join(quote.split())

    def around(index: Index) -> list[Passage]:
        parts = list(map(index.part, index.parts_by_file().get(path, [])))
        texts = [" ".join(part.text.split()) for part in parts]
        for number, text in enumerate(texts):
            if wanted in text:
                near = range(max(0, number - before), min(len(parts), number + after + 1))
                return [_opening(parts[n], texts[:n]) for n in near]
        raise CollectionError(
            f"No file {path!r:.200} of {searched.name} has that quote.",
            recovery="Give a passage's path and quote as a search gave them.",
            code="E_NO_MATCH",
        )

    return with_index(kernel, searched, around)


def _opening(part: Part, earlier: Sequence[str]) -> Passage:
    """Long enough that no earlier part has it, or reading on would jump back."""
    sentences, count = sentences_in(part), 2
    while True:
        passage = Quote(part, tuple(sentences[:count])).as_passage()
        quote = " ".join(passage.quote.split())
        if count >= len(sentences) or not any(quote in text for text in earlier):
            return passage
        count *= 2


def _collection_of(
    kernel: inward.Kernel, source: Paths | None, name: str | None, progress: inward.Progress
) -> Collection:
    if source and name is None:
        return for_sources(kernel, with_lasting_paths(kernel, source, progress), progress=progress)
    if name is not None and not source:
        return find(kernel, name)
    raise inward.UsageError(
        "There must be one thing to search.", recovery="Give --source or --collection."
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
