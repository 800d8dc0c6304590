"""Spells the rows of a table in Arrow's memory as JSON, a whole column at a time.

Arrow gives a struct every field that any row has, so a field that is null is left out.
"""

from __future__ import annotations

import json
from typing import Any


def rows_as_json(batch: Any) -> Any:
    """An object for each row of a record batch, as an array of bytes."""
    return _objects(batch.schema.names, batch.columns, batch.num_rows)


def _spelled(values: Any) -> Any:
    """The JSON of each value, or null where that is null or is no text, as an image is not."""
    import pyarrow
    from pyarrow import compute, types

    kind = values.type
    if isinstance(kind, pyarrow.BaseExtensionType):
        is_json = kind.extension_name == "arrow.json"
        return values.storage.cast("large_binary") if is_json else _spelled(values.storage)
    if types.is_dictionary(kind):
        return _spelled(values.dictionary).take(values.indices)
    if str(kind) in ("string", "large_string", "string_view"):
        return _joined(b'"', _escaped(values.cast("large_binary")), b'"')
    if types.is_struct(kind):
        objects = _objects([field.name for field in kind], values.flatten(), len(values))
        return _null_where(values, objects)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return _arrays(values)
    if types.is_integer(kind) or types.is_boolean(kind):
        return compute.cast(values, "large_string").cast("large_binary")
    if "binary" in str(kind) or values.null_count == len(values):
        return pyarrow.nulls(len(values), "large_binary")
    try:
        plain = values.to_pylist(maps_as_pydicts="lossy")
        spelled = [None if value is None else json.dumps(value, default=str) for value in plain]
    except (OverflowError, TypeError):
        # Such as the largest time, which stands for "never". Arrow spells it, or says why not.
        return _spelled(values.cast("large_string"))
    return pyarrow.array(spelled, "large_binary")


def _escaped(texts: Any) -> Any:
    """Only the characters that occur cost a pass over the texts."""
    import numpy
    from pyarrow import compute

    _, bounds, data = texts.buffers()
    start, stop = numpy.frombuffer(bounds, "int64")[[texts.offset, texts.offset + len(texts)]]
    content = numpy.frombuffer(data or b"", "uint8")[start:stop]
    printable = [byte for byte in b'\\"' if (content == byte).any()]
    controls = numpy.flatnonzero(numpy.bincount(content[content < 0x20])).tolist()
    for character in map(chr, printable + controls):
        texts = compute.replace_substring(texts, character, json.dumps(character)[1:-1])
    return texts


def _objects(names: list[str], columns: list[Any], count: int) -> Any:
    import pyarrow
    from pyarrow import compute

    members = [pyarrow.repeat(_scalar(b""), count)]
    for name, column in zip(names, columns, strict=True):
        members.append(_joined(f",{json.dumps(name)}:".encode(), _spelled(column)))
    all_members = compute.binary_join_element_wise(*members, _scalar(b""), null_handling="replace")
    # The brace takes the place of the first comma.
    return _joined(compute.binary_replace_slice(all_members, 0, 1, "{"), b"}")


def _arrays(lists: Any) -> Any:
    import numpy
    import pyarrow
    from pyarrow import compute

    items = compute.coalesce(_spelled(lists.flatten()), _scalar(b"null"))
    counts = compute.list_value_length(lists).to_pylist()
    bounds = numpy.cumsum([0, *(count or 0 for count in counts)], dtype="int64")
    kind, buffers = pyarrow.large_list(items.type), [None, pyarrow.py_buffer(bounds)]
    rebuilt = pyarrow.Array.from_buffers(kind, len(lists), buffers, children=[items])
    return _null_where(lists, _joined(b"[", compute.binary_join(rebuilt, _scalar(b",")), b"]"))


def _null_where(original: Any, spelled: Any) -> Any:
    import pyarrow
    from pyarrow import compute

    if not original.null_count:
        return spelled
    return compute.if_else(original.is_valid(), spelled, pyarrow.nulls(len(spelled), spelled.type))


def _joined(*parts: Any) -> Any:
    """Arrays and constants, joined row by row. A null makes its row null."""
    from pyarrow import compute

    parts = tuple(_scalar(part) if isinstance(part, bytes) else part for part in (*parts, b""))
    return compute.binary_join_element_wise(*parts)


def _scalar(content: bytes) -> Any:
    """`pyarrow.scalar` would import pandas."""
    import numpy
    import pyarrow

    buffers = map(pyarrow.py_buffer, (numpy.array([0, len(content)], "int64"), content))
    return pyarrow.Array.from_buffers(pyarrow.large_binary(), 1, [None, *buffers])[0]
