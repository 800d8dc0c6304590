"""Reads corpora, packs them into shards of ids for training, and opens those.

A corpus is text, JSON, CSV, TSV, Parquet or Arrow, given as files, folders or globs.
"""

from typing import TYPE_CHECKING

from .._reader.documents import read_documents
from .._reader.files import find_files
from .._reader.records import BadRecord

if TYPE_CHECKING:
    from ._open import Pack, open
    from ._pack import PackProgress, PackResult, pack
    from ._shards import Shard
else:

    def __getattr__(name: str) -> object:
        """A program that only reads is spared the time that importing the rest takes."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name in ("Pack", "open"):
            from . import _open

            return getattr(_open, name)
        from . import _pack

        return getattr(_pack, name)


__all__ = [
    "BadRecord",
    "Pack",
    "PackProgress",
    "PackResult",
    "Shard",
    "find_files",
    "open",
    "pack",
    "read_documents",
]
