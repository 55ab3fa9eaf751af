"""Collections: stable names for files and folders of any size, split into parts that fit."""

from inward_ask.collections._building import BuildResult, Estimate, build
from inward_ask.collections._catalog import (
    add,
    find,
    for_sources,
    list_collections,
    remove,
)
from inward_ask.collections._definition import Collection, CollectionError
from inward_ask.collections._index import Contents, Part, Source
from inward_ask.collections._indexing import contents
from inward_ask.collections._retrieval import pick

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
    "pick",
    "remove",
]
