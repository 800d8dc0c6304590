"""Builds the `BatchEncoding` of a call, with no Python for each token and little for each text.

Most programs read only ids and masks. So offsets and word ids, which cost more than those, are
worked out when something first asks for the result's encodings.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from transformers import tokenization_utils_base as base

from ..._tokenizer.tokenizer import Tokenizer
from .encoding import Encoding, recast

#: Each column that needs no offsets, and how to read it from an encoding.
COLUMNS: dict[str, Callable[[Any], Any]] = {
    "input_ids": attrgetter("ids"),
    "token_type_ids": attrgetter("type_ids"),
    "attention_mask": attrgetter("attention_mask"),
    "special_tokens_mask": attrgetter("special_tokens_mask"),
    "length": len,
}
_ARRAYS = frozenset({"input_ids", "token_type_ids", "attention_mask"})
_SOURCE = "_tokenloom_source"


def lists(tokenizer: Tokenizer, inputs: list[Any], specials: bool, names: list[str]) -> Any:
    """A list for each of these columns, with one item for each input."""
    encodings = tokenizer.encode_batch_fast(inputs, False, specials)
    columns = {name: [*map(COLUMNS[name], encodings)] for name in names}
    return batch_encoding(columns, tokenizer, inputs, specials)


def arrays(tokenizer: Tokenizer, inputs: list[Any], specials: bool, names: list[str]) -> Any:
    """A NumPy array for each of these columns, or None if only lists can give them."""
    padding = tokenizer.padding
    if not (_ARRAYS.issuperset(names) and (padding or len(inputs) == 1)):
        return None
    made = tokenizer.encode_arrays(
        inputs, add_special_tokens=specials, padding=None if padding else False
    )
    # Rows that outgrow a fixed length stay ragged, and an empty array's type goes by the version.
    width = made.input_ids.shape[1]
    if width == 0 or (padding and padding["length"] not in (None, width)):
        return None
    return batch_encoding({name: made[name] for name in names}, tokenizer, inputs, specials)


def batch_encoding(
    columns: dict[str, Any], tokenizer: Tokenizer, inputs: list[Any], specials: bool
) -> Any:
    """The result with these columns. The other arguments give its encodings, if asked for."""
    result = object.__new__(base.BatchEncoding)
    result.__dict__ = {"data": columns, _SOURCE: (tokenizer, inputs, specials)}
    return result


class _Deferred:
    """An attribute of `BatchEncoding` that is set when first read. Other results have their own."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, result: Any, kind: type) -> Any:
        if result is None:
            return self
        state = vars(result)
        if source := state.get(_SOURCE):
            tokenizer, inputs, specials = source
            encodings = recast(tokenizer.encode_batch(inputs, False, specials))
            state.setdefault("_encodings", encodings)
            state.setdefault("_n_sequences", encodings[0].n_sequences)
            state.pop(_SOURCE, None)
        if self._name not in state:
            raise AttributeError(self._name)
        return state[self._name]


def install() -> None:
    for name in ("_encodings", "_n_sequences"):
        setattr(base.BatchEncoding, name, _Deferred(name))
    # `BatchEncoding(data, encoding)` tells one encoding from a list of them by this class.
    vars(base)["EncodingFast"] |= Encoding
