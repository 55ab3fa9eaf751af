"""The facts that a status is rendered from."""

import getpass
import os
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from attrs import Factory, field, frozen
from attrs.validators import ge, gt, in_, optional

from inward._errors import UsageError
from inward._values import OMIT, Absent

Kind: TypeAlias = Literal["chat", "work"]
Write: TypeAlias = Literal["full", "create"]
Admit: TypeAlias = Literal["standing", "tested", "contract_kept", "double_validated"]
Landing: TypeAlias = Literal["ordinary", "experiment"]
ProviderMode: TypeAlias = Literal["normal", "degraded", "local_only"]


@frozen(kw_only=True)
class Mode:
    """How the run may work, and how its work is admitted."""

    kind: Kind = field(default="work", validator=in_(get_args(Kind)))
    write: Write = field(default="full", validator=in_(get_args(Write)))
    admit: Admit = field(default="standing", validator=in_(get_args(Admit)))
    landing: Landing = field(default="ordinary", validator=in_(get_args(Landing)))


@frozen
class Child:
    """A live run that was started inside this one."""

    addr: str
    resident: bool = field(default=False, kw_only=True)


@frozen
class BackgroundWork:
    """Work that goes on in the background."""

    id: str
    what: str
    kind: Literal["command", "run"] = field(default="run", kw_only=True)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user need not have a name
        return str(os.getuid())


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # it was deleted under us, which the status should say
        return Path(os.environ.get("PWD", "."))


def _check_addr(_situation: object, _attribute: object, addr: str) -> None:
    if {"", ".", ".."} & set(addr.split("/")):
        raise UsageError(
            f"The address {addr!r} has a segment that is empty, '.' or '..'.",
            recovery="Write it as names joined by '/', such as work/helper.",
        )


@frozen(kw_only=True)
class Situation:
    """Where a run stands. The defaults describe this user in the current folder.

    The fields down to `provider_mode` are frozen when a run starts, and stored with it. The
    others come from the ledger or the host at each call.
    """

    who: str = Factory(_login)
    worktree: Path = Factory(_current_folder)
    addr: str = field(
        default=Factory(lambda self: self.worktree.name or "root", takes_self=True),
        validator=_check_addr,
    )
    mode: Mode = Mode()
    ctx_limit: int | None = field(default=None, validator=optional(gt(0)))
    trust: str = "unspecified"
    write_domain: str = Factory(lambda self: self.worktree.name or "root", takes_self=True)
    locks: tuple[str, ...] = ()
    signals_pending: int = field(default=0, validator=ge(0))
    provider_mode: ProviderMode = field(default="normal", validator=in_(get_args(ProviderMode)))

    neighbours: int | Absent = field(default=0, metadata=OMIT)
    prompt_tokens: int | Absent = field(default=0, metadata=OMIT)
    children: tuple[Child, ...] | Absent = field(default=(), metadata=OMIT)
    backlog: tuple[BackgroundWork, ...] = field(default=(), metadata=OMIT)
    now: datetime | None = field(default=None, metadata=OMIT)
