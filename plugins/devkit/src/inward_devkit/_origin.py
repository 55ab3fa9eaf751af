"""Tells uv where inward-core came from. Unlike pip, it asks an index even for what is installed."""

import json
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname


def uv_sources() -> str:
    """A table for `pyproject.toml`, or nothing if that place is gone."""
    if not (source := _core_source()):
        return ""
    pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in source.items())
    return f"\n[tool.uv.sources]\ninward-core = {{ {', '.join(pairs)} }}\n"


def _core_source() -> dict[str, object] | None:
    core = _origin("inward-core")
    for origin in (core, _origin("inward")):  # pip takes the siblings from a temporary clone
        if vcs := origin.get("vcs_info"):
            return {"git": origin["url"], "rev": vcs["commit_id"], "subdirectory": "core"}
    url = urlsplit(core.get("url", ""))
    if url.scheme != "file" or not (path := Path(url2pathname(url.path))).exists():
        return None
    is_editable = core.get("dir_info", {}).get("editable")
    return {"path": str(path), **({"editable": True} if is_editable else {})}


def _origin(name: str) -> dict[str, Any]:
    """What the installer noted, by PEP 610."""
    notes = (found.read_text("direct_url.json") for found in metadata.distributions(name=name))
    return dict(json.loads(next(notes, None) or "{}"))
