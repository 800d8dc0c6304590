"""A call's `padding=` and `truncation=`, laid over the tokenizer's own."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .._native import lib, structs
from .._native.structs import Padding, Truncation
from ..errors import OptionError

if TYPE_CHECKING:
    from .tokenizer import Tokenizer


def for_encodings(
    tokenizer: Tokenizer,
    flags: int,
    specials: bool,
    padding: Padding,
    truncation: Truncation,
    as_text: object,
) -> Any:
    flags |= structs.call_flags(specials, as_text)
    if padding is False:
        flags, padding = flags | lib.TL_ENCODE_NO_PADDING, None
    if truncation is False:
        flags |= lib.TL_ENCODE_NO_TRUNCATION
    cut = None if truncation is None or truncation is False else _cut(tokenizer, truncation)
    if cut is None and padding is None:
        return structs.flags_struct(flags)
    chosen = {"truncation": structs.truncation_struct(**cut)} if cut else {}
    if padding is not None:
        max_length = (cut or tokenizer._default_truncation()).get("max_length")
        chosen["padding"] = structs.padding_struct(**_fill(tokenizer, padding, max_length))
    return structs.options_struct(flags, **chosen)


def for_ids(
    tokenizer: Tokenizer,
    flags: int,
    specials: bool,
    padding: Padding,
    truncation: Truncation,
    as_text: object,
) -> Any:
    """As `for_encodings`, but the call's choices take no stride, and no length from the file."""
    if isinstance(padding, Mapping) and not pads_ids(tokenizer):
        padding = {"length": None, **padding}
    if truncation is not None and truncation is not False:
        truncation = {"stride": 0} | structs.truncation_changes(truncation)
    return for_encodings(tokenizer, flags, specials, padding, truncation, as_text)


def for_arrays(
    tokenizer: Tokenizer,
    max_length: int | None,
    specials: bool,
    padding: Padding,
    truncation: Truncation,
    as_text: object,
) -> Any:
    """As `for_encodings`, for rows that must all have one length."""
    stored = tokenizer.padding
    if max_length is not None:
        if truncation is False:
            raise OptionError("max_length asks for truncation, but truncation is False")
        changes = {} if truncation is None else structs.truncation_changes(truncation)
        truncation = changes | {"max_length": max_length}
        if padding is None and stored and (stored["length"] or 0) > max_length:
            padding = max_length
    if truncation is not None and truncation is not False:
        stride = tokenizer._state.fact("stride_for_arrays", tokenizer._native.stride_for_arrays)
        truncation = {"stride": stride} | structs.truncation_changes(truncation)
    if padding is None and stored is None and _has_pad_token(tokenizer):
        padding = True
    return for_encodings(tokenizer, 0, specials, padding, truncation, as_text)


def pads_ids(tokenizer: Tokenizer) -> bool:
    return bool(tokenizer._state.fact("pads_ids", tokenizer._native.pads_ids))


def _cut(tokenizer: Tokenizer, truncation: Truncation) -> dict[str, Any]:
    cut = tokenizer._default_truncation() | structs.truncation_changes(truncation)
    if "max_length" not in cut:
        raise OptionError("this tokenizer has no length to truncate to: give one, such as 512")
    return cut


def _fill(tokenizer: Tokenizer, padding: Padding, max_length: int | None) -> dict[str, Any]:
    changes = structs.padding_changes(padding, max_length)
    if "pad_token" in changes and "pad_id" not in changes:
        changes["pad_id"] = tokenizer.token_to_id(token := changes["pad_token"])
        if changes["pad_id"] is None:
            raise OptionError(f"the pad token {token!r} is not in the vocabulary: give pad_id")
    elif "pad_id" in changes and (token := tokenizer.id_to_token(changes["pad_id"])) is not None:
        changes.setdefault("pad_token", token)
    fill = tokenizer._default_padding() | changes
    return fill if "pad_id" in fill else _padding_of_vocabulary(tokenizer) | fill


def _padding_of_vocabulary(tokenizer: Tokenizer) -> dict[str, Any]:
    """Raises `OptionError` if the vocabulary has no pad token."""

    def ask() -> dict[str, Any]:
        return structs.padding_from_json(json.loads(tokenizer._native.default_padding()))

    return tokenizer._state.fact("padding_of_vocabulary", ask)


def _has_pad_token(tokenizer: Tokenizer) -> bool:
    try:
        return bool(_fill(tokenizer, True, None))
    except OptionError:
        return False


def pads_to_longest(tokenizer: Tokenizer, options: Any) -> bool:
    """If so, the texts of a batch depend on each other, and it cannot cross in slabs."""
    if options.padding:
        return bool(options.padding.length == lib.TL_NONE)
    stored = None if options.flags & lib.TL_ENCODE_NO_PADDING else tokenizer.padding
    return stored is not None and stored["length"] is None
