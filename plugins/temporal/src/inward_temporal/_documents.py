"""Carries a folder's text to the workers, who share no disk.

The text is packed and cut into pieces below the limit of a payload. Each piece is the input of a
workflow that nobody runs, so that it adds nothing to the session's own history.
"""

import io
import os
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy

import inward
from inward.storage import explaining_os_errors, make_folder
from inward_temporal._carrying import carried_files
from inward_temporal._cluster import unless_missing

MAX_PACKED_BYTES = 64 << 20
_PIECE_BYTES = 500_000  # the server logs a warning from 512 KiB on, and refuses 2 MiB
_HOLDER = "inward-documents"


def pack(kernel: inward.Kernel, folder: str) -> bytes:
    """The text of a folder's collection, as a zip file."""
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for path, content in carried_files(kernel, folder):
            name = os.fsencode(os.path.relpath(path, folder)).decode(errors="replace")
            archive.writestr(name, content)
            if packed.tell() > MAX_PACKED_BYTES:
                raise inward.InwardError(
                    f"The text of {folder} packs to more than {MAX_PACKED_BYTES:,} bytes.",
                    recovery="Name a smaller folder, or use the embedded engine.",
                    code="E_TOO_LARGE",
                )
    return packed.getvalue()


@explaining_os_errors("keep the session's documents")
def unpack(packed: bytes, folder: Path) -> None:
    """The folder appears whole or not at all."""
    with (
        TemporaryDirectory(dir=make_folder(folder.parent)) as draft,
        ZipFile(io.BytesIO(packed)) as archive,
    ):
        archive.extractall(files := make_folder(Path(draft, "files")))
        files.rename(folder)


async def upload(client: Client, session_id: str, packed: bytes) -> int:
    """Gives the number of pieces."""
    starts = range(0, len(packed), _PIECE_BYTES)
    for number, start in enumerate(starts):
        await client.start_workflow(
            _HOLDER,
            packed[start : start + _PIECE_BYTES],
            id=_piece_id(session_id, number),
            task_queue=_HOLDER,
            id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
        )
    return len(starts)


async def download(client: Client, session_id: str, pieces: int) -> bytes:
    found = []
    for number in range(pieces):
        started = await anext(
            client.get_workflow_handle(_piece_id(session_id, number)).fetch_history_events()
        )
        found += await client.data_converter.decode(
            started.workflow_execution_started_event_attributes.input.payloads
        )
    return b"".join(found)


async def release(client: Client, session_id: str) -> None:
    """The cluster then deletes the pieces, after its retention period."""
    for number in count():
        piece = client.get_workflow_handle(_piece_id(session_id, number))
        if not await unless_missing(piece.describe()):
            return
        await unless_missing(piece.terminate())


def _piece_id(session_id: str, number: int) -> str:
    return f"{session_id}.documents.{number}"
