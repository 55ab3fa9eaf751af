"""Reads figures from the files of the Linux kernel. What is missing or odd is `Absent`."""

import re
from pathlib import Path

from attrs import frozen

import inward


@frozen
class Settings:
    """The `[proc-sensors]` table. `root` is where `proc` and `sys` are mounted."""

    root: Path = Path("/")


def root_of(context: inward.Context) -> str:
    """The configured root as a prefix for absolute paths."""
    return str(context.kernel.settings("proc-sensors", Settings).root).rstrip("/")


def read_text(path: str) -> str | inward.Absent:
    """The content of one of the kernel's files."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="surrogateescape")
    except OSError as error:
        return inward.Absent(f"{path}: {error.strerror}")


def read_number(path: str, pattern: str) -> float | inward.Absent:
    """The number where the pattern has `#`, from the line that the pattern starts."""
    if isinstance(text := read_text(path), inward.Absent):
        return text
    expression = "^" + pattern.replace("#", r"([0-9]{1,20}(\.[0-9]+)?)(?!\S)")
    if not (match := re.search(expression, text, re.MULTILINE)):
        return inward.Absent(f"{path} lacks the expected figure")
    return float(match[1]) if match[2] else int(match[1])


def meminfo_kb(root: str, key: str) -> float | inward.Absent:
    """One line of `/proc/meminfo`."""
    return read_number(f"{root}/proc/meminfo", rf"{key}:\s+# kB")
