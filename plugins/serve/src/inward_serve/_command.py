"""`inward serve`."""

from __future__ import annotations

import json
import shlex
from argparse import ArgumentParser
from contextlib import suppress
from typing import TYPE_CHECKING

from attrs import evolve, fields_dict

import inward
from inward.cli import Invocation, byte_size, draw, seconds, whole_number
from inward_ask import add_recipe_options
from inward_serve._presence import read_token, token_path
from inward_serve._settings import Settings
from inward_serve._starting import stop_resident

if TYPE_CHECKING:
    from inward_serve._server import Server


def configure(parser: ArgumentParser) -> None:
    add, default = parser.add_argument, Settings()
    add(
        "--source",
        action="extend",
        nargs="+",
        default=[],
        metavar="PATH",
        help="files, folders and addresses to offer",
    )
    add_recipe_options(parser)
    add("--session", help=f"offer what is leased to this one (default: {default.session})")
    add("--host", help=f"default: {default.host}")
    add(
        "--port",
        type=whole_number(least=0, most=65_535),
        help=f"0 for a free one (default: {default.port})",
    )
    add("--cite", action="store_true", default=None, help="end each message with its sources")
    add("--print-token", action="store_true", help="print the bearer token, and exit")
    add("--stop", action="store_true", help="end the resident server that `ask` started, and exit")
    add("--no-auth", dest="auth", action="store_false", default=None, help="ask for no token")
    add(
        "--allow-origin",
        dest="allow_origins",
        action="append",
        metavar="ORIGIN",
        help="let pages from there connect, such as https://chat.example; may be repeated",
    )
    add("--max-adapter-bytes", type=byte_size, metavar="SIZE", help="in memory (default: 2GiB)")
    add(
        "--max-models",
        type=whole_number(least=1),
        metavar="N",
        help=f"in memory (default: {default.max_models})",
    )
    add(
        "--max-queue",
        type=whole_number(),
        metavar="N",
        help=f"waiting requests (default: {default.max_queue})",
    )
    add(
        "--idle-seconds",
        type=seconds,
        metavar="S",
        help=f"until a model is unloaded (default: {default.idle_seconds:g})",
    )


def run(call: Invocation) -> None:
    kernel, args = call.kernel, call.args
    if args.print_token:
        call.output.write(f"{read_token(kernel.home)}\n")
        return
    if args.stop:
        stopped = stop_resident(kernel.home)
        line = "The resident server has stopped." if stopped else "No resident server is running."
        call.output.show({"stopped": stopped}, lambda: draw.state("ok", line))
        return
    given = {key: value for key in fields_dict(Settings) if (value := vars(args)[key]) is not None}
    try:
        settings = evolve(kernel.settings("serve", Settings), **given)
    except ValueError as error:
        raise inward.UsageError(f"{error}.", recovery="See `inward serve --help`.") from None
    from inward_serve._server import Server  # only now, since its libraries load slowly

    with Server(
        kernel, settings=settings, model=args.model, profile=args.profile, params=dict(args.param)
    ) as server:
        with call.output.progress() as progress:
            for source in args.source:
                server.add_source(source, progress=progress)
        with suppress(KeyboardInterrupt):  # a signal is how a server is meant to end
            server.serve(on_ready=lambda: _announce(call, server))


def _announce(call: Invocation, server: Server) -> None:
    output, offered = call.output, server._offers.offered()
    if not server._is_local:
        who = "Whoever can listen in sees the token" if server.token else "Anyone can ask"
        output.note(f"This is plain HTTP beyond loopback. {who}.", style="yellow")
    if output.format == "json":  # on one line, for whoever waits for the server to be ready
        token_file = str(token_path(call.kernel.home)) if server.token else None
        models = [offer.name for offer in offered]
        output.write(
            json.dumps({"url": server.url, "token_file": token_file, "models": models}) + "\n"
        )
        return
    session = server.settings.session
    listed = [
        draw.text(name, ("" if title == name else f" {title}", "dim")) for name, title, _ in offered
    ]
    hint = f"none yet; use --source, or `inward internalize attach --session {session} --id ID`"
    facts = {
        "base URL": draw.text((server.url, "bold")),
        "API key": draw.text("see `inward serve --print-token`" if server.token else "any"),
        "models": draw.lines(listed or [draw.text((hint, "dim"))]),
    }
    table = draw.table(((name, draw.ACCENT), value) for name, value in facts.items())
    output.console().print(draw.panel("Serving", table, subtitle="Ctrl-C stops it"))
    if offered:
        output.write(_how_to_connect(server, server._offers.lasting_names()))


def _how_to_connect(server: Server, models: list[str]) -> str:
    """Without a frame, so that it can be copied."""
    token = f"inward serve --print-token --home {shlex.quote(str(server.kernel.home))}"
    key = f'"$({token})"' if server.token else "any"
    entries = "".join(
        f"- {{model_id: {json.dumps(name)}, model_name: {json.dumps(name)}, "
        f'api_base: "{server.url}", api_key_name: inward, supports_schema: true}}\n'
        for name in models
    )
    citing = "Such clients show only the message; --cite ends it with the sources.\n"
    return (
        "\nFor llm, paste this into a shell:\n\n"
        f"llm keys set inward --value {key}\n"
        """cat >> "$(dirname "$(llm logs path)")/extra-openai-models.yaml" <<'END'\n"""
        f"{entries}END\n"
        f"llm chat -m {shlex.quote(models[0])}\n\n"
        "For Open WebUI, add an OpenAI connection under Admin Settings > Connections,\n"
        "with the base URL and the key above. Set the model's Function Calling to Legacy,\n"
        "or its own tools come with every question.\n" + ("" if server.settings.cite else citing)
    )
