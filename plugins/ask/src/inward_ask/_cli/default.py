"""`inward models default`."""

from argparse import ArgumentParser

import inward
from inward.cli import Invocation, add_param_option, draw
from inward_ask._choosing import choose, default_model
from inward_ask._defaults import Settings, save_settings


def configure(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("model", nargs="?", metavar="MODEL", help="whatever --model takes")
    choice.add_argument("--reset", action="store_true", help="go back to the built-in default")
    add_param_option(parser)


def run(call: Invocation) -> None:
    kernel, args = call.kernel, call.args
    settings = kernel.settings("ask", Settings)
    model, params = settings.model, settings.params
    if args.param and not args.model:
        raise inward.UsageError("--param needs a model.", recovery="Name the model as well.")
    if args.model:
        with call.output.progress() as progress:  # so that a wrong one is refused now
            recipe = choose(kernel, model=args.model, params=dict(args.param), progress=progress)
        model, params = recipe.model.name, dict(recipe.params)
    elif args.reset:
        model, params = None, {}
    if (model, params) != (settings.model, settings.params):
        save_settings(kernel, {"model": model, "params": params})

    shown = model or default_model(kernel)
    line = ", ".join([f"The default model is {shown}", *(f"{k}={v}" for k, v in params.items())])
    call.output.show({"model": shown, "params": params}, lambda: draw.state("ok", f"{line}."))
