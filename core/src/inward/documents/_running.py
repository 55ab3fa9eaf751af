"""Calls a reader, here or in a child process, and words its failures."""

from collections.abc import Mapping
from pathlib import Path
from typing import cast

from inward._declarations import Deferred, DocumentReader
from inward._errors import InwardError, describe
from inward.documents._text import DocumentError, DocumentText

CRASHED = "E_READER_CRASHED"


def run_reader(reader: DocumentReader, path: Path, options: Mapping[str, object]) -> DocumentText:
    found = (_in_child if reader.isolated else _here)(reader, path, options)
    if not isinstance(found, str | DocumentText):
        raise _failed(reader, path, f"TypeError: it gave a {type(found).__name__}, not text")
    return DocumentText(found) if isinstance(found, str) else found


def crashed(message: str) -> DocumentError:
    return DocumentError(
        message,
        recovery="It is not tried again until it is saved anew or touched.",
        code=CRASHED,
    )


def _here(reader: DocumentReader, path: Path, options: Mapping[str, object]) -> object:
    try:
        return reader.read(path, **options)
    except InwardError:
        raise
    except (Exception, SystemExit) as error:
        raise _failed(reader, path, describe(error)) from error


def _in_child(reader: DocumentReader, path: Path, options: Mapping[str, object]) -> object:
    from inward.documents._isolation import CrashError, read_in_child
    from inward.documents._worker import ReaderError

    try:
        return read_in_child(cast("Deferred", reader.read).reference, path, options)
    except ReaderError as error:
        raise _failed(reader, path, str(error)) from error
    except CrashError as error:
        raise crashed(f"On {path}, the {reader.name} reader {error}.") from error


def _failed(reader: DocumentReader, path: Path, cause: str) -> DocumentError:
    return DocumentError(
        f"The {reader.name} reader cannot read {path}: {cause}",
        recovery="Check that the file opens in its own program, and save it again.",
    )
