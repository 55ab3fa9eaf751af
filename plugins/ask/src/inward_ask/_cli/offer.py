"""What `ask` tells a person once about the default model."""

import sys

from attrs import evolve

import inward
from inward.cli import Invocation
from inward_ask._cli.last import mark_told, was_told
from inward_ask._defaults import Settings, save_settings
from inward_ask._request import Request


def after_offer(call: Invocation, request: Request) -> Request:
    """In a terminal, offers a better model, and gives the request with it if it is taken."""
    kernel, output = call.kernel, call.output
    is_watched = output.is_terminal and sys.stderr.isatty() and sys.stdin and sys.stdin.isatty()
    is_watched = is_watched and request.question.strip() and "-" not in request.sources
    if not is_watched or output.format != "text" or was_told(kernel, "offer"):
        return request
    if not (profile := _default_profile(kernel, request)) or not profile.offer:
        return request
    try:
        if _has_a_recipe(kernel, request, profile):
            return request
        with output.progress() as progress:
            model, cost = profile.offer(kernel.context(), progress)
    except inward.InwardError:  # the question itself will say what is wrong
        return request
    output.note(cost)
    sys.stderr.write("Download it, and use it from now on? [y/N] ")
    sys.stderr.flush()
    is_taken = sys.stdin.readline().strip().lower() in ("y", "yes")
    mark_told(kernel, "offer")
    if not is_taken:
        output.note(f"To take it later: inward models default {model}", style="dim")
        return request
    save_settings(kernel, {"model": model})
    return evolve(request, model=model)


def tell_of_default(call: Invocation, request: Request, answered: str) -> None:
    """After the model of that name has answered, prints what its profile notes about it."""
    if was_told(call.kernel, "default"):
        return
    if (profile := _default_profile(call.kernel, request)) and profile.default_model == answered:
        if profile.default_note:
            call.output.note(profile.default_note, style="yellow")
        mark_told(call.kernel, "default")


def _default_profile(kernel: inward.Kernel, request: Request) -> inward.Profile | None:
    """The one whose default model will answer, if the user has left that open."""
    settings = kernel.settings("ask", Settings)
    if request.model or request.artifact_id or request.params or settings.model:
        return None
    if named := request.profile or settings.profile:
        return next((p for p in kernel.declared(inward.Profile) if p.name == named), None)
    from inward_ask._choosing import candidates

    return next(iter(candidates(kernel, None)), None)


def _has_a_recipe(kernel: inward.Kernel, request: Request, usual: inward.Profile) -> bool:
    """Whether the question is about a collection that another model or profile answers."""
    from inward_ask.collections._catalog import find, having

    found = (
        find(kernel, request.collection) if request.collection else having(kernel, request.sources)
    )
    return bool(found and (found.model or found.profile or found.preferred_profile != usual.name))
