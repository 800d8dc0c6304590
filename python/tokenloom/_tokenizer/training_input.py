"""A corpus as Python gives it, in the forms that the engine takes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import errors
from .._checks import arguments
from .._components import values

#: A batch ends at this many bytes. Each costs a call; a larger one would delay progress.
BATCH_BYTES = 1 << 19
#: Stands between the texts of a batch. UTF-8 never uses it.
SEPARATOR = b"\xff"
ARROW_ROWS = 1024


def paths(files: Any) -> list[bytes]:
    """One path, or several."""
    if isinstance(files, (str, bytes, os.PathLike)):
        return [arguments.path(files, "files")]
    if not isinstance(files, Iterable) or hasattr(files, "read"):
        raise arguments.wrong_type(files, "files", "a path or a list of paths")
    return [arguments.path(file, f"files[{index}]") for index, file in enumerate(files)]


def file_weights(sources: Mapping[Any, float], input_format: str | None) -> dict[Path, float]:
    """Each file that `sources` lead to, once. Of two that lead to it, the narrower counts."""
    from .._reader.files import find_files

    found = []
    for source, given in sources.items():
        name = os.fsdecode(arguments.path(source, "a key of files"))
        if (weight := values.number(given, f"the weight of {name}")) < 0:
            raise errors.OptionError(f"the weight of {name} must be 0 or more, not {given}")
        files = find_files(name, input_format)
        # Of two that lead to the same files, a file is narrower, and then the deeper folder.
        narrowness = -len(files), os.path.isfile(name), len(Path(name).resolve().parts)
        found.append((narrowness, files, weight))
    found.sort(key=lambda source: source[0])
    distinct = {file.resolve(): (file, weight) for _, files, weight in found for file in files}
    return dict(distinct.values())


def by_weight(sources: Mapping[Any, float], input_format: str | None) -> dict[float, list[Path]]:
    """The files of each weight above 0."""
    groups: dict[float, list[Path]] = {}
    for file, weight in file_weights(sources, input_format).items():
        if weight:
            groups.setdefault(weight, []).append(file)
    return groups


def batches(iterator: Any) -> Iterator[tuple[bytes, int]]:
    """The texts of `iterator`, joined into batches, each with the number of texts so far."""
    if isinstance(iterator, (str, bytes, os.PathLike)):
        raise errors.ArgumentTypeError(
            f"iterator must yield texts, and is itself a {type(iterator).__name__}: put a text "
            "in a list, or give a file's path to `train`"
        )
    batch: list[bytes] = []
    size = count = 0
    for count, text in enumerate(_texts(iterator), start=1):
        batch.append(text)
        size += len(text) + 1
        if size >= BATCH_BYTES:
            yield SEPARATOR.join(batch), count
            batch, size = [], 0
    if batch:
        yield SEPARATOR.join(batch), count


def _texts(iterator: Any) -> Iterator[bytes]:
    for index, item in enumerate(_items(iterator, "iterator", "an iterable of texts")):
        if isinstance(item, str):
            yield _encode(item) or arguments.utf8(item, f"item {index}")
            continue
        for inner, text in enumerate(_items(item, f"item {index}", "a str or a batch of str")):
            yield _encode(text) or arguments.utf8(text, f"text {inner} of item {index}")


def _encode(text: Any) -> bytes | None:
    """Naming a text costs more than encoding it, so that waits until this gives nothing."""
    try:
        return str.encode(text)
    except (TypeError, UnicodeEncodeError):
        return None


def _items(collection: Any, name: str, expected: str) -> Iterator[Any]:
    if isinstance(collection, Mapping) or hasattr(collection, "columns"):
        # Iterating over it would give the names of its fields.
        raise arguments.wrong_type(collection, name, f'{expected}, such as the column ["text"]')
    if hasattr(collection, "to_pylist"):  # An Arrow array, whose items are not yet str.
        starts = range(0, len(collection), ARROW_ROWS)
        return (row for at in starts for row in collection.slice(at, ARROW_ROWS).to_pylist())
    if hasattr(collection, "as_py"):
        value = collection.as_py()
        return iter(value if isinstance(value, list) else [value])
    is_iterable = isinstance(collection, Iterable) or hasattr(collection, "__getitem__")
    if not is_iterable or isinstance(collection, (bytes, bytearray)):
        raise arguments.wrong_type(collection, name, expected)
    items: Iterator[Any] = iter(collection)
    return items
