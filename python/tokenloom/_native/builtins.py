"""The library's built-in functions, which spare the hot calls the cost of cffi.

`ffi/src/python` describes each. Objects of the C ABI go to them as addresses, and an encoding as a
capsule that owns it. One that returns None has left the work, or the error, to the C ABI.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from typing import Any

from . import LIBRARY, check, ffi

_WORD = ctypes.sizeof(ctypes.c_size_t)
_ADDRESS = ffi.typeof("uintptr_t")


def address(pointer: Any) -> int:
    """Where a cffi pointer points. It does not keep that memory alive."""
    return int(ffi.cast(_ADDRESS, pointer))


def _str_layout() -> tuple[int, int]:
    """Where a str keeps its state and its code points, or zeros if samples show otherwise.

    With these, the library's threads convert text to UTF-8. Without, this thread does it first.
    """
    state, data = object.__basicsize__ + 2 * _WORD, sys.getsizeof("".join("éé")) - 3
    for sample, width, is_ascii in (("aa", 1, 1), ("éé", 1, 0), ("雨雨", 2, 0), ("😁😁", 4, 0)):
        text = "".join(sample)
        stored = ctypes.string_at(id(text), str.__sizeof__(text))
        holds_text = stored[data : data + width] == ord(text[0]).to_bytes(width, sys.byteorder)
        if stored[state] >> 2 & 31 != is_ascii << 4 | 8 | width or not (is_ascii or holds_text):
            return 0, 0
    return state, data


def _list_layout() -> tuple[int, int]:
    """The size field of an int with one digit, and the bit that makes an object immortal.

    They are zeros unless samples show that lists and ints are laid out as the library expects.
    """

    def words(sample: object, count: int) -> list[int]:
        return [*(ctypes.c_size_t * count).from_address(id(sample))]

    ints, one_digit = [1, 70_000, 2**30 - 1], 8 if sys.version_info >= (3, 12) else 1
    if object.__basicsize__ != 2 * _WORD or _WORD != 8 or sys.int_info.bits_per_digit != 30:
        return 0, 0
    for sample in ints:
        digit = ctypes.c_uint32.from_address(id(sample) + 3 * _WORD).value
        if words(sample, 3)[1] != id(int) or digit != sample:
            return 0, 0
    _, kind, size, items = words(ints, 4)
    if (kind, size, words(ints[1], 3)[2]) != (id(list), len(ints), one_digit):
        return 0, 0
    if [*(ctypes.c_size_t * size).from_address(items)] != [*map(id, ints)]:
        return 0, 0
    return one_digit, 1 << 31 if sys.version_info >= (3, 12) else 0


def _install() -> dict[str, Any]:
    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)  # type: ignore[untyped-decorator]
    def find(name: bytes) -> int | None:
        return ctypes.cast(ctypes.pythonapi[name.decode()], ctypes.c_void_p).value

    make = ctypes.PyDLL(LIBRARY).tokenloom_python_builtins
    make.restype = ctypes.py_object
    layout = (ctypes.c_size_t * 4)(*_str_layout(), *_list_layout())
    return {function.__name__: function for function in make(find, layout, ctypes.py_object(check))}


_made = _install()

encode_ids: Callable[[int, object, int], list[int] | None] = _made["encode_ids"]
encode: Callable[[int, object, object, int], object | None] = _made["encode"]
encode_batch: Callable[[int, object, int, int], list[object] | None] = _made["encode_batch"]
decode: Callable[[int, object, int], str | None] = _made["decode"]
decode_batch: Callable[[int, object, int], list[str] | None] = _made["decode_batch"]
step: Callable[[int, int], str | None] = _made["step"]
token_to_id: Callable[[int, object], int | None] = _made["token_to_id"]
id_to_token: Callable[[int, object], str | None] = _made["id_to_token"]

set_normalizer: Callable[[int, int | None], None] = _made["set_normalizer"]
set_pre_tokenizer: Callable[[int, int | None], None] = _made["set_pre_tokenizer"]
set_post_processor: Callable[[int, int | None], None] = _made["set_post_processor"]
set_decoder: Callable[[int, int | None], None] = _made["set_decoder"]
add_tokens: Callable[[int, object, bool], int | None] = _made["add_tokens"]

normalize: Callable[[int, object], str | None] = _made["normalize"]
pre_tokenize: Callable[[int, object], list[Any] | None] = _made["pre_tokenize"]
tokenize: Callable[[int, object], list[Any] | None] = _made["tokenize"]
model_token_to_id: Callable[[int, object], int | None] = _made["model_token_to_id"]
model_id_to_token: Callable[[int, object], str | None] = _made["model_id_to_token"]
process: Callable[[int, object, object, bool], object] = _made["process"]
join_tokens: Callable[[int, object], str | None] = _made["join_tokens"]

describe_slab: Callable[[object, int, int, int], tuple[Any, ...] | None] = _made["describe_slab"]
pack_ids: Callable[[object], bytes | None] = _made["pack_ids"]
list_ids: Callable[[int, int], list[int]] = _made["list_ids"]
list_strings: Callable[[int, int, int], list[str]] = _made["list_strings"]
adopt_encodings: Callable[[int, int], list[object]] = _made["adopt_encodings"]
encoding_address: Callable[[object], int] = _made["encoding_address"]
encoding_length: Callable[[object], int] = _made["encoding_length"]
encoding_sequences: Callable[[object], int] = _made["encoding_sequences"]
encoding_overflowing: Callable[[object], list[object]] = _made["encoding_overflowing"]
encoding_field: Callable[[object, int], list[Any]] = _made["encoding_field"]
encoding_tokens: Callable[[object], list[str]] = _made["encoding_tokens"]
encoding_find: Callable[[object, int, int, int], tuple[int, int] | None] = _made["encoding_find"]
