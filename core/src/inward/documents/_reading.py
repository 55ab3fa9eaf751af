"""What a reader may ask of inward while it works."""

from collections.abc import Callable
from pathlib import Path

from attrs import frozen

from inward._values import Progress, no_progress
from inward.documents._text import DocumentText, decode


@frozen(kw_only=True)
class Reading:
    """What a reader that `takes_reading` gets. The defaults are for trying a reader by itself.

    `attachment(name, content)` reads a file inside this one with the reader of its format, and
    raises `DocumentError` if that fails. `keep(key, text)` saves a costly step for this file, and
    `recall(key)` gives it back, also after an interruption.
    """

    progress: Progress = no_progress
    attachment: Callable[[str, bytes], DocumentText] = lambda name, data: decode(data, Path(name))
    keep: Callable[[str, str], None] = lambda _key, _text: None
    recall: Callable[[str], str | None] = lambda _key: None
