"""Reads the C ABI's results into Python objects."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import check, ffi, lib
from .builtins import address, list_ids, list_strings

if TYPE_CHECKING:
    from numpy.typing import NDArray


def new_buffer(kind: str) -> Any:
    """An empty `tl_<kind>`, whose contents are freed with it, or at the end of a `with`."""
    return ffi.gc(ffi.new(f"tl_{kind} *"), getattr(lib, f"tl_{kind}_free"))


def ids_of(buffer: Any) -> list[int]:
    """The contents of a `tl_ids`."""
    return list_ids(address(buffer.data), buffer.len)


def read_ids(function: Callable[..., int], *arguments: object) -> list[int]:
    """Call a C function whose last argument is a `tl_ids`."""
    with new_buffer("ids") as out:
        check(function(*arguments, out))
        return ids_of(out)


def read_bytes(function: Callable[..., int], *arguments: object) -> bytes:
    """Call a C function whose last argument is a `tl_text`."""
    with new_buffer("text") as out:
        check(function(*arguments, out))
        return bytes(ffi.buffer(out.data, out.len))


def read_strings(function: Callable[..., int], *arguments: object) -> list[str]:
    """Call a C function whose last argument is a `tl_texts`."""
    with new_buffer("texts") as out:
        check(function(*arguments, out))
        return list_strings(address(out.text.data), address(out.ends.data), out.ends.len)


def read_object(kind: str, function: Callable[..., int], *arguments: object) -> Any:
    """Call a C function that makes a `tl_<kind>`. The result frees itself."""
    out = ffi.new(f"tl_{kind} **")
    check(function(*arguments, out))
    return ffi.gc(out[0], getattr(lib, f"tl_{kind}_free"))


def holding(pointer: Any, *needs: object) -> Any:
    """The same pointer, which keeps alive what it points into or at."""
    return ffi.gc(pointer, lambda _: needs)


def view(pointer: Any, owner: object, dtype: str, *shape: int) -> NDArray[Any]:
    """A NumPy array over memory that `owner` frees."""
    import numpy

    size = math.prod(shape) * numpy.dtype(dtype).itemsize
    return numpy.frombuffer(ffi.buffer(holding(pointer, owner), size), dtype).reshape(shape)
