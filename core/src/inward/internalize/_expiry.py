"""When something that lasts a number of seconds ends."""

from datetime import datetime, timedelta

from inward._errors import UsageError


def expiry(start: datetime, seconds: int) -> datetime:
    """The time that many seconds later, which must be one that can be written down."""
    if seconds < 0:
        raise UsageError(f"{seconds} seconds is negative.", recovery="Give 0 or more.")
    try:
        return start + timedelta(seconds=seconds)
    except OverflowError:
        raise UsageError(
            f"{seconds} seconds from now is past the year 9999.", recovery="Give a shorter time."
        ) from None
