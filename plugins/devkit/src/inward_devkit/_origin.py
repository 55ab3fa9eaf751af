"""Tells uv where inward came from. Unlike pip, it asks an index even for what is installed."""

import json
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname


def uv_sources(members: Iterable[str]) -> str:
    """A table for `pyproject.toml`, without the members whose place is unknown or gone."""
    lines = []
    for member in members:
        if source := _source(member):
            pairs = (f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in source.items())
            lines.append(f"inward-{member} = {{ {', '.join(pairs)} }}\n")
    return f"\n[tool.uv.sources]\n{''.join(lines)}" if lines else ""


def _source(member: str) -> dict[str, object] | None:
    own, root = _origin(f"inward-{member}"), _origin("inward")
    folder = member if member == "core" else f"plugins/{member}"
    for origin in (own, root):  # pip takes the siblings from a temporary clone
        if vcs := origin.get("vcs_info"):
            return {"git": origin["url"], "rev": vcs["commit_id"], "subdirectory": folder}
    url = urlsplit(own.get("url") or f"{root.get('url')}/{folder}")
    if url.scheme != "file" or not (path := Path(url2pathname(url.path))).exists():
        return None
    # To uv, the members of a clone are editable, and it refuses a second opinion.
    return {"path": str(path), **({"editable": True} if path.is_dir() else {})}


def _origin(name: str) -> dict[str, Any]:
    """What the installer noted, by PEP 610."""
    notes = (found.read_text("direct_url.json") for found in metadata.distributions(name=name))
    return dict(json.loads(next(notes, None) or "{}"))
