"""Padding, truncation and the other choices of one call, as the C ABI takes them."""

from __future__ import annotations

import functools
from typing import Any

from .._checks.arguments import choice, flag, natural, utf8
from ..errors import LimitError
from . import ffi, lib
from .buffers import holding

DIRECTIONS = {"right": lib.TL_RIGHT, "left": lib.TL_LEFT}
STRATEGIES = {
    "longest_first": lib.TL_TRUNCATE_LONGEST_FIRST,
    "only_first": lib.TL_TRUNCATE_ONLY_FIRST,
    "only_second": lib.TL_TRUNCATE_ONLY_SECOND,
}


def truncation_struct(
    max_length: int, stride: int = 0, strategy: str = "longest_first", direction: str = "right"
) -> Any:
    fields = (
        ffi.sizeof("tl_truncation"),
        natural(max_length, "max_length", 64),
        natural(stride, "stride", 64),
        STRATEGIES[choice(strategy, "strategy", STRATEGIES)],
        DIRECTIONS[choice(direction, "direction", DIRECTIONS)],
    )
    return ffi.new("tl_truncation *", fields)


def padding_struct(
    direction: str = "right",
    pad_id: int = 0,
    pad_type_id: int = 0,
    pad_token: str = "[PAD]",
    length: int | None = None,
    pad_to_multiple_of: int | None = None,
) -> Any:
    if length is not None and natural(length, "length", 64) >= lib.TL_NONE:
        raise LimitError(f"a padding length of {length} is past the limit")
    token = ffi.from_buffer(utf8(pad_token, "pad_token"))
    fields = (
        ffi.sizeof("tl_padding"),
        lib.TL_NONE if length is None else length,
        DIRECTIONS[choice(direction, "direction", DIRECTIONS)],
        natural(0 if pad_to_multiple_of is None else pad_to_multiple_of, "pad_to_multiple_of", 64),
        natural(pad_id, "pad_id"),
        natural(pad_type_id, "pad_type_id"),
        (token, len(token)),
    )
    return holding(ffi.new("tl_padding *", fields), token)


def padding_from_json(fields: dict[str, Any]) -> dict[str, Any]:
    """From a file's spelling to the arguments of `enable_padding`."""
    strategy = fields["strategy"]
    length = strategy["Fixed"] if isinstance(strategy, dict) else None
    kept = {
        key: fields[key] for key in ("pad_to_multiple_of", "pad_id", "pad_token", "pad_type_id")
    }
    return {"length": length, **kept, "direction": fields["direction"].lower()}


def truncation_from_json(fields: dict[str, Any]) -> dict[str, Any]:
    """From a file's spelling to the arguments of `enable_truncation`."""
    strategy = next(key for key in STRATEGIES if key.title().replace("_", "") == fields["strategy"])
    kept = {key: fields[key] for key in ("max_length", "stride")}
    return {**kept, "strategy": strategy, "direction": fields["direction"].lower()}


def call_flags(add_special_tokens: object, encode_special_tokens: object) -> int:
    flags = 0
    if not flag(add_special_tokens, "add_special_tokens"):
        flags |= lib.TL_ENCODE_NO_SPECIAL_TOKENS
    if encode_special_tokens is not None:
        as_text = flag(encode_special_tokens, "encode_special_tokens")
        flags |= lib.TL_ENCODE_SPECIALS_AS_TEXT if as_text else lib.TL_ENCODE_SPECIALS_AS_TOKENS
    return flags


def options_struct(flags: int, truncation: Any = ffi.NULL, padding: Any = ffi.NULL) -> Any:
    fields = (ffi.sizeof("tl_encode_options"), flags, truncation, padding)
    return holding(ffi.new("tl_encode_options *", fields), truncation, padding)


#: Options that are only flags are few, and never change.
flags_struct = functools.cache(options_struct)
