"""Reads Arrow IPC: a stream, as `datasets` saves, or a file, also called Feather."""

from __future__ import annotations

import contextlib
import mmap
from collections.abc import Iterator
from typing import Any

from .. import errors
from .._checks.dependencies import require
from . import columns
from .records import CHUNK_BYTES, Chunk, Reading, Span
from .rows_as_json import rows_as_json
from .source import Source, opened

_FILE_MAGIC = b"ARROW1"


def chunks(span: Span, reading: Reading) -> Iterator[Chunk]:
    """The span's rows, a few megabytes at a time."""
    pyarrow = require("pyarrow", "Reading Arrow", "arrow")
    with opened(span.path) as source, columns.reading_as("Arrow", span.path, source.head):
        # One batch may be the whole table. Mapped, it takes no memory until it is looked at.
        mapping = _mapping(source)
        stream = source.stream if mapping is None else pyarrow.BufferReader(mapping)
        batches = _batches(source, stream, reading)
        for chunk in columns.chunks(span, batches, reading.field, CHUNK_BYTES):
            yield chunk
            if mapping is not None and hasattr(mmap, "MADV_DONTNEED"):
                mapping.madvise(mmap.MADV_DONTNEED)


def _mapping(source: Source) -> mmap.mmap | None:
    """It is unmapped when the last array that points into it goes."""
    # Some file systems cannot map a file, and none can map an empty one.
    with contextlib.suppress(OSError, ValueError):
        if source.is_plain_file:
            return mmap.mmap(source.file.fileno(), 0, access=mmap.ACCESS_READ)
    return None


def _batches(source: Source, stream: Any, reading: Reading) -> Iterator[tuple[int, Any, range]]:
    """The file's batches, as `columns.chunks` takes them."""
    import pyarrow

    size = source.path.stat().st_size if source.file.seekable() else 0
    batches: Iterator[tuple[Any, int]]
    if source.head.startswith(_FILE_MAGIC):
        if not source.file.seekable():
            raise errors.OptionError("only an Arrow stream can be read from a pipe: name this file")
        wanted = _wanted(pyarrow.ipc.open_file(stream).schema, reading, source)
        options = pyarrow.ipc.IpcReadOptions(included_fields=wanted)
        file = pyarrow.ipc.open_file(stream, options=options)
        count = file.num_record_batches
        batches = ((file.get_batch(n), size * (n + 1) // count) for n in range(count))
    else:
        reader = pyarrow.ipc.open_stream(stream)
        wanted = _wanted(reader.schema, reading, source)
        tell = stream.tell if source.is_plain_file else source.reached
        batches = ((batch.select(wanted), tell()) for batch in reader)
    first = before = 0
    for batch, reached in batches:
        for texts in _as_json(batch) if reading.whole_records else [_validated(batch.column(0))]:
            yield first, texts, range(before, reached)
            first, before = first + len(texts), reached
    if not source.is_plain_file:
        source.stream.read(1)  # A compressed file's checksum comes after its last byte.
    yield first, pyarrow.nulls(0), range(before, size)


def _wanted(schema: Any, reading: Reading, source: Source) -> list[int]:
    """The numbers of the columns to read."""
    if reading.whole_records:
        return [*range(len(schema))]
    return [columns.text_column(schema, reading.field, source.path)]


def _as_json(batch: Any) -> Iterator[Any]:
    batch.validate(full=True)
    rows = max(CHUNK_BYTES * len(batch) // max(batch.nbytes, 1), 1)
    return (rows_as_json(batch[first : first + rows]) for first in range(0, len(batch), rows))


def _validated(texts: Any) -> Any:
    """PyArrow trusts a file's offsets, and would crash on damaged ones."""
    import pyarrow

    texts.validate()
    if binary := columns.BINARY_TYPES.get(str(texts.type)):
        texts = texts.view(getattr(pyarrow, binary)())  # Bad UTF-8 is only a bad record.
    texts.validate(full=True)
    return texts
