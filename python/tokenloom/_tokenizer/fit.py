"""Truncating and chunking through the C ABI. It gives positions, and the text is sliced here."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, repeat
from typing import Any, Literal, TypeAlias

from .._checks.arguments import choice, items, natural, utf8, wrong_type
from .._native import batch, check, ffi, lib, structs
from .._native.buffers import new_buffer
from .._native.threads import interruptibly, one_ahead
from .._results.chunk import Chunk

Keep: TypeAlias = Literal["start", "end"]

_KEEP = {"start": lib.TL_KEEP_START, "end": lib.TL_KEEP_END}
_SIZE_BITS = 8 * ffi.sizeof("size_t")
_FIELDS = ffi.sizeof("tl_passage") // ffi.sizeof("size_t")


def options_of(add_special_tokens: object, encode_special_tokens: object) -> Any:
    flags = structs.call_flags(add_special_tokens, encode_special_tokens)
    return structs.flags_struct(flags | lib.TL_ENCODE_CHAR_OFFSETS)


def truncate(handle: Any, options: Any, text: str, max_tokens: int, keep: Keep) -> str:
    if not isinstance(text, str):
        raise wrong_type(text, "text", "a str")
    budget, end = natural(max_tokens, "max_tokens", _SIZE_BITS), _KEEP[choice(keep, "keep", _KEEP)]
    # The text is read where it lies, since a copy would cost as much as it is long.
    slab, out = next(batch.slabs([text], batch.TEXTS, whole=True)).batch, ffi.new("size_t *")
    stored = (slab.strings[0].data, slab.strings[0].len, slab.forms[0])
    check(lib.tl_truncate_form(handle, *stored, budget, end, options, out))
    return text[: out[0]] if keep == "start" else text[len(text) - out[0] :]


def chunk(handle: Any, options: Any, text: str, max_tokens: int, overlap: int) -> list[Chunk]:
    data, sizes = utf8(text, "text"), _sizes(max_tokens, overlap)
    is_long = len(data) > 2 * batch.SLAB_CHARACTERS
    spans = interruptibly(is_long, _spans, lib.tl_chunk, handle, data, len(data), *sizes, options)
    return _chunks([text], spans)


def chunk_batch(
    handle: Any, options: Any, texts: Iterable[str], max_tokens: int, overlap: int
) -> list[list[Chunk]]:
    strings, sizes = items(texts, "texts", "a list of str"), _sizes(max_tokens, overlap)

    def find(slab: Any) -> list[int]:
        return _spans(lib.tl_chunk_batch, handle, slab, *sizes, options)

    chunks, owners = [], []
    for spans in one_ahead(find, batch.slabs(strings, batch.TEXTS, whole=False)):
        chunks += _chunks(strings, spans)
        owners += spans[::_FIELDS]
    bounds = map(bisect_left, repeat(owners), range(len(strings) + 1))
    return [chunks[start:end] for start, end in pairwise(bounds)]


def _sizes(max_tokens: int, overlap: int) -> tuple[int, int]:
    return natural(max_tokens, "max_tokens", _SIZE_BITS), natural(overlap, "overlap", _SIZE_BITS)


def _spans(function: Callable[..., int], *arguments: object) -> list[int]:
    """Call a C function whose last argument is a `tl_passages`, and list their fields."""
    with new_buffer("passages") as out:
        check(function(*arguments, out))
        return [*ffi.unpack(ffi.cast("size_t *", out.data), out.len * _FIELDS)] if out.len else []


def _chunks(texts: Sequence[str], spans: list[int]) -> list[Chunk]:
    # The class's own constructor is written in Python, and would double the time.
    new, fields = tuple.__new__, iter(spans)
    return [
        new(Chunk, (texts[index][start:end], start, end, count))
        for index, start, end, count in zip(fields, fields, fields, fields, strict=True)
    ]
