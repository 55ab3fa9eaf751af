"""`inward completion`, and the answers to a shell, both through argcomplete."""

import os
from argparse import ArgumentParser

import argcomplete

from inward._declarations import Profile
from inward._kernel import Kernel
from inward.cli import Invocation, Output
from inward.cli._names import offer_of
from inward.cli._parser import build_parser


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh", "powershell"))
    parser.epilog = (
        'For bash or zsh, put this in its start-up file: eval "$(inward completion bash)"'
    )


def run(call: Invocation) -> None:
    script = argcomplete.shellcode(["inward"], shell=call.args.shell)
    if call.output.format == "json":
        call.output.show({"script": script})
    else:
        call.output.stream.write(script)  # as it is, since it holds a control character


def complete(kernel: Kernel, output: Output) -> None:
    """Answer the shell, and exit. argcomplete must find each parser on the way filled in."""
    root = parser = build_parser(kernel, output)
    for word in os.environ.get("COMP_LINE", "").split():
        parser = parser.populate().get(word, parser)
    parser.populate()
    for action in parser._actions:
        if offer := offer_of(action):
            vars(action)["completer"] = lambda parsed_args, offer=offer, **_: offer.names(
                Invocation(kernel, parsed_args, output)
            )
        elif "--profile" in action.option_strings:
            vars(action)["completer"] = lambda **_: [p.name for p in kernel.declared(Profile)]
    argcomplete.autocomplete(root, always_complete_options=False)
