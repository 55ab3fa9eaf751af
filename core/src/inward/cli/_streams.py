"""The process's standard streams."""

import codecs
import os
import sys
from typing import TextIO

from inward._isolation import StrayOutput

_ASCII_GLYPHS = dict(zip("━─●▲✗◐○✓·…▁▂▃▄▅▆▇█", "=-*!x~ov-._.:-=+*#", strict=True))


def reserve_stdout() -> TextIO:
    """Keep the real stdout for results. Whatever else is printed goes to stderr."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:  # stands in for a closed stream
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    codecs.register_error("inward", _spell_in_ascii)
    encoding = sys.stdout.encoding if os.isatty(1) else "utf-8"
    results = os.fdopen(os.dup(1), "w", encoding=encoding, errors="inward")
    os.dup2(2, 1)
    sys.stdout = sys.stderr = StrayOutput(2, errors="inward")
    return results


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    """For a terminal without Unicode: gauges and marks get look-alikes, other text escapes."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    text = error.object[error.start : error.end]
    return ascii("".join(_ASCII_GLYPHS.get(c, c) for c in text))[1:-1], error.end
