"""Collections: stable names for files and folders of any size, split into parts that fit."""

from typing import TYPE_CHECKING

import inward

if TYPE_CHECKING:
    from inward_ask._passages import Source
    from inward_ask.collections._building import BuildResult, Estimate, build
    from inward_ask.collections._catalog import (
        add,
        find,
        for_sources,
        list_collections,
        remove,
    )
    from inward_ask.collections._definition import Collection, CollectionError
    from inward_ask.collections._index import Contents, Part
    from inward_ask.collections._indexing import contents
    from inward_ask.collections._moving import pack, part_documents, unpack
    from inward_ask.retrieval._searching import pick

__all__ = [
    "BuildResult",
    "Collection",
    "CollectionError",
    "Contents",
    "Estimate",
    "Part",
    "Source",
    "add",
    "build",
    "contents",
    "find",
    "for_sources",
    "list_collections",
    "pack",
    "part_documents",
    "pick",
    "remove",
    "unpack",
]
_MODULES = "definition", "index", "indexing", "catalog", "building", "moving"
__getattr__ = inward.lazy_exports(
    __all__, *(f"{__name__}._{name}" for name in _MODULES), "inward_ask.retrieval._searching"
)
