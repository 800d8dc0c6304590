"""Calling an `AutoTokenizer`, with the arguments and the result of transformers' call."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import errors
from .._checks.arguments import flag, items
from .._results.encoding import Encoding
from ..errors import ArgumentTypeError, OptionError
from . import lengths
from .batch_encoding import BatchEncoding

if TYPE_CHECKING:
    from .auto import AutoTokenizer

#: How each key of the result is read from a row.
_COLUMNS: dict[str, Callable[[Encoding], Any]] = {
    "input_ids": attrgetter("ids"),
    "token_type_ids": attrgetter("type_ids"),
    "attention_mask": attrgetter("attention_mask"),
    "special_tokens_mask": attrgetter("special_tokens_mask"),
    "offset_mapping": attrgetter("offsets"),
    "length": len,
}
_IN_ARRAYS = frozenset({"input_ids", "token_type_ids", "attention_mask"})
_MOST_SETUPS = 32


class _Request(NamedTuple):
    """What a call wants for its texts and for its targets alike."""

    columns: list[str]
    overflow: bool
    tensors: str | None
    is_pretokenized: bool
    add_special_tokens: bool


class _Setup(NamedTuple):
    """How a call changes its tokenizer. The first two are the items of a dict of arguments."""

    padding: tuple[tuple[str, Any], ...]
    truncation: tuple[tuple[str, Any], ...]
    specials_as_text: bool | None
    src_lang: str | None
    tgt_lang: str | None
    is_target: bool


def call(
    self: AutoTokenizer,
    text: Any = None,
    text_pair: Any = None,
    text_target: Any = None,
    text_pair_target: Any = None,
    add_special_tokens: bool = True,
    padding: bool | str = False,
    truncation: bool | str | None = None,
    max_length: int | None = None,
    stride: int = 0,
    is_split_into_words: bool = False,
    pad_to_multiple_of: int | None = None,
    padding_side: str | None = None,
    return_tensors: str | None = None,
    return_token_type_ids: bool | None = None,
    return_attention_mask: bool | None = None,
    return_overflowing_tokens: bool = False,
    return_special_tokens_mask: bool = False,
    return_offsets_mapping: bool = False,
    return_length: bool = False,
    verbose: bool = True,
    *,
    max_target_length: int | None = None,
    split_special_tokens: bool | None = None,
    src_lang: str | None = None,
    tgt_lang: str | None = None,
) -> BatchEncoding:
    """A model's inputs for a text or a batch, as transformers gives them.

    The keys are `input_ids`, those of `model_input_names`, and those that `return_...` asks for.

    Args:
        text: A text, or a list of texts or of pairs.
        text_pair: A second text for each.
        text_target: What the model is to write. Beside `text`, its ids are the `labels`.
        text_pair_target: A second target for each.
        add_special_tokens: Whether the post-processor adds its tokens, such as `[CLS]`.
        padding: True or "longest" for the longest row, or "max_length".
        truncation: True or "longest_first", "only_first" or "only_second".
        max_length: By default, `model_max_length`. Given alone, it truncates.
        stride: How many tokens each overflow row repeats from the one before.
        is_split_into_words: Whether each text is a list of words.
        pad_to_multiple_of: Round the padded length up to a multiple of this.
        padding_side: "right" or "left", in place of the tokenizer's.
        return_tensors: "np" for NumPy arrays, or "pt" for PyTorch tensors, in place of lists.
        return_overflowing_tokens: Give what truncation cuts off as further rows, and the text
            that each row came from as `overflow_to_sample_mapping`.
        return_offsets_mapping: Give each token's start and end in its text as `offset_mapping`.
        verbose: Warn of a row that is longer than `model_max_length`.
        max_target_length: The `max_length` of the targets.
        split_special_tokens: Whether special tokens in the input are ordinary text.
        src_lang: The language of `text`, for this call.
        tgt_lang: The language of `text_target`, for this call.
    """
    if text is None and text_target is None:
        raise OptionError("give text, text_target or both")
    asked = {
        "token_type_ids": return_token_type_ids,
        "attention_mask": return_attention_mask,
        "special_tokens_mask": return_special_tokens_mask,
        "offset_mapping": return_offsets_mapping,
        "length": return_length,
    }
    usual = self.model_input_names
    columns = [key for key, wanted in asked.items() if (key in usual if wanted is None else wanted)]
    overflow = bool(return_overflowing_tokens)
    are_words = flag(is_split_into_words, "is_split_into_words")
    columns.insert(0, "input_ids")
    request = _Request(columns, overflow, return_tensors, are_words, add_special_tokens)

    def run(first: Any, second: Any, length: int | None, is_target: bool) -> BatchEncoding:
        fill = lengths.padding_of(self, padding, length, pad_to_multiple_of, padding_side) or {}
        cut = lengths.truncation_of(self, truncation, padding, length, stride) or {}
        lengths.check_agree(fill, cut)
        shape = (*fill.items(),), (*cut.items(),)
        setup = _Setup(*shape, split_special_tokens, src_lang, tgt_lang, is_target)
        is_batch, inputs = _inputs(first, second, are_words)
        result = _encode(_snapshot(self, setup), inputs, request)
        if verbose and length is None and not cut:
            _warn_if_too_long(result["input_ids"], self.model_max_length)
        if not (is_batch or overflow or return_tensors):
            result.update({key: rows[0] for key, rows in result.items() if key != "length"})
        return result.convert_to_tensors(return_tensors)

    target_length = max_length if max_target_length is None else max_target_length
    if text is None:
        return run(text_target, text_pair_target, target_length, True)
    result = run(text, text_pair, max_length, False)
    if text_target is not None:
        result["labels"] = run(text_target, text_pair_target, target_length, True)["input_ids"]
    return result


# Python's own errors name the function, and so does a pickle of the bound method.
call.__name__, call.__qualname__ = "__call__", "AutoTokenizer.__call__"


def _inputs(text: Any, pair: Any, are_words: bool) -> tuple[bool, list[Any]]:
    """Whether the two arguments are a batch, and its items in a list of our own."""
    if not isinstance(text, str):
        text = [*items(text, "text", "a str or a list of them")]
        if not are_words or (text and not isinstance(text[0], str)):
            if pair is None:
                return True, text
            if isinstance(pair, str):
                raise ArgumentTypeError("text is a batch, so text_pair must be a list as long")
            if len(pair := items(pair, "text_pair", "a list")) != len(text):
                raise OptionError(f"text has {len(text)} items, but text_pair has {len(pair)}")
            return True, [*zip(text, pair, strict=True)]
    return False, [text if pair is None or len(pair) == 0 else (text, pair)]


def _snapshot(tokenizer: AutoTokenizer, setup: _Setup) -> AutoTokenizer:
    """A copy that is set up for a call, and so is quick. No edit reaches it, so it serves later."""

    def maker() -> Callable[[_Setup], AutoTokenizer]:
        tokenizer.count("")  # Copies share a pipeline that is compiled already.
        return functools.lru_cache(_MOST_SETUPS)(functools.partial(_set_up, copy.copy(tokenizer)))

    return tokenizer._state.fact("snapshots", maker)(setup)


def _set_up(tokenizer: AutoTokenizer, setup: _Setup) -> AutoTokenizer:
    twin = copy.copy(tokenizer)
    if setup.src_lang is not None:
        twin.src_lang = setup.src_lang
    if setup.tgt_lang is not None:
        twin.tgt_lang = setup.tgt_lang
    if setup.is_target:
        with twin._state.editing():
            twin._config.native.frame_targets(twin._native)
    twin.no_padding()
    twin.no_truncation()
    if setup.padding:
        twin.enable_padding(**dict(setup.padding))
    if setup.truncation:
        twin.enable_truncation(**dict(setup.truncation))
    if setup.specials_as_text is not None:
        twin.encode_special_tokens = setup.specials_as_text
    return twin


def _encode(tokenizer: AutoTokenizer, inputs: list[Any], request: _Request) -> BatchEncoding:
    columns, overflow, tensors, are_words, specials = request
    in_full = functools.partial(tokenizer.encode_batch, inputs, are_words, specials)
    if overflow:
        windows = [[first, *first.overflowing] for first in in_full()]
        rows = [row for of_one in windows for row in of_one]
        samples = [index for index, of_one in enumerate(windows) for _ in of_one]
        return BatchEncoding(_read(rows, columns) | {"overflow_to_sample_mapping": samples}, rows)
    if "offset_mapping" in columns or are_words or not _can_repeat(tokenizer, inputs):
        return BatchEncoding(_read(rows := in_full(), columns), rows)
    if len(inputs) > 1 and tensors and _IN_ARRAYS.issuperset(columns) and _are_even(tokenizer):
        arrays = tokenizer.encode_arrays(inputs, add_special_tokens=specials)
        return BatchEncoding({key: arrays[key] for key in columns}, in_full)
    rows = tokenizer.encode_batch_fast(inputs, False, specials)
    return BatchEncoding(_read(rows, columns), in_full)


def _read(rows: list[Encoding], columns: list[str]) -> dict[str, Any]:
    return {key: [*map(_COLUMNS[key], rows)] for key in columns}


def _can_repeat(tokenizer: AutoTokenizer, inputs: list[Any]) -> bool:
    """Whether encoding later must give the same: nothing is random, and no input is a list."""
    is_random = tokenizer._state.fact("is_random", lambda: _is_random(tokenizer.model))
    return not is_random and {*map(type, inputs)} <= {str, tuple}


def _is_random(model: object) -> bool:
    return bool(getattr(model, "dropout", None) or getattr(model, "alpha", None))


def _are_even(tokenizer: AutoTokenizer) -> bool:
    """Whether the engine can lay the rows out as arrays."""
    fill, cut = tokenizer.padding, tokenizer.truncation
    return bool(fill and (not cut["stride"] if cut else fill["length"] is None))


def _warn_if_too_long(rows: Any, limit: int | None) -> None:
    if limit is not None and max(map(len, rows), default=0) > limit:
        errors.warn(f"a text has more than the {limit} tokens that the model takes: truncate it")
