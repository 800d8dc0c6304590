"""transformers' `padding=`, `truncation=` and `max_length=`, as the engine's options."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import errors
from .._checks.arguments import choice, flag, natural
from .._native.structs import STRATEGIES
from ..errors import OptionError

if TYPE_CHECKING:
    from .auto import AutoTokenizer


def _strategy(given: object, name: str, choices: tuple[str, ...]) -> str | None:
    """True is the first of `choices`, and the last is None. An enum stands for its value."""
    if not isinstance(given, str):
        return choices[0] if given is not None and flag(given, name) else None
    chosen = choice(getattr(given, "value", given), name, choices)
    return None if chosen == choices[-1] else chosen


def _length(tokenizer: AutoTokenizer, max_length: int | None) -> int | None:
    if max_length is None:
        return tokenizer.model_max_length
    return natural(max_length, "max_length", 64)


def padding_of(
    tokenizer: AutoTokenizer,
    padding: object,
    max_length: int | None,
    multiple: int | None,
    side: str | None,
) -> dict[str, Any] | None:
    """The arguments of `enable_padding` that a call asks for, if any."""
    strategy = _strategy(padding, "padding", ("longest", "max_length", "do_not_pad"))
    length = _length(tokenizer, max_length) if strategy == "max_length" else None
    if strategy != "longest" and length is None:
        return None
    if (token := tokenizer.pad_token) is None:
        raise OptionError(
            "this tokenizer does not have a padding token: choose one, as with "
            "tokenizer.pad_token = tokenizer.eos_token"
        )
    side = tokenizer.padding_side if side is None else side
    return {
        "direction": choice(side, "padding_side", ("right", "left")),
        "pad_id": tokenizer.token_to_id(token),
        "pad_type_id": tokenizer.pad_token_type_id,
        "pad_token": token,
        "length": length,
        "pad_to_multiple_of": None if multiple is None else natural(multiple, "pad_to_multiple_of"),
    }


def truncation_of(
    tokenizer: AutoTokenizer,
    truncation: object,
    padding: object,
    max_length: int | None,
    stride: int,
) -> dict[str, Any] | None:
    """The arguments of `enable_truncation` that a call asks for, if any."""
    if truncation is None and max_length is not None and padding is False:
        truncation = True
    strategy = _strategy(truncation, "truncation", (*STRATEGIES, "do_not_truncate"))
    if strategy is None and padding is True and max_length is not None:
        errors.warn("max_length does nothing without truncation=True or padding='max_length'")
    if strategy is None or (length := _length(tokenizer, max_length)) is None:
        return None
    side = tokenizer.truncation_side
    return {"max_length": length, "stride": stride, "strategy": strategy, "direction": side}


def check_agree(padding: dict[str, Any] | None, truncation: dict[str, Any] | None) -> None:
    """Rounding a row up must not take it past the length that it was cut to."""
    multiple = padding and padding["pad_to_multiple_of"]
    if multiple and truncation and (length := truncation["max_length"]) % multiple:
        raise OptionError(f"max_length {length} is not a multiple of pad_to_multiple_of {multiple}")
