"""Reads one column of a Parquet file. Its text stays in Arrow's memory."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import errors
from .._optional import require
from ._files import STANDARD_INPUT
from ._records import CHUNK_BYTES, Chunk, Parsed, Reading, Span, missing_field

_TEXT_TYPES = {"string", "large_string", "string_view", "binary", "large_binary", "null"}
#: A row group's stated size is that of its distinct values, so rows can be far larger than it says.
_MOST_ROWS = 4096


@contextlib.contextmanager
def _opened(path: Path, field: str) -> Iterator[Any]:
    if path == STANDARD_INPUT:
        raise errors.OptionError("Parquet cannot be read from standard input: name its file")
    parquet = require("pyarrow.parquet", "Reading Parquet", "arrow")
    import pyarrow

    with path.open("rb") as source:
        try:
            file = parquet.ParquetFile(source, buffer_size=CHUNK_BYTES, pre_buffer=False)
            schema = file.schema_arrow
            if field not in schema.names:
                raise errors.CorpusError(f"{path}: {missing_field(field, schema.names)}")
            kind = schema.field(field).type
            values = kind.value_type if pyarrow.types.is_dictionary(kind) else kind
            if str(values) not in _TEXT_TYPES:
                raise errors.CorpusError(f"{path}: field {field!r} holds {kind}, not strings")
            yield file
        except (pyarrow.ArrowException, OSError) as error:
            raise errors.CorpusError(f"{path} cannot be read as Parquet: {error}") from None


def _row_groups(file: Any) -> Iterator[tuple[Any, int]]:
    """Each row group, with its first row."""
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    firsts = itertools.accumulate((group.num_rows for group in groups), initial=0)
    return zip(groups, firsts, strict=False)


def cuts(path: Path, reading: Reading, size: int) -> list[int]:
    """Where spans of whole row groups, and about `size` bytes, start."""
    starts, held = [0], 0
    with _opened(path, reading.field) as file:
        for group, first in _row_groups(file):
            if held >= size and first > starts[-1]:
                starts.append(first)
                held = 0
            held += group.total_byte_size
    return starts


def chunks(span: Span, reading: Reading) -> Iterator[Chunk]:
    """The span's rows, a few megabytes at a time. It must stop where a row group does."""
    with _opened(span.path, reading.field) as file:
        size, rows = span.path.stat().st_size, file.metadata.num_rows
        stop = rows if span.stop is None else span.stop
        for index, (group, first) in enumerate(_row_groups(file)):
            if first + group.num_rows <= span.start or first >= stop:
                continue
            fitting = CHUNK_BYTES * group.num_rows // max(group.total_byte_size, 1)
            batch_rows = min(max(fitting, 1), _MOST_ROWS)
            for batch in file.iter_batches(batch_rows, [index], [reading.field], use_threads=False):
                start, first = max(first, span.start), first + len(batch)
                if start < first:
                    work = functools.partial(_parse, batch.column(0)[start - first :], reading)
                    yield Chunk(
                        span, start, range(size * start // rows, size * first // rows), work
                    )


def _parse(column: Any, reading: Reading) -> Parsed:
    import pyarrow

    # A writer may put any bytes in a column of strings. The cast back from bytes checks them.
    values = column.cast(pyarrow.large_binary())
    if not values.null_count:
        with contextlib.suppress(pyarrow.ArrowInvalid):
            return Parsed(values.cast(pyarrow.large_string()), len(values), [])
    texts, faults = [], []
    for row, value in enumerate(values.to_pylist()):
        if value is None:
            faults.append((row, f"field {reading.field!r} is null, not a string"))
            continue
        try:
            texts.append(value.decode())
        except UnicodeDecodeError as error:
            faults.append((row, f"byte {value[error.start]:#04x} is not UTF-8"))
    return Parsed(texts, len(values), faults)
