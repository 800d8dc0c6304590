"""Reads one column of a Parquet file, or its whole rows. The text stays in Arrow's memory."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from .. import errors
from .._checks.dependencies import require
from . import columns
from .files import STANDARD_INPUT
from .records import CHUNK_BYTES, Chunk, Reading, Span
from .rows_as_json import rows_as_json
from .signatures import HEAD_BYTES

#: A row group states only the average size of its rows, so a batch of them is kept short.
_MOST_ROWS = 1024
#: Rows that are stored as changes to the row before can be of any size.
_MOST_DELTA_ROWS = 64
#: Rows that are left as indices into their dictionary take four bytes each.
_MOST_INDICES = 1 << 20
#: So many rows are tried for one that shows their dictionary.
_MOST_EMPTY_ROWS = 64
#: The most that a batch may take, even if its rows all are the dictionary's longest text.
_MOST_BYTES = 16 << 20


def cuts(path: Path, reading: Reading, size: int) -> list[int]:
    """Where spans of whole row groups, and about `size` bytes, start."""
    starts, held = [0], 0
    with _opened(path, reading) as column:
        for group, first in column.row_groups():
            if held >= size and first > starts[-1]:
                starts.append(first)
                held = 0
            held += group.total_byte_size
    return starts


def chunks(span: Span, reading: Reading) -> Iterator[Chunk]:
    """The span's rows, a few megabytes at a time. It must stop where a row group does."""
    with _opened(span.path, reading) as column:
        yield from columns.chunks(span, column.batches(span), reading.field, CHUNK_BYTES)


@contextlib.contextmanager
def _opened(path: Path, reading: Reading) -> Iterator[_Rows]:
    if path == STANDARD_INPUT:
        raise errors.OptionError("Parquet cannot be read from standard input: name its file")
    require("pyarrow.parquet", "Reading Parquet", "arrow")
    with path.open("rb") as source, columns.reading_as("Parquet", path, source.read(HEAD_BYTES)):
        yield _Rows(source) if reading.whole_records else _Column(source, path, reading.field)


class _Rows:
    """The rows of an open file, each as JSON."""

    def __init__(self, source: BinaryIO) -> None:
        import pyarrow.parquet

        self._open = functools.partial(
            pyarrow.parquet.ParquetFile,
            source,
            buffer_size=CHUNK_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        self._file = self._open()

    def row_groups(self) -> Iterator[tuple[Any, int]]:
        """Each row group, with its first row."""
        groups = [*map(self._file.metadata.row_group, range(self._file.num_row_groups))]
        firsts = itertools.accumulate((group.num_rows for group in groups), initial=0)
        return zip(groups, firsts, strict=False)

    def batches(self, span: Span) -> Iterator[tuple[int, Any, range]]:
        """The row groups that hold the span, as `columns.chunks` takes them."""
        size, rows = span.path.stat().st_size, self._file.metadata.num_rows
        stop = rows if span.stop is None else span.stop
        for index, (group, first) in enumerate(self.row_groups()):
            if max(first, span.start) >= min(first + group.num_rows, stop):
                continue
            for column in self._read_group(index, group):
                start, first = first, first + len(column)
                yield start, column, range(size * start // rows, size * first // rows)

    def _read_group(self, index: int, group: Any) -> Iterator[Any]:
        """A row group, in batches of bounded size. Its stated size counts a repeated text once."""
        leaves = [*map(group.column, range(group.num_columns))]
        has_deltas = any("DELTA_BYTE_ARRAY" in leaf.encodings for leaf in leaves)
        rows = CHUNK_BYTES * group.num_rows // max(group.total_byte_size, 1)
        rows = min(rows, _MOST_DELTA_ROWS if has_deltas else _MOST_ROWS)
        for leaf in filter(_may_repeat, leaves):
            if rows * leaf.total_uncompressed_size > _MOST_BYTES:
                rows = min(rows, _MOST_BYTES // self._longest_in_dictionary(index, leaf))
        return map(rows_as_json, self._file.iter_batches(rows or 1, [index], use_threads=False))

    def _longest_in_dictionary(self, index: int, leaf: Any) -> int:
        """The first row that has a value comes with its group's whole dictionary."""
        name = leaf.path_in_schema
        file = self._open(metadata=self._file.metadata, read_dictionary=[name])
        batches = file.iter_batches(1, [index], [name], use_threads=False)
        for batch in itertools.islice(batches, _MOST_EMPTY_ROWS):
            if len(texts := _innermost(batch.column(0))):
                return int(columns.lengths(texts).max(initial=1))
        return min(int(leaf.total_uncompressed_size), CHUNK_BYTES)


def _innermost(values: Any) -> Any:
    """The texts inside the structs and lists of a column that has only one leaf."""
    for inside in ("storage", "dictionary", "values"):
        if hasattr(values, inside):
            return _innermost(getattr(values, inside))
    return _innermost(values.field(0)) if values.type.num_fields else values


def _may_repeat(leaf: Any) -> bool:
    """Whether it holds texts, as indices into a dictionary."""
    has_dictionary = not {"PLAIN_DICTIONARY", "RLE_DICTIONARY"}.isdisjoint(leaf.encodings)
    return has_dictionary and leaf.physical_type == "BYTE_ARRAY"


class _Column(_Rows):
    """The text column of an open file."""

    def __init__(self, source: BinaryIO, path: Path, field: str) -> None:
        import pyarrow

        super().__init__(source)
        schema = self._file.schema_arrow
        found = schema.field(columns.text_column(schema, field, path))
        self._name, self._stays_encoded = found.name, pyarrow.types.is_dictionary(found.type)
        self._leaf = [leaf.path for leaf in self._file.schema].index(self._name)

    def _read(self, file: Any, index: int, rows: int) -> Iterator[Any]:
        batches = file.iter_batches(rows, [index], [self._name], use_threads=False)
        return (batch.column(self._name) for batch in batches)

    def _read_group(self, index: int, group: Any) -> Iterator[Any]:
        """A row group, in batches of bounded size. Its stated size counts a repeated text once."""
        stored = group.column(self._leaf)
        size, encodings = max(stored.total_uncompressed_size, 1), set(stored.encodings)
        has_deltas = not encodings.isdisjoint(("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"))
        most_rows = _MOST_DELTA_ROWS if "DELTA_BYTE_ARRAY" in encodings else _MOST_ROWS
        rows = min(CHUNK_BYTES * group.num_rows // size, group.num_rows, most_rows)
        if _may_repeat(stored) and rows * size > _MOST_BYTES:
            # A small group may be all dictionary, and measuring that would mean reading it twice.
            if size <= _MOST_BYTES and not has_deltas:
                return self._read(self._as_dictionaries, index, min(group.num_rows, _MOST_INDICES))
            if not self._stays_encoded:
                rows = min(rows, _MOST_BYTES // self._longest_in_dictionary(index, stored))
        return self._read(self._file, index, max(rows, 1))

    @functools.cached_property
    def _as_dictionaries(self) -> Any:
        return self._open(metadata=self._file.metadata, read_dictionary=[self._name])
