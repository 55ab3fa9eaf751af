"""The store's size cap, which each build helps to keep."""

from contextlib import suppress
from typing import Any

from attrs import field, frozen

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.sizes import parse_size
from inward.internalize._cleanup import collect
from inward.internalize._layout import Layout
from inward.internalize._survey import size_of

_LOOKS_PER_FILLING = 1000


def _size_or_none(value: object) -> int | None:
    return None if str(value).lower() == "unlimited" else parse_size(str(value))


@frozen
class _Settings:
    """The `[internalize]` table."""

    max_size: Any = field(default="20GB", converter=_size_or_none)


def max_store_size(kernel: Kernel) -> int | None:
    """The most that the artifacts may take together, in bytes, or `None` for no limit."""
    cap: int | None = kernel.settings("internalize", _Settings).max_size
    return cap


def keep_cap(kernel: Kernel, cap: int | None, new_id: str) -> None:
    """Collect garbage if a new artifact has taken the store over its cap. That one stays."""
    layout = Layout(kernel.home)
    with suppress(InwardError, OSError):  # the artifact is whole, and the next build tries again
        # A look at the whole store costs more than a small build. So small ones look only now and
        # then, with their id as the dice.
        dice = int(new_id[-6:], 16) / 16**6
        is_due = (
            cap is not None and dice * cap <= size_of(layout.artifact(new_id)) * _LOOKS_PER_FILLING
        )
        if cap is not None and is_due and size_of(layout.artifacts) > cap:
            collect(kernel, max_size=cap, dry_run=False, spare=new_id)
