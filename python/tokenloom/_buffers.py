"""Reads the C ABI's results into Python objects.

Allocating a buffer costs as much as encoding a sentence, so small ones are kept for reuse. A call
takes one out of its list while it works, which keeps threads and signal handlers apart.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from . import errors
from ._native import failure, ffi, lib

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: A buffer that held more items than this is freed rather than kept.
SMALL = 1 << 16

spare_ids: list[Any] = []
spare_text: list[Any] = []
spare_texts: list[Any] = []
unpack = ffi.unpack


def new_ids() -> Any:
    return ffi.gc(ffi.new("tl_ids *"), lib.tl_ids_free)


def new_text() -> Any:
    return ffi.gc(ffi.new("tl_text *"), lib.tl_text_free)


def check(status: int) -> None:
    """Raise a C call's failure, or give its warnings."""
    if status == lib.TL_STATUS_WARNING:
        for line in ffi.string(lib.tl_error_message()).decode().split("\n"):
            is_unknown_id = "not in the vocabulary" in line
            errors.warn(line, errors.UnknownIdWarning if is_unknown_id else errors.TokenloomWarning)
    elif status:
        raise failure()


def read_ids(function: Callable[..., int], *arguments: object) -> list[int]:
    """Call a C function whose last argument is a `tl_ids`."""
    try:
        out = spare_ids.pop()
    except IndexError:
        out = new_ids()
    if function(*arguments, out):
        raise failure()
    ids: list[int] = unpack(out.data, out.len)
    if len(ids) < SMALL:
        spare_ids.append(out)
    return ids


def read_bytes(function: Callable[..., int], *arguments: object) -> bytes:
    """Call a C function whose last argument is a `tl_text`."""
    try:
        out = spare_text.pop()
    except IndexError:
        out = new_text()
    if status := function(*arguments, out):
        check(status)
    data: bytes = unpack(out.data, out.len)
    if len(data) < SMALL:
        spare_text.append(out)
    return data


def read_strings(function: Callable[..., int], *arguments: object) -> list[str]:
    """Call a C function whose last argument is a `tl_texts`."""
    try:
        out = spare_texts.pop()
    except IndexError:
        out = ffi.gc(ffi.new("tl_texts *"), lib.tl_texts_free)
    if status := function(*arguments, out):
        check(status)
    text, ends = out.text, out.ends
    data: bytes = unpack(text.data, text.len)
    strings = data.decode().split("\0")
    if len(strings) != ends.len:  # Some hold a NUL of their own, or there are none.
        spans = pairwise([-1, *unpack(ends.data, ends.len)])
        strings = [data[before + 1 : end].decode() for before, end in spans]
    if len(data) < SMALL:
        spare_texts.append(out)
    return strings


def read_object(kind: str, function: Callable[..., int], *arguments: object) -> Any:
    """Call a C function that makes a `tl_<kind>`. The result frees itself."""
    out = ffi.new(f"tl_{kind} **")
    if function(*arguments, out):
        raise failure()
    return ffi.gc(out[0], getattr(lib, f"tl_{kind}_free"))


def holding(pointer: Any, *needs: object) -> Any:
    """The same pointer, which keeps alive what it points into or at."""
    return ffi.gc(pointer, lambda _: needs)


def view(pointer: Any, owner: object, dtype: str, *shape: int) -> NDArray[Any]:
    """A NumPy array over memory that `owner` frees."""
    import numpy

    size = math.prod(shape) * numpy.dtype(dtype).itemsize
    return numpy.frombuffer(ffi.buffer(holding(pointer, owner), size), dtype).reshape(shape)
