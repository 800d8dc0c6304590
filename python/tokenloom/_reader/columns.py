"""Makes chunks of a column in Arrow's memory, for Parquet and Arrow files alike.

A chunk is sized by its decoded text. In a dictionary, a few bytes can stand for any amount of that.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import errors
from . import signatures
from .records import Chunk, Parsed, Span, field_index

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: Each type that can hold text, and the one that has the same layout and holds any bytes.
BINARY_TYPES = {
    "string": "binary",
    "large_string": "large_binary",
    "string_view": "binary_view",
    "binary": "binary",
    "large_binary": "large_binary",
    "binary_view": "binary_view",
    "null": "null",
}
#: What a row takes beside its text.
_ROW_BYTES = 8
_ROWS_MEASURED_AT_ONCE = 1 << 16


@contextlib.contextmanager
def reading_as(format: str, path: Path, head: bytes) -> Iterator[None]:
    """Makes PyArrow's errors ours."""
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        other = signatures.other_format(head)
        cause = f"it is {other}" if other and not other.startswith(format) else error
        raise errors.CorpusError(f"{path} cannot be read as {format}: {cause}") from None


def text_column(schema: Any, field: str, path: Path) -> int:
    """Which of a schema's columns is `field`."""
    import pyarrow

    try:
        index = field_index(field, schema.names)
    except errors.CorpusError as fault:
        raise errors.CorpusError(f"{path}: {fault}") from None
    kind = schema.field(index).type
    if str(kind.value_type if pyarrow.types.is_dictionary(kind) else kind) not in BINARY_TYPES:
        raise errors.CorpusError(f"{path}: field {field!r} holds {kind}, not strings")
    return index


def chunks(
    span: Span, batches: Iterable[tuple[int, Any, range]], field: str, size: int
) -> Iterator[Chunk]:
    """Chunks of about `size` bytes, from batches: each one's first row, column and extent."""
    held: list[Any] = []
    offset, room = span.start, size
    before, reached = None, 0

    def chunk() -> Chunk:
        work = functools.partial(_parse, held, field)
        return Chunk(span, offset, range(before or 0, reached), work)

    for first, column, extent in batches:
        before = extent.start if before is None else before
        for start, ends in _measured(column, max(span.start - first, 0)):
            done = 0
            while done < len(ends):
                if room <= 0:
                    yield chunk()
                    held, offset, room, before = [], first + start + done, size, reached
                passed = int(ends[done - 1]) if done else 0
                stop = min(int(ends.searchsorted(passed + room)) + 1, len(ends))
                held.append(_decoded(column[start + done : start + stop]))
                room, done = room - (int(ends[stop - 1]) - passed), stop
                reached = extent.start + len(extent) * (start + stop) // len(column)
        reached = extent.stop
    if held:
        yield chunk()


def _measured(column: Any, first: int) -> Iterator[tuple[int, NDArray[Any]]]:
    """Runs of rows from `first` on: where each starts, and its decoded size row by row, summed."""
    import numpy

    values = lengths(column.dictionary) if hasattr(column, "dictionary") else None
    for start in range(first, len(column), _ROWS_MEASURED_AT_ONCE):
        rows = column[start : start + _ROWS_MEASURED_AT_ONCE]
        if values is None:
            sizes = lengths(rows)
        else:
            sizes = values[_integers(rows.indices)] if len(values) else numpy.zeros(len(rows), int)
        yield start, (sizes + _ROW_BYTES).cumsum(dtype="int64")


def lengths(texts: Any) -> NDArray[Any]:
    """The bytes in each value of an array."""
    import numpy
    import pyarrow.compute

    if texts.null_count == len(texts):
        return numpy.zeros(len(texts), int)
    if str(texts.type).endswith("_view"):
        # A view is four int32, of which the first is the length. A null's may hold anything.
        views = numpy.frombuffer(texts.buffers()[1], "int32", 4 * len(texts), 16 * texts.offset)
        return views[::4].clip(0)
    return _integers(pyarrow.compute.binary_length(texts))


def _integers(array: Any) -> NDArray[Any]:
    """With zero for null. `to_numpy` would import pandas."""
    import numpy

    if array.null_count:
        return numpy.array([value or 0 for value in array.to_pylist()])
    kind = numpy.dtype(str(array.type))
    return numpy.frombuffer(array.buffers()[1], kind, len(array), kind.itemsize * array.offset)


def _decoded(rows: Any) -> Any:
    if not hasattr(rows, "dictionary"):
        return rows
    values = rows.dictionary
    if str(values.type).endswith("_view"):  # PyArrow cannot pick from views.
        values = values.cast("large_binary")
    return values.take(rows.indices)


def _parse(parts: list[Any], field: str) -> Parsed:
    import pyarrow

    # A writer may put any bytes in a column of strings. The cast back from bytes checks them.
    values = pyarrow.concat_arrays(parts).cast(pyarrow.large_binary())
    if not values.null_count:
        with contextlib.suppress(pyarrow.ArrowInvalid):
            return Parsed(values.cast(pyarrow.large_string()), len(values), [])
    texts, faults = [], []
    for row, value in enumerate(values.to_pylist()):
        if value is None:
            faults.append((row, f"field {field!r} is null, not a string"))
            continue
        try:
            texts.append(value.decode())
        except UnicodeDecodeError as error:
            faults.append((row, f"byte {value[error.start]:#04x} is not UTF-8"))
    return Parsed(texts, len(values), faults)
