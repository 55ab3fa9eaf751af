"""Sizes as people write them."""

import re


def parse_size(text: str) -> int:
    """`500`, `1.5GB` or `2 GiB`, in any letter case. K, M, G and T count in thousands."""
    pattern = r"(\d{1,20}(?:\.\d+)?) *(?:([kmgt])(i)?)?b?"
    if not (match := re.fullmatch(pattern, text.strip().lower())):
        raise ValueError(f"{text!r} is not a size such as 500MB or 2GiB")
    number, prefix, is_binary = match.groups()
    return int(float(number) * (1024 if is_binary else 1000) ** " kmgt".index(prefix or " "))
