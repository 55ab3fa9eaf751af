"""The last step in another process: a running server generates, under the caller's lease."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

from attrs import evolve

import inward
from inward.internalize import Message, Options
from inward_ask import Answerer
from inward_ask._pipeline.generate import Claim
from inward_ask._streams import UNANSWERED, Ending, Generate


class Server(NamedTuple):
    name: str
    generate: Generate


def find_server(kernel: inward.Kernel) -> Server | None:
    if Answerer not in kernel.kinds:  # a host may call `ask` without having loaded its plugin
        return None
    context = kernel.context()
    answers = kernel.consult(kernel.providers(Answerer), lambda a: a.connect(context))
    return next((Server(a.name, generate) for a, generate in answers if callable(generate)), None)


def relay(
    server: Server, claim: Claim, messages: Sequence[Message], options: Options
) -> Generator[str, None, Ending | None]:
    """Yield the server's text. Returns `None` if it cannot serve, and has sent nothing yet."""
    # A server is told the model's id, since its name may be a path.
    model = claim.model.id if isinstance(claim.model, inward.Model) else claim.model
    has_begun = False
    try:
        with closing(
            server.generate(
                claim.artifact_id, messages, options, session=claim.session, model=model
            )
        ) as stream:
            for item in stream:
                if isinstance(item, Ending):
                    return evolve(item, answered_by=server.name)
                has_begun = True
                yield item
                if options.should_stop():
                    return evolve(UNANSWERED, answered_by=server.name)
        raise ConnectionResetError("the server stopped")
    except ConnectionError as error:
        if has_begun:
            raise inward.InwardError(
                f"The answer broke off: {error}.", recovery="Ask again.", code="E_SERVER"
            ) from error
        return None
