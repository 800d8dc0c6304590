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


class _Request(NamedTuple):
    """What a call wants for its texts and for its targets alike."""

    columns: list[str]
    overflow: bool
    tensors: str | None
    #: The keywords of `encode_batch`.
    options: dict[str, Any]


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
    languages = (src_lang, tgt_lang)
    asked = {
        "token_type_ids": return_token_type_ids,
        "attention_mask": return_attention_mask,
        "special_tokens_mask": return_special_tokens_mask,
        "offset_mapping": return_offsets_mapping,
        "length": return_length,
    }
    usual = self.model_input_names
    columns = [key for key, wanted in asked.items() if (key in usual if wanted is None else wanted)]

    def run(first: Any, second: Any, length: int | None, is_target: bool) -> BatchEncoding:
        fill = lengths.padding_of(self, padding, length, pad_to_multiple_of, padding_side)
        cut = lengths.truncation_of(self, truncation, padding, length, stride)
        lengths.check_agree(fill, cut)
        options = {
            "is_pretokenized": flag(is_split_into_words, "is_split_into_words"),
            "add_special_tokens": add_special_tokens,
            "padding": fill or False,
            "truncation": cut or False,
            "encode_special_tokens": split_special_tokens,
        }
        overflow = bool(return_overflowing_tokens)
        request = _Request(["input_ids", *columns], overflow, return_tensors, options)
        is_batch, inputs = _inputs(first, second, is_split_into_words)
        result = _encode(_snapshot(self, languages, is_target), inputs, request)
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


def _snapshot(
    tokenizer: AutoTokenizer, languages: tuple[str | None, str | None], is_target: bool
) -> AutoTokenizer:
    """A copy that frames texts for this call. No edit reaches it, so it can be used later too."""

    def make() -> AutoTokenizer:
        twin = copy.copy(tokenizer)
        for name, language in zip(("src_lang", "tgt_lang"), languages, strict=True):
            if language is not None:
                setattr(twin, name, language)
        if is_target:
            with twin._state.editing():
                twin._config.native.frame_targets(twin._native)
        return twin

    return tokenizer._state.fact(("snapshot", languages, is_target), make)


def _encode(tokenizer: AutoTokenizer, inputs: list[Any], request: _Request) -> BatchEncoding:
    columns, options = request.columns, request.options
    in_full = functools.partial(tokenizer.encode_batch, inputs, **options)
    if request.overflow:
        windows = [[first, *first.overflowing] for first in in_full()]
        rows = [row for of_one in windows for row in of_one]
        samples = [index for index, of_one in enumerate(windows) for _ in of_one]
        return BatchEncoding(_read(rows, columns) | {"overflow_to_sample_mapping": samples}, rows)
    if "offset_mapping" in columns or not _can_repeat(tokenizer, inputs, options):
        return BatchEncoding(_read(rows := in_full(), columns), rows)
    if inputs and request.tensors and _IN_ARRAYS.issuperset(columns) and _are_even(options):
        arrays = tokenizer.encode_arrays(inputs, **options)
        return BatchEncoding({key: arrays[key] for key in columns}, in_full)
    return BatchEncoding(_read(tokenizer.encode_batch_fast(inputs, **options), columns), in_full)


def _read(rows: list[Encoding], columns: list[str]) -> dict[str, Any]:
    return {key: [*map(_COLUMNS[key], rows)] for key in columns}


def _can_repeat(tokenizer: AutoTokenizer, inputs: list[Any], options: dict[str, Any]) -> bool:
    """Whether encoding later must give the same: nothing is random, and no input is a list."""
    is_random = tokenizer._state.fact("is_random", lambda: _is_random(tokenizer.model))
    return not (is_random or options["is_pretokenized"]) and {*map(type, inputs)} <= {str, tuple}


def _is_random(model: object) -> bool:
    return bool(getattr(model, "dropout", None) or getattr(model, "alpha", None))


def _are_even(options: dict[str, Any]) -> bool:
    """Whether the engine can lay the rows out as arrays."""
    fill, cut = options["padding"], options["truncation"]
    return bool(fill and (not cut["stride"] if cut else fill["length"] is None))


def _warn_if_too_long(rows: Any, limit: int | None) -> None:
    if limit is not None and max(map(len, rows), default=0) > limit:
        errors.warn(f"a text has more than the {limit} tokens that the model takes: truncate it")
