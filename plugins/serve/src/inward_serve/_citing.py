"""Sources at the end of the message itself, for clients that show nothing else."""

import os
import re
from collections.abc import AsyncIterator
from textwrap import shorten

from attrs import evolve

from inward.internalize import Message
from inward_ask import Ending
from inward_ask.collections import Source

_RULE = "\n\n---\n"
_FOOTER = re.compile(r"\r?\n\r?\n---\r?\n(?:Support: |Sources:|Nearest passages:).*\Z", re.DOTALL)
_QUOTE_CHARACTERS = 300


async def cited(items: AsyncIterator[str | Ending]) -> AsyncIterator[str | Ending]:
    async for item in items:
        if isinstance(item, Ending) and item.sources:
            yield (footer := _footer(item))
            yield evolve(item, stand_in=item.stand_in and item.stand_in + footer)
        else:
            yield item


def without_footer(message: Message) -> Message:
    """The model would copy the habit, and make sources up."""
    if message.role != "assistant":
        return message
    return evolve(message, content=_FOOTER.sub("", message.content))


def _footer(ending: Ending) -> str:
    support = f"Support: {ending.support}. {_plain(ending.support_reason or '')}\n\n"
    lines = (f"{n}. {_line(source)}" for n, source in enumerate(ending.sources, start=1))
    heading = "Sources:" if ending.found else "Nearest passages:"
    return _RULE + (support if ending.support else "") + "\n".join([heading, *lines])


def _line(source: Source) -> str:
    place = _plain(str(evolve(source, path=os.path.basename(source.path))))
    quote = _plain(shorten((source.quote or "").replace("```", " "), _QUOTE_CHARACTERS))
    return f'{place}: "{quote}"' if quote else place


def _plain(text: str) -> str:
    """A client draws Markdown, in which a document could load a picture or pose as a link."""
    return re.sub(r"[\\\[\]<`]", r"\\\g<0>", " ".join(text.split()))
