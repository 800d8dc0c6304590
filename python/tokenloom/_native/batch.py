"""Lays inputs out as the C ABI's `tl_batch`, which points at their text and copies none."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from .._checks.arguments import items, utf8, wrong_type
from ..errors import ArgumentTypeError, OptionError
from . import ffi
from .buffers import holding
from .builtins import describe_slab

#: Layouts: each input is a text; a text or a pair; or a list of words or a pair of those.
TEXTS, PAIRS, WORDS = range(3)

#: Large batches cross in slabs, which bounds their copies and lets Ctrl-C through in between.
#: Threads idle at each slab's end, so slabs grow for as long as they are done in no time.
SLAB_CHARACTERS = 2 << 20
_SLAB_GROWTH, _SLAB_SECONDS = (1, 2, 4, 8, 16), 0.1
_SIZE = ffi.sizeof("tl_batch")


class Slab(NamedTuple):
    """A `tl_batch`, and whether it is too long for Ctrl-C to wait for."""

    batch: Any
    is_long: bool = False


def _slab_sizes() -> Iterator[int]:
    level = 0
    while True:
        start = time.monotonic()
        yield SLAB_CHARACTERS * _SLAB_GROWTH[level]
        level += 1 if time.monotonic() - start < _SLAB_SECONDS else -1
        level = max(0, min(level, len(_SLAB_GROWTH) - 1))


def slabs(inputs: list[Any], layout: int, whole: bool) -> Iterator[Slab]:
    """Consecutive parts of `inputs`, at least one. With `whole`, there is just one."""
    first = 0
    for size in _slab_sizes():
        most = sys.maxsize if whole else size
        if (described := describe_slab(inputs, first, most, layout)) is None:
            inputs = [_plain(item, layout, index) for index, item in enumerate(inputs)]
            if (described := describe_slab(inputs, first, most, layout)) is None:
                raise OptionError("the input changed while it was being read")
        count, characters, strings, forms, shape, _ = described
        fields = {
            "size": _SIZE,
            "count": count,
            "strings": ffi.from_buffer("tl_str[]", strings),
            "shape": ffi.from_buffer("uint32_t[]", shape) if shape else ffi.NULL,
            "pre_split": layout == WORDS,
            "first_index": first,
            "forms": ffi.from_buffer(forms),
        }
        yield Slab(holding(ffi.new("tl_batch *", fields), described), characters > 2 * size)
        if (first := first + count) >= len(inputs):
            return


def _plain(item: Any, layout: int, index: int) -> Any:
    """An input with lists for its arrays and iterators, or an error that names its fault."""
    name, pre_split = f"item {index}", layout == WORDS
    if layout == TEXTS or (isinstance(item, str) and not pre_split):
        utf8(item, name)
        return item
    expected = "a list of words, or a pair of them" if pre_split else "a str, or a pair of them"
    parts = items(item, name, expected)
    if pre_split and (len(parts) != 2 or isinstance(parts[0], str)):
        parts = [parts]
    elif len(parts) != 2:
        raise ArgumentTypeError(
            f"{name} must be {expected}, but has {len(parts)} parts; "
            "for a list of words, pass is_pretokenized=True"
        )
    return join(parts, pre_split, f" of {name}")


def join(sequences: Sequence[Any], pre_split: bool, place: str = "") -> Any:
    """The input that one sequence makes, or two. Errors say that they are at `place`."""
    names = ("the first sequence", "the second sequence") if sequences[1:] else ("the sequence",)
    checked = []
    for name, sequence in zip(names, sequences, strict=True):
        if pre_split:
            sequence = _words(sequence, name + place)
        else:
            sequence_text(sequence, name + place)
        checked.append(sequence)
    return checked if checked[1:] else checked[0]


def sequence_text(sequence: object, name: str) -> bytes:
    """As `utf8`. For a list, the error has the words of `tokenizers`, which programs look for."""
    if isinstance(sequence, (list, tuple)):
        raise ArgumentTypeError(
            f"{wrong_type(sequence, name, 'a str')}: a TextInputSequence must be str, and a list "
            "of words needs is_pretokenized=True"
        )
    return utf8(sequence, name)


def _words(sequence: object, name: str) -> list[Any]:
    if isinstance(sequence, str):
        raise ArgumentTypeError(
            f"{name} must be a list of words, not str: with is_pretokenized=True, an "
            "InputSequence must be Union[List[str], Tuple[str]]"
        )
    words = items(sequence, name, "a list of words")
    for index, word in enumerate(words):
        if type(word) is not str:
            utf8(word, f"word {index} of {name}")
    return words


def _pack_joined(data: Any, bounds: Any, count: int, first: int = 0) -> Any:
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

    def pack(self) -> Slab:
        data = ffi.from_buffer(ffi.buffer(holding(self.data, self.owner), self.bounds[self.size]))
        return Slab(_pack_joined(data, self.bounds, self.size))

    def to_pylist(self) -> list[str]:
        bounds = ffi.unpack(self.bounds, self.size + 1)
        data = memoryview(ffi.buffer(self.data, bounds[-1]))
        return [str(data[start:end], "utf-8") for start, end in pairwise(bounds)]


def text_slabs(texts: Any, whole: bool) -> Iterator[Slab]:
    """As `slabs`, for a list of str, an Arrow array of them, or `Joined` texts."""
    if is_arrow(texts):
        return pack_arrow(texts, whole)
    if isinstance(texts, Joined):
        return iter([texts.pack()])
    return slabs(items(texts, "texts", "a list of str"), TEXTS, whole)


def is_arrow(value: object) -> bool:
    """Whether `value` comes from PyArrow, found without importing it."""
    return type(value).__module__.startswith("pyarrow")


def pack_arrow(array: Any, whole: bool) -> Iterator[Slab]:
    """Batches that point into an Arrow array's own text. With `whole`, there is just one."""
    import numpy
    import pyarrow

    if not isinstance(array, (pyarrow.Array, pyarrow.ChunkedArray)):
        raise wrong_type(array, "texts", "one column of strings")
    kind = array.type.value_type if pyarrow.types.is_dictionary(array.type) else array.type
    if str(kind) not in ("string", "large_string", "string_view", "null") and len(array):
        raise ArgumentTypeError(f"texts must be an array of strings, not of {kind}")
    # This widens the offsets, and leaves the text of a plain string array where it is.
    array = array.cast(pyarrow.large_string())
    if array.null_count:  # Only now does it count the nulls inside a dictionary.
        raise wrong_type(None, f"item {array.is_null().to_pylist().index(True)}", "a str")
    if isinstance(array, pyarrow.ChunkedArray) and whole:
        array = array.combine_chunks()
    first, sizes = 0, _slab_sizes()
    for chunk in filter(len, getattr(array, "chunks", [array])):
        _, offsets, text = chunk.buffers()
        bounds = numpy.frombuffer(offsets, "int64", len(chunk) + 1, 8 * chunk.offset)
        data, start = ffi.from_buffer(text or b""), 0
        while start < len(chunk):
            size = next(sizes)
            stop = len(chunk) if whole else int(bounds.searchsorted(bounds[start] + size))
            stop, ends = min(stop, len(chunk)), ffi.from_buffer("uint64_t[]", bounds[start:])
            is_long = bounds[stop] - bounds[start] > 2 * size
            yield Slab(_pack_joined(data, ends, stop - start, first), is_long)
            first, start = first + stop - start, stop
