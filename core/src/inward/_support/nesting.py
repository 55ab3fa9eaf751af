"""A bound on nested values, well below where Python's recursion gives out."""

MAX_DEPTH = 64


def check_nesting(value: object) -> None:
    """Raise `ValueError` if lists and mappings lie too deep inside each other."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [inner for outer in level for inner in _children(outer)]
    if level:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")


def _children(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else []
