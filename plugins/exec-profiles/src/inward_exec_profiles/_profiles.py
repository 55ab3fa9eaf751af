"""Reads the profile files, and builds with the programs that they name."""

import errno
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, Literal, NoReturn

from attrs import field, fields_dict, frozen
from attrs.validators import gt, optional

import inward
from inward.internalize import BuildRequest, DocumentError, ProfileError, decode_text
from inward.storage import canonical_json, make_folder, parse_record, read_small_file, sha256_file
from inward_exec_profiles._process import run_program

_CORRECT_IT = "Correct the profile's file, or remove it."


@frozen(kw_only=True)
class Settings:
    """The `[exec-profiles]` table."""

    timeout_seconds: float = field(default=3600.0, validator=gt(0))
    max_output_bytes: int = field(default=16 << 20, validator=gt(0))


@frozen(kw_only=True)
class ProfileFile:
    """`NAME.json`. The last three keys are inward's additions to decapod's format."""

    name: str
    version: str
    executable: str
    adapter_format: str
    determinism_class: Literal["deterministic", "best_effort"]
    default_params: dict[str, Any] = field(factory=dict)
    description: str | None = None
    load: str | None = None
    timeout_seconds: float | None = field(default=None, validator=optional(gt(0)))


def profiles(context: inward.Context) -> Iterator[inward.Profile]:
    """A bad file gives a profile that says what is wrong with it, and disturbs no other."""
    for path in _files(context):
        try:
            yield _read(path)
        except inward.InwardError as error:
            with suppress(ValueError):  # no profile can have that name; the health check says so
                yield _unusable(path.stem, error)


def check(context: inward.Context) -> inward.Health | None:
    """Whether every profile file can be read, and its program found."""
    if not (files := _files(context)):
        return None
    problems = []
    for path in files:
        try:
            _read(path)
        except inward.InwardError as error:
            problems.append(error.message)
    if problems:
        return inward.Health("error", " ".join(problems), recovery=_CORRECT_IT)
    return inward.Health("ok", ", ".join(path.stem for path in files))


def _files(context: inward.Context) -> list[Path]:
    return sorted((context.home / "generated" / "profiles" / "internalizers").glob("[!.]*.json"))


def _read(path: Path) -> inward.Profile:
    try:
        content = decode_text(read_small_file(path, recovery=_CORRECT_IT), path).encode()
        file = parse_record(content, ProfileFile, path=path, recovery=_CORRECT_IT)
        _refuse_misspelt_keys(json.loads(content))
        executable = _find_executable(file.executable, path.parent)
        return inward.Profile(
            path.stem,
            recorded_as=file.name,
            takes_file=True,
            description=file.description or f"runs {executable.name}",
            order=2000,  # after every installed profile, so that a file never displaces one
            version=file.version,
            adapter_format=file.adapter_format,
            determinism=file.determinism_class,
            params=file.default_params,
            build=partial(_build, executable, file.timeout_seconds),
            load=file.load,
            program=lambda: inward.Program(str(executable), sha256_file(executable)),
        )
    except (OSError, TypeError, ValueError) as error:
        raise ProfileError(f"{path} cannot be used: {error}", recovery=_CORRECT_IT) from None


def _refuse_misspelt_keys(keys: Iterable[str]) -> None:
    """Other unknown keys may be those of another reader of this format."""
    known = fields_dict(ProfileFile)
    for key in set(keys) - set(known):
        if meant := get_close_matches(key.lower(), known, n=1, cutoff=0.8):
            raise ValueError(f"it has the unknown key {key!r}; did you mean {meant[0]}?")


def _find_executable(name: str, beside: Path) -> Path:
    """Found once, so that the file that is hashed is the file that runs."""
    if not (found := shutil.which(beside / os.path.expanduser(name)) or shutil.which(name)):
        raise ValueError(f"its program {name} is missing, or not executable")
    return Path(os.path.abspath(found))


def _unusable(name: str, error: inward.InwardError) -> inward.Profile:
    def refuse(*_args: object) -> NoReturn:
        raise error

    return inward.Profile(
        name,
        description=f"unusable: {error.message}",
        order=2000,
        version="unknown",
        adapter_format="unknown",
        determinism="best_effort",
        build=refuse,
        program=refuse,
    )


def _build(executable: Path, seconds: float | None, request: BuildRequest) -> dict[str, Any] | None:
    settings = request.context.kernel.settings("exec-profiles", Settings)
    output, text_path = make_folder(request.scratch / "output"), request.scratch / "document.txt"
    hint = ""
    try:
        text_path.write_bytes(request.text.encode())
    except DocumentError as error:  # the program may well read such a source itself
        hint = f" Its text_path was null: {error.message} {error.recovery}"
    given = {
        "source_path": str(request.source),
        "text_path": None if hint else str(text_path),
        "base_model": request.model.name,
        "output_dir": str(output),
        "params": request.params,
    }
    try:
        ending = run_program(
            [str(executable), "--input", json.dumps(given)],
            scratch=request.scratch,
            seconds=seconds or settings.timeout_seconds,
            max_output_bytes=settings.max_output_bytes,
        )
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOEXEC):
            raise
        raise ProfileError(
            f"The program {executable} cannot be started: {error.strerror}.",
            recovery="A script's first line must be #! and an interpreter that exists, and must "
            "not end in CRLF.",
        ) from None
    adapter = output / "adapter.bin"
    failure = ending.failure
    if not failure and (output.is_symlink() or not os.path.lexists(adapter)):
        failure = "left no adapter.bin in its output_dir"
    if failure:
        said = f" The end of its stderr:\n{ending.stderr_tail}" if ending.stderr_tail else ""
        raise ProfileError(
            f"The program {executable} {failure}.{said}",
            recovery=f"Fix the program. Its limits are in [exec-profiles] in config.toml.{hint}",
        )
    adapter.rename(request.adapter)
    for name in os.listdir(output):
        (output / name).rename(request.extras / name)
    return _report(ending.stdout)


def _report(stdout: bytes) -> dict[str, Any] | None:
    try:
        report = json.loads(stdout)
        canonical_json(report)
    except (ValueError, RecursionError):
        return None
    return report if isinstance(report, dict) else None
