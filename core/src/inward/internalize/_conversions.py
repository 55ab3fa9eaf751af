"""Copies of a model's weights in another form: each made once, verified at use, and seen by gc."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from attrs import frozen

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._values import Model
from inward.internalize._hashing import blake3_adapter
from inward.internalize._layout import Layout, delete, mark_used, names_in
from inward.internalize._survey import size_of
from inward.storage import (
    DamagedRecordError,
    NewerFormatError,
    canonical_json,
    explaining_os_errors,
    is_locked,
    locked,
    make_folder,
    read_record,
    refuse_link,
    write_record,
)

_State = Literal["present", "half-built", "superseded", "kept"]
_RECORD, _WEIGHTS, _DRAFT = "conversion.json", "weights.bin", "draft.bin"


@frozen(kw_only=True)
class _Record:
    """Written last, so its presence says that the weights are whole."""

    schema_version: int = 1
    model: str
    model_id: str | None
    recipe: dict[str, Any]
    blake3: str
    modified_ns: dict[str, int]


class Conversion:
    """The file that `convert` writes for a model's content and a `recipe` of JSON values.

    Entering it makes the file if there is none, begins to hash it, and keeps gc away until the
    block ends. An engine may load `path` meanwhile, but nothing is relied on before `verify`.
    """

    def __init__(
        self,
        kernel: Kernel,
        model: Model,
        recipe: Mapping[str, Any],
        convert: Callable[[Path], object],
    ) -> None:
        self._kernel, self._model, self._convert = kernel, model, convert
        self._recipe = dict(recipe)
        digest = hashlib.sha256(canonical_json([model.id, self._recipe])).hexdigest()
        self._folder = refuse_link(Layout(kernel.home).conversions / f"cnv_{digest[:24]}")
        self.path = refuse_link(self._folder / _WEIGHTS)

    @property
    def exists(self) -> bool:
        """Whether entering would be quick."""
        return self._record() is not None

    @explaining_os_errors("convert the model")
    def __enter__(self) -> Self:
        with ExitStack() as stack, locked(_lock_of(self._folder)):
            if not self.exists:
                self._make()
            stack.enter_context(locked(self._folder / f"{os.urandom(8).hex()}.holder"))
            mark_used(self._folder, self._kernel.now())
            self._hold = stack.pop_all()
        hasher = ThreadPoolExecutor(1)
        self._hashing = hasher.submit(self._is_intact)
        hasher.shutdown(wait=False)
        return self

    def __exit__(self, *_exception: object) -> None:
        self._hold.close()
        mark_used(self._folder, self._kernel.now())

    @explaining_os_errors("verify the converted model")
    def verify(self) -> bool:
        """Wait for the hash. If the file was damaged, convert again and give `False`."""
        if self._hashing.result():
            return True
        with locked(_lock_of(self._folder)):
            if not self._is_intact():  # unless another process has mended it meanwhile
                self._make()
        return False

    def _is_intact(self) -> bool:
        record = self._record()
        return record is not None and blake3_adapter(self.path) == record.blake3

    def _record(self) -> _Record | None:
        record = _read(self._folder)
        is_ours = record and (record.model_id, record.recipe) == (self._model.id, self._recipe)
        return record if is_ours and self.path.is_file() else None

    def _make(self) -> None:
        model, draft = self._model, make_folder(self._folder) / _DRAFT
        try:
            delete(draft)
            with model.unchanged():
                self._convert(draft)
            draft.chmod(0o600)
            record = _Record(
                model=model.name,
                model_id=model.id,
                recipe=self._recipe,
                blake3=blake3_adapter(draft),
                modified_ns={str(file): file.stat().st_mtime_ns for file in model.files},
            )
            draft.replace(self.path)
        finally:
            delete(draft)
        write_record(self._folder / _RECORD, record)


class FoundConversion(NamedTuple):
    """A conversion as gc sees it. It is `superseded` if its model was changed or is gone.

    One that is in use, or in a newer format, is `kept`.
    """

    id: str
    model: str | None
    size_bytes: int
    last_used_at: datetime
    state: _State


def is_conversion(name: str) -> bool:
    """Whether the name has the form of a conversion's id."""
    return bool(re.fullmatch("cnv_[a-f0-9]{24}", name))


def find_conversions(layout: Layout) -> Iterator[FoundConversion]:
    """Every conversion in the home. None of their weights is read."""
    for name in filter(is_conversion, names_in(layout.conversions)):
        with suppress(OSError, InwardError):
            folder, record = refuse_link(layout.conversions / name), None
            try:
                record = _read(folder)
                state = _state_of(folder, record)
            except NewerFormatError:
                state = "kept"
            last_used = datetime.fromtimestamp(folder.stat().st_mtime, UTC)
            model = record.model if record else None
            yield FoundConversion(name, model, size_of(folder), last_used, state)


def discard_conversion(layout: Layout, conversion_id: str) -> bool:
    """Delete it, and say so, unless someone has begun to use it."""
    folder = layout.conversions / conversion_id
    with locked(_lock_of(folder), wait=False) as is_ours:
        if not is_ours or _is_held(folder):
            return False
        delete(folder)
    return True


def _state_of(folder: Path, record: _Record | None) -> _State:
    if is_locked(_lock_of(folder)) or _is_held(folder):
        return "kept"
    if not record:
        return "half-built"
    with suppress(OSError):
        if all(os.stat(path).st_mtime_ns == then for path, then in record.modified_ns.items()):
            return "present"
    return "superseded"


def _is_held(folder: Path) -> bool:
    return any(map(is_locked, folder.glob("*.holder")))


def _lock_of(folder: Path) -> Path:
    """Held while the conversion is made, taken hold of or deleted."""
    return folder.with_suffix(".lock")


def _read(folder: Path) -> _Record | None:
    with suppress(FileNotFoundError, DamagedRecordError):
        return read_record(folder / _RECORD, _Record, recovery="")
    return None
