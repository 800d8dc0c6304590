"""Lays inputs out as the C ABI's `tl_batch`, which points at their text and copies none."""

from __future__ import annotations

import contextlib
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence, Sized
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

from ._arguments import items, utf8, wrong_type
from ._buffers import holding
from ._builtins import describe_strings
from ._native import ffi, lib
from .errors import ArgumentTypeError, OptionError

#: Large batches cross in slabs, which bounds their copies and lets Ctrl-C through in between.
#: Threads idle at each slab's end, so slabs grow for as long as they are done in no time.
SLAB_CHARACTERS = 2 << 20
_SLAB_GROWTH, _SLAB_SECONDS = (1, 2, 4, 8, 16), 0.1
_SLAB_ITEMS = 1 << 16
_SIZE = ffi.sizeof("tl_batch")


def _slab_sizes() -> Iterator[int]:
    level = 0
    while True:
        start = time.monotonic()
        yield SLAB_CHARACTERS * _SLAB_GROWTH[level]
        level += 1 if time.monotonic() - start < _SLAB_SECONDS else -1
        level = max(0, min(level, len(_SLAB_GROWTH) - 1))


def _characters(item: Any) -> int:
    """About the size of a text, a pair or a list of words."""
    if isinstance(item, str):
        return len(item)
    if not isinstance(item, (tuple, list)):
        return 0
    return sum(len(part) if isinstance(part, Sized) else 0 for part in item)


def is_large(*columns: list[Any]) -> bool:
    """Whether some inputs look like more than a slab, judged by a few."""
    samples = ((len(column), column[:: len(column) // 4 + 1]) for column in columns if column)
    sizes = (count * sum(map(_characters, few)) / len(few) for count, few in samples)
    return sum(sizes) > SLAB_CHARACTERS


def slabs(inputs: list[Any]) -> Iterator[tuple[int, list[Any]]]:
    """Consecutive parts of `inputs`, each with the index of its first item."""
    sizes = _slab_sizes()
    for base in range(0, len(inputs), _SLAB_ITEMS):
        block = inputs[base : base + _SLAB_ITEMS]
        measure = len if isinstance(block[0], str) else _characters
        try:
            ends = [*accumulate(map(measure, block), initial=0)]
        except TypeError:  # Packing will say which item is at fault.
            ends = [0] * (len(block) + 1)
        start = 0
        while start < len(block):
            stop = bisect_left(ends, ends[start] + next(sizes), start + 1)
            yield base + start, block[start:stop]
            start = stop


def _pack(strings: list[Any], first: int, **more: Any) -> Any:
    """A batch with `more` fields, or None if one of `strings` is not text."""
    if (described := describe_strings(strings)) is None:
        return None
    places, forms = ffi.from_buffer("tl_str[]", described[0]), ffi.from_buffer(described[1])
    fields = {"size": _SIZE, "count": len(forms), "first_index": first, **more}
    batch = ffi.new("tl_batch *", {"strings": places, "forms": forms, **fields})
    return holding(batch, described, more)


def _changed() -> OptionError:
    return OptionError("the input changed while it was being read")


def pack_texts(texts: list[Any], first: int = 0) -> Any:
    """A batch of single texts. Errors count items from `first`."""
    if batch := _pack(texts, first):
        return batch
    for index, text in enumerate(texts, first):
        utf8(text, f"item {index}")
    raise _changed()


def pack_inputs(inputs: list[Any], pre_split: bool, first: int = 0) -> Any:
    """A batch in which each input is a sequence or a pair, and each sequence a text or words."""
    if not pre_split and (batch := _pack(inputs, first)):
        return batch
    rows = [_sequences(item, pre_split, index) for index, item in enumerate(inputs, first)]
    return pack_rows(rows, pre_split, first)


def _sequences(item: Any, pre_split: bool, index: int) -> Sequence[Any]:
    if isinstance(item, str) and not pre_split:
        return (item,)
    expected = "a list of words, or a pair of them" if pre_split else "a str, or a pair of them"
    parts = item if type(item) is tuple else tuple(items(item, f"item {index}", expected))
    if pre_split and not (len(parts) == 2 and not isinstance(parts[0], str)):
        return (parts,)
    if len(parts) != 2:
        raise ArgumentTypeError(
            f"item {index} must be {expected}, but has {len(parts)} parts; "
            "for a list of words, pass is_pretokenized=True"
        )
    return parts


def pack_rows(rows: Sequence[Sequence[Any]], pre_split: bool, first: int | None = 0) -> Any:
    """A batch from rows of one or two sequences. With no `first`, errors name no item."""
    with contextlib.suppress(ArgumentTypeError):
        strings, shape = _flatten_words(rows) if pre_split else _flatten_texts(rows)
        more = {"shape": ffi.new("uint32_t[]", shape), "pre_split": pre_split}
        if batch := _pack(strings, first or 0, count=len(rows), **more):
            return batch
    for index, row in enumerate(rows):
        _check_row(row, pre_split, "" if first is None else f" of item {first + index}")
    raise _changed()


def _flatten_texts(rows: Sequence[Sequence[Any]]) -> tuple[list[Any], list[int]]:
    strings, shape = [*chain.from_iterable(rows)], [1, 1] * len(rows)
    if len(strings) < len(shape):
        shape[1::2] = [1 if len(row) == 2 else lib.TL_NONE for row in rows]
    return strings, shape


def _flatten_words(rows: Sequence[Sequence[Any]]) -> tuple[list[Any], list[int]]:
    strings: list[Any] = []
    shape: list[int] = []
    for row in rows:
        for sequence in row:
            before = len(strings)
            strings += items(sequence, "words", "a list")
            shape.append(len(strings) - before)
        if len(row) == 1:
            shape.append(lib.TL_NONE)
    return strings, shape


def sequence_text(sequence: object, name: str) -> bytes:
    """As `utf8`. For a list, the error has the words of `tokenizers`, which programs look for."""
    if isinstance(sequence, (list, tuple)):
        raise ArgumentTypeError(
            f"{wrong_type(sequence, name, 'a str')}: a TextInputSequence must be str, and a list "
            "of words needs is_pretokenized=True"
        )
    return utf8(sequence, name)


def _check_row(row: Sequence[Any], pre_split: bool, place: str) -> None:
    names = ("the first sequence", "the second sequence") if len(row) == 2 else ("the sequence",)
    for name, sequence in zip(names, row, strict=True):
        if not pre_split:
            sequence_text(sequence, name + place)
            continue
        if isinstance(sequence, str):
            raise ArgumentTypeError(
                f"{name}{place} must be a list of words, not str: with is_pretokenized=True, an "
                "InputSequence must be Union[List[str], Tuple[str]]"
            )
        for index, word in enumerate(items(sequence, name + place, "a list of words")):
            utf8(word, f"word {index} of {name}{place}")


def pack_joined(data: Any, bounds: Any, count: int, first: int = 0) -> Any:
    """A batch of `count` texts that lie end to end in `data`, a `char[]` of UTF-8."""
    fields = {"size": _SIZE, "count": count, "first_index": first, "bounds": bounds}
    batch = ffi.new("tl_batch *", {"data": data, "data_len": len(data), **fields})
    return holding(batch, data, bounds)


class Joined(NamedTuple):
    """Texts that lie end to end in the library's memory, which `owner` frees."""

    size: int
    data: Any
    bounds: Any
    owner: object

    def pack(self) -> Any:
        data = ffi.from_buffer(ffi.buffer(holding(self.data, self.owner), self.bounds[self.size]))
        return pack_joined(data, self.bounds, self.size)

    def to_pylist(self) -> list[str]:
        bounds = ffi.unpack(self.bounds, self.size + 1)
        data = memoryview(ffi.buffer(self.data, bounds[-1]))
        return [str(data[start:end], "utf-8") for start, end in pairwise(bounds)]


def is_arrow(value: object) -> bool:
    """Whether `value` comes from PyArrow, found without importing it."""
    return type(value).__module__.startswith("pyarrow")


def pack_arrow(array: Any, whole: bool) -> Iterator[Any]:
    """Batches that point into an Arrow array's own text. With `whole`, there is just one."""
    import numpy
    import pyarrow

    if not isinstance(array, (pyarrow.Array, pyarrow.ChunkedArray)):
        raise wrong_type(array, "texts", "one column of strings")
    if array.null_count:
        raise wrong_type(None, f"item {array.is_null().to_pylist().index(True)}", "a str")
    kind = array.type.value_type if pyarrow.types.is_dictionary(array.type) else array.type
    if str(kind) not in ("string", "large_string", "string_view") and len(array):
        raise ArgumentTypeError(f"texts must be an array of strings, not of {kind}")
    # This widens the offsets, and leaves the text of a plain string array where it is.
    array = array.cast(pyarrow.large_string())
    if isinstance(array, pyarrow.ChunkedArray) and whole:
        array = array.combine_chunks()
    first, sizes = 0, _slab_sizes()
    for chunk in filter(len, getattr(array, "chunks", [array])):
        _, offsets, text = chunk.buffers()
        bounds = numpy.frombuffer(offsets, "int64", len(chunk) + 1, 8 * chunk.offset)
        data, start = ffi.from_buffer(text or b""), 0
        while start < len(chunk):
            stop = len(chunk) if whole else bounds.searchsorted(bounds[start] + next(sizes))
            stop = min(int(stop), len(chunk))
            ends = ffi.from_buffer("uint64_t[]", bounds[start:])
            yield pack_joined(data, ends, stop - start, first)
            first, start = first + stop - start, stop
