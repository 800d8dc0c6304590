"""Lays inputs out as the C ABI's `tl_batch`: all their UTF-8 end to end, and where each ends."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from ._arguments import items, utf8, wrong_type
from ._buffers import holding
from ._native import ffi, lib
from .errors import ArgumentTypeError

#: Large batches cross in slabs, which bounds their copies and lets Ctrl-C through in between.
SLAB_CHARACTERS = 4 << 20
SLAB_ITEMS = 1 << 16


def slabs(inputs: list[Any]) -> Iterator[tuple[int, list[Any]]]:
    """Consecutive parts of `inputs`, each with the index of its first item."""
    for base in range(0, len(inputs), SLAB_ITEMS):
        block = inputs[base : base + SLAB_ITEMS]
        try:
            ends = [*accumulate(map(len, block), initial=0)]
        except TypeError:  # Packing will say which item is at fault.
            ends = [0] * (len(block) + 1)
        start = 0
        while start < len(block):
            stop = bisect_left(ends, ends[start] + SLAB_CHARACTERS, start + 1)
            yield base + start, block[start:stop]
            start = stop


def _struct(
    first: int, count: int, data: Any, bounds: Any, shape: Any = ffi.NULL, words: bool = False
) -> Any:
    fields = (ffi.sizeof("tl_batch"), count, ffi.NULL, data, len(data), bounds, shape, words, first)
    return holding(ffi.new("tl_batch *", fields), data, bounds, shape)


def _join(strings: list[Any]) -> tuple[Any, Any]:
    pieces = [*map(str.encode, strings)]
    bounds = ffi.new("uint64_t[]", [*accumulate(map(len, pieces), initial=0)])
    return ffi.from_buffer(b"".join(pieces)), bounds


def pack_texts(texts: list[Any], first: int = 0) -> Any:
    """A batch of single texts. Errors count items from `first`."""
    try:
        return _struct(first, len(texts), *_join(texts))
    except (TypeError, UnicodeEncodeError):
        for index, text in enumerate(texts, first):
            utf8(text, f"item {index}")
        raise


def pack_inputs(inputs: list[Any], pre_split: bool, first: int = 0) -> Any:
    """A batch in which each input is a sequence or a pair, and each sequence a text or words."""
    if not pre_split:
        try:
            return _struct(first, len(inputs), *_join(inputs))
        except (TypeError, UnicodeEncodeError):
            pass  # There are pairs, or a fault that the slower way will name.
    rows = [_sequences(item, pre_split, index) for index, item in enumerate(inputs, first)]
    return pack_rows(rows, pre_split, first)


def _sequences(item: Any, pre_split: bool, index: int) -> Sequence[Any]:
    if isinstance(item, str) and not pre_split:
        return (item,)
    expected = "a list of words, or a pair of them" if pre_split else "a str, or a pair of them"
    parts = item if type(item) is tuple else items(item, f"item {index}", expected)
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
    strings: list[Any] = []
    shape: list[int] = []
    try:
        for row in rows:
            if pre_split:
                words = [items(sequence, "words", "a list") for sequence in row]
                strings += [word for sequence in words for word in sequence]
                shape += (len(words[0]), len(words[1]) if len(row) == 2 else lib.TL_NONE)
            else:
                strings += row
                shape += (1, 1 if len(row) == 2 else lib.TL_NONE)
        return _struct(
            first or 0, len(rows), *_join(strings), ffi.new("uint32_t[]", shape), pre_split
        )
    except (TypeError, UnicodeEncodeError):
        for index, row in enumerate(rows):
            _check_row(row, pre_split, "" if first is None else f" of item {first + index}")
        raise


def _check_row(row: Sequence[Any], pre_split: bool, place: str) -> None:
    names = ("the first sequence", "the second sequence") if len(row) == 2 else ("the sequence",)
    for name, sequence in zip(names, row, strict=True):
        if not pre_split:
            utf8(sequence, name + place)
            continue
        for index, word in enumerate(items(sequence, name + place, "a list of words")):
            utf8(word, f"word {index} of {name}{place}")


class Joined(NamedTuple):
    """Texts that lie end to end in the library's memory, which `owner` frees."""

    size: int
    data: Any
    bounds: Any
    owner: object

    def pack(self) -> Any:
        data = ffi.from_buffer(ffi.buffer(holding(self.data, self.owner), self.bounds[self.size]))
        return _struct(0, self.size, data, self.bounds)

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
    first = 0
    for chunk in filter(len, getattr(array, "chunks", [array])):
        _, offsets, text = chunk.buffers()
        bounds = numpy.frombuffer(offsets, "int64", len(chunk) + 1, 8 * chunk.offset)
        data, start = ffi.from_buffer(text or b""), 0
        while start < len(chunk):
            stop = len(chunk) if whole else bounds.searchsorted(bounds[start] + 4 * SLAB_CHARACTERS)
            stop = min(int(stop), len(chunk))
            yield _struct(first, stop - start, data, ffi.from_buffer("uint64_t[]", bounds[start:]))
            first, start = first + stop - start, stop
