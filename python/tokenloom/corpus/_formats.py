"""The layouts of a shard. Each writer takes documents as they come, and holds few of them.

A writer's bytes depend on the documents alone, never on how they were grouped into calls.
"""

from __future__ import annotations

import contextlib
import struct
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar

from .. import errors
from .._checks.dependencies import require

if TYPE_CHECKING:
    from numpy.typing import NDArray

INT32_MAX = (1 << 31) - 1


class Raw:
    """Bare ids, as nanoGPT reads them."""

    suffixes: ClassVar[tuple[str, ...]] = (".bin",)
    #: Whether the layout says where each document ends.
    keeps_ends: ClassVar[bool] = False
    #: How many rows are written, if they have one length.
    rows: int | None = None

    def __init__(self, files: list[BinaryIO], dtype: str) -> None:
        self.files, self.dtype = files, dtype

    @staticmethod
    def dtype_for(highest_id: int) -> str:
        return "uint16" if highest_id < 1 << 16 else "uint32"

    def add(self, ids: NDArray[Any], lengths: NDArray[Any]) -> None:
        """Append documents: their ids end to end, and how many each has."""
        self.files[0].write(ids.data)

    def finish(self) -> None:
        """Write whatever depends on the whole shard."""

    def abandon(self) -> None:
        """Let go of the files, whether or not the shard was finished."""


class Llmc(Raw):
    """llm.c's: a header of 256 int32, which starts with a magic number, a version and the count."""

    HEADER = struct.Struct("<3i1012x")
    _MAGIC_AND_VERSION: ClassVar = {"uint16": (20240520, 1), "uint32": (20240801, 7)}

    def __init__(self, files: list[BinaryIO], dtype: str) -> None:
        super().__init__(files, dtype)
        self.tokens = 0
        files[0].write(bytes(self.HEADER.size))

    def add(self, ids: NDArray[Any], lengths: NDArray[Any]) -> None:
        super().add(ids, lengths)
        self.tokens += len(ids)
        if self.tokens > INT32_MAX:
            raise errors.LimitError(f"an llmc shard holds at most {INT32_MAX} tokens")

    def finish(self) -> None:
        self.files[0].seek(0)
        self.files[0].write(self.HEADER.pack(*self._MAGIC_AND_VERSION[self.dtype], self.tokens))


class Megatron(Raw):
    """Megatron's indexed data set, with one sequence for each document."""

    suffixes = (".bin", ".idx")
    keeps_ends = True
    HEADER = struct.Struct("<9sQBQQ")
    _TYPE_CODES: ClassVar = {"uint16": 8, "int32": 4}

    def __init__(self, files: list[BinaryIO], dtype: str) -> None:
        super().__init__(files, dtype)
        self.lengths: list[NDArray[Any]] = []

    @staticmethod
    def dtype_for(highest_id: int) -> str:
        if highest_id > INT32_MAX:
            raise errors.LimitError(f"megatron's ids are int32, which cannot hold {highest_id}")
        return "uint16" if highest_id + 1 < 65_500 else "int32"

    def add(self, ids: NDArray[Any], lengths: NDArray[Any]) -> None:
        super().add(ids, lengths)
        if lengths.max() > INT32_MAX:
            raise errors.LimitError(f"a megatron document holds at most {INT32_MAX} tokens")
        self.lengths.append(lengths.astype("<i4"))

    def finish(self) -> None:
        import numpy

        index, count = self.files[1], sum(map(len, self.lengths))
        code, width = self._TYPE_CODES[self.dtype], numpy.dtype(self.dtype).itemsize
        index.write(self.HEADER.pack(b"MMIDIDX\0\0", 1, code, count, count + 1))
        index.writelines(lengths.data for lengths in self.lengths)
        tokens = 0
        for lengths in self.lengths:
            ends = tokens + lengths.cumsum(dtype="int64")
            index.write(((ends - lengths) * width).astype("<i8").data)
            tokens = int(ends[-1])
        for first in range(0, count + 1, 1 << 16):
            index.write(numpy.arange(first, min(first + (1 << 16), count + 1), dtype="<i8").data)


class Parquet(Raw):
    """One row for each document, with a list of ids in the column `input_ids`."""

    suffixes = (".parquet",)
    keeps_ends = True
    #: A row group ends with the document that brings it to this many tokens.
    _GROUP_TOKENS = 1 << 20
    _WRITER_OPTIONS: ClassVar[dict[str, Any]] = {}

    def __init__(self, files: list[BinaryIO], dtype: str) -> None:
        super().__init__(files, dtype)
        self.writer: Any = None
        self.held: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self.tokens, self.group_tokens = 0, self._GROUP_TOKENS

    @staticmethod
    def dtype_for(highest_id: int) -> str:
        require("pyarrow.parquet", "Writing Parquet", "arrow")
        return Raw.dtype_for(highest_id)

    def add(self, ids: NDArray[Any], lengths: NDArray[Any]) -> None:
        while len(lengths):
            ends = lengths.cumsum(dtype="int64")
            count = min(int(ends.searchsorted(self.group_tokens - self.tokens)) + 1, len(ends))
            taken = int(ends[count - 1])
            self._hold(ids[:taken], lengths[:count])
            ids, lengths = ids[taken:], lengths[count:]
            if self.tokens >= self.group_tokens:
                self._write_group()

    def _hold(self, ids: NDArray[Any], lengths: NDArray[Any]) -> None:
        self.held.append((ids, lengths))
        self.tokens += len(ids)

    def _columns(self, ids: NDArray[Any], lengths: NDArray[Any]) -> dict[str, Any]:
        """For each column of a row group: its values end to end, and how many each row has."""
        return {"input_ids": (ids, lengths)}

    def _write_group(self) -> None:
        import numpy
        import pyarrow.parquet

        ids, lengths = map(numpy.concatenate, zip(*self.held, strict=True))
        self.held, self.tokens = [], 0
        columns = self._columns(ids, lengths)
        arrays = [_lists(*column) for column in columns.values()]
        batch = pyarrow.RecordBatch.from_arrays(arrays, [*columns])
        if self.writer is None:
            options = self._WRITER_OPTIONS
            self.writer = pyarrow.parquet.ParquetWriter(self.files[0], batch.schema, **options)
        self.writer.write_batch(batch)

    def finish(self) -> None:
        if self.held:
            self._write_group()
        self.writer.close()

    def abandon(self) -> None:
        # Left open, the writer would try to close itself later, when its file is gone.
        if self.writer is not None:
            with contextlib.suppress(OSError):
                self.writer.close()
            self.writer.is_open = False


def _lists(values: NDArray[Any], lengths: NDArray[Any]) -> Any:
    """`pyarrow.array` would import pandas."""
    import numpy
    import pyarrow

    if len(values) > INT32_MAX:
        raise errors.LimitError(f"a Parquet row holds at most {INT32_MAX} tokens")
    kind, build = pyarrow.from_numpy_dtype(values.dtype), pyarrow.Array.from_buffers
    items = build(kind, len(values), [None, pyarrow.py_buffer(values)])
    bounds = pyarrow.py_buffer(numpy.append(0, lengths.cumsum()).astype("int32"))
    return build(pyarrow.list_(kind), len(lengths), [None, bounds], children=[items])


FORMATS: dict[str, type[Raw]] = {
    "raw": Raw,
    "llmc": Llmc,
    "megatron": Megatron,
    "parquet": Parquet,
}
