"""Reads corpora, and packs them into shards of ids for training.

A corpus is text, JSON, CSV, TSV, Parquet or Arrow, given as files, folders or globs.
"""

from typing import TYPE_CHECKING

from .._reader.documents import read_documents
from .._reader.files import find_files
from .._reader.records import BadRecord

if TYPE_CHECKING:
    from ._pack import PackProgress, PackResult, pack
    from ._shards import Shard
else:

    def __getattr__(name: str) -> object:
        """A program that only reads is spared the time that importing the rest takes."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _pack

        return getattr(_pack, name)


__all__ = [
    "BadRecord",
    "PackProgress",
    "PackResult",
    "Shard",
    "find_files",
    "pack",
    "read_documents",
]
