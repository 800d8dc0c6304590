"""Reads corpora, and packs them into shards of ids for training.

A corpus is text, JSON Lines or Parquet, given as files, folders or globs.
"""

from ._files import find_files
from ._pack import PackProgress, PackResult, pack
from ._reading import read_documents
from ._records import BadRecord
from ._shards import Shard

__all__ = [
    "BadRecord",
    "PackProgress",
    "PackResult",
    "Shard",
    "find_files",
    "pack",
    "read_documents",
]
