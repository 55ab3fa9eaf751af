"""Reads figures from the files of the Linux kernel. What is missing or odd is `Absent`."""

import os
import re
from functools import cache, partial

from attrs import frozen

import inward


@frozen
class Settings:
    """The `[proc-sensors]` table. `root` is where `proc` and `sys` are mounted."""

    root: str = "/"


def root_of(context: inward.Context) -> str:
    """The configured root as a prefix for absolute paths."""
    return context.kernel.settings("proc-sensors", Settings).root.rstrip("/")


def read_text(path: str) -> str | inward.Absent:
    """The content of one of the kernel's files."""
    try:
        descriptor = os.open(path, os.O_RDONLY)  # a file object costs as much as the read
        try:
            content = b"".join(iter(partial(os.read, descriptor, 8192), b""))
        finally:
            os.close(descriptor)
    except OSError as error:
        return inward.Absent(f"{path}: {error.strerror}")
    return content.decode(errors="surrogateescape")


def read_number(path: str, pattern: str) -> float | inward.Absent:
    """The number where the pattern has `#`, from the line that the pattern starts."""
    if isinstance(text := read_text(path), inward.Absent):
        return text
    if not (match := _compile(pattern).search(text)):
        return inward.Absent(f"{path} lacks the expected figure")
    return float(match[1]) if match[2] else int(match[1])


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile("^" + pattern.replace("#", r"([0-9]{1,20}(\.[0-9]+)?)(?!\S)"), re.MULTILINE)


def meminfo_kb(root: str, key: str) -> float | inward.Absent:
    """One line of `/proc/meminfo`."""
    return read_number(f"{root}/proc/meminfo", rf"{key}:\s+# kB")
