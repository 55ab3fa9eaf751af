"""`inward read`."""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from inward.cli import Invocation, add_encoding_option
from inward.documents import Document
from inward_ask._copies import STANDARD_INPUT, read_standard_input, with_lasting_paths


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file, an address, or - for standard input")
    add_encoding_option(parser)


def run(call: Invocation) -> None:
    name, output = call.args.file, call.output
    with TemporaryDirectory(prefix="inward-") as folder, output.progress() as progress:
        if name == STANDARD_INPUT:
            (path := Path(folder, "stdin")).write_bytes(read_standard_input())
        else:
            path = Path(*with_lasting_paths(call.kernel, name, progress))
        document = Document(
            call.kernel, path, encoding=call.args.encoding, cache=False, progress=progress
        )
        text, warnings = document.text, document.warnings
    if output.format == "json":
        reader = document.reader.name if document.reader else None
        facts = {"title": document.title, "sections": document.sections}
        output.show({"path": name, "reader": reader, "text": text, "warnings": warnings, **facts})
    else:
        output.write(text.replace("\f", "\n").removesuffix("\n") + "\n")
    for warning in warnings:
        output.note(f"{document.path.name}: {warning}", style="yellow")
