"""Reads the documents of one shard, in each of the layouts of `_formats`."""

from __future__ import annotations

import bisect
import collections
import contextlib
import functools
import itertools
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from .. import errors
from .._checks.dependencies import require
from .._reader.columns import reading_as
from .._reader.documents import file_errors
from .._reader.signatures import HEAD_BYTES
from ._ends import Marks
from ._formats import Llmc, Megatron
from ._shards import Shard

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

#: A mapping holds a file open, so only this many are kept for which the caller has no array.
_MAPPINGS_KEPT = 64


def damaged(path: Path, fault: str) -> errors.CorpusError:
    return errors.CorpusError(f"{path} is damaged: {fault}. Run the job again to write it anew")


class Mappings:
    """Maps files into memory, each once at a time."""

    def __init__(self) -> None:
        self._alive: weakref.WeakValueDictionary[Path, NDArray[Any]] = weakref.WeakValueDictionary()
        self._recent: collections.deque[Any] = collections.deque(maxlen=_MAPPINGS_KEPT)

    def of(self, path: Path, size: int) -> NDArray[Any]:
        """The bytes of a file that must have this size."""
        import numpy

        if (mapping := self._alive.get(path)) is None:
            with file_errors(path):
                if (found := path.stat().st_size) != size:
                    raise damaged(path, f"it has {found:,} bytes, and should have {size:,}")
                mapping = numpy.memmap(path, mode="r") if size else numpy.frombuffer(b"", "uint8")
            self._alive[path] = mapping
            self._recent.append(mapping)
        return mapping


@dataclass
class RawReader:
    """An item is a document, or a row if they have one `length`."""

    shard: Shard
    dtype: numpy.dtype[Any]
    length: int | None
    marks: Marks
    mappings: Mappings
    _HEADER_BYTES: ClassVar = 0

    def ids(self) -> NDArray[Any]:
        """All of them, end to end."""
        count = self.shard.tokens if self.length is None else len(self) * self.length
        size = self._HEADER_BYTES + count * self.dtype.itemsize
        return self.mappings.of(self.shard.files[0], size)[self._HEADER_BYTES :].view(self.dtype)

    def __len__(self) -> int:
        return self.shard.documents if self.shard.rows is None else self.shard.rows

    def columns(self, item: int) -> dict[str, NDArray[Any]]:
        start, stop = self._bounds(item)
        return {"input_ids": self.ids()[start:stop]}

    @property
    def has_boundaries(self) -> bool:
        return bool(self.length or self.shard.ends) or self._found_ends is not None

    def _bounds(self, item: int) -> tuple[int, int]:
        if self.length:
            return item * self.length, (item + 1) * self.length
        if self.shard.ends:
            ends = self.mappings.of(self.shard.ends, 8 * len(self)).view("<u8")
        elif self._found_ends is not None:
            ends = self._found_ends
        else:
            raise errors.CorpusError(
                f"nothing in {self.shard.files[0]} shows where its documents end: it is damaged, "
                "or version 0.1.0 packed it without an EOS token. Pack the corpus again with "
                "overwrite, or take all of the shard's ids with shard_ids"
            )
        return int(ends[item - 1]) if item else 0, int(ends[item])

    @functools.cached_property
    def _found_ends(self) -> NDArray[Any] | None:
        return self.marks.ends(self.ids(), len(self))


class LlmcReader(RawReader):
    _HEADER_BYTES = Llmc.HEADER.size


class MegatronReader(RawReader):
    has_boundaries = True

    def _bounds(self, item: int) -> tuple[int, int]:
        count, start = len(self), Megatron.HEADER.size
        # A length and an offset for each sequence, and then a list of documents.
        index = self.mappings.of(self.shard.files[1], start + 12 * count + 8 * (count + 1))
        length = int.from_bytes(index[start + 4 * item :][:4].data, "little")
        offset = int.from_bytes(index[start + 4 * count + 8 * item :][:8].data, "little")
        return offset // self.dtype.itemsize, offset // self.dtype.itemsize + length


class ParquetReader(RawReader):
    """Parquet cannot be mapped, so a row group is decoded at a time."""

    has_boundaries = True

    def ids(self) -> NDArray[Any]:
        import numpy

        groups = range(len(self._first_rows) - 1)
        return numpy.concatenate([_row_group(self.shard, n)["input_ids"][0] for n in groups])

    def columns(self, item: int) -> dict[str, NDArray[Any]]:
        number = bisect.bisect_right(self._first_rows, item) - 1
        row, group = item - self._first_rows[number], _row_group(self.shard, number)
        return {name: values[ends[row] : ends[row + 1]] for name, (values, ends) in group.items()}

    @functools.cached_property
    def _first_rows(self) -> list[int]:
        with _parquet(self.shard.files[0]) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            firsts = [*itertools.accumulate((group.num_rows for group in groups), initial=0)]
        if firsts[-1] != len(self):
            raise damaged(self.shard.files[0], f"it has {firsts[-1]:,} rows, not {len(self):,}")
        return firsts


@contextlib.contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    parquet = require("pyarrow.parquet", "Reading Parquet", "arrow")
    with (
        file_errors(path),
        path.open("rb") as file,
        reading_as("Parquet", path, file.read(HEAD_BYTES)),
    ):
        yield parquet.ParquetFile(file)


@functools.lru_cache(maxsize=2)
def _row_group(shard: Shard, number: int) -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
    """Each column's values, end to end, and where each row starts among them."""
    with _parquet(shard.files[0]) as file:
        table = file.read_row_group(number, use_threads=False)
    lists = {name: table[name].combine_chunks() for name in table.column_names}
    return {name: (each.values.to_numpy(), each.offsets.to_numpy()) for name, each in lists.items()}


READERS: dict[str, type[RawReader]] = {
    "raw": RawReader,
    "llmc": LlmcReader,
    "megatron": MegatronReader,
    "parquet": ParquetReader,
}
