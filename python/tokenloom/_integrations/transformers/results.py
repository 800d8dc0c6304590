"""Builds the `BatchEncoding` of a call, with no Python for each token and little for each text.

Most programs read only ids and masks. So offsets and word ids, which cost more than those, are
worked out when something first asks for the result's encodings.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy
from transformers import tokenization_utils_base as base

from ..._native.builtins import list_ids
from ..._tokenizer.tokenizer import Tokenizer
from .encoding import Encoding, recast

#: Each column that needs no offsets, and how to read it from an encoding.
_COLUMNS: dict[str, Callable[[Any], Any]] = {
    "input_ids": attrgetter("ids"),
    "token_type_ids": attrgetter("type_ids"),
    "attention_mask": attrgetter("attention_mask"),
    "special_tokens_mask": attrgetter("special_tokens_mask"),
    "length": len,
}
_ARRAYS = frozenset({"input_ids", "token_type_ids", "attention_mask"})
_FILLERS = {"token_type_ids": [0], "attention_mask": [1]}
#: Fewer characters than this are encoded before a batch could be set up.
_WORTH_A_BATCH = 2000
_JOB = "_tokenloom_job"


class Job(NamedTuple):
    """The inputs of one call, and a tokenizer that has the call's settings."""

    tokenizer: Tokenizer
    #: Texts, or pairs of them.
    inputs: list[Any]
    add_special_tokens: bool
    is_padded: bool

    def lists(self, names: Collection[str]) -> dict[str, Any]:
        """A list for each of these columns, with one item for each input."""
        if not self._follow_from_ids(names):
            encodings = self.tokenizer.encode_batch_fast(
                self.inputs, False, self.add_special_tokens
            )
            return {name: [*map(_COLUMNS[name], encodings)] for name in names}
        rows = self._ids()
        columns = {"input_ids": rows}
        for name, filler in _FILLERS.items():
            if name in names:
                columns[name] = [filler * len(ids) for ids in rows]
        return columns

    def arrays(self, names: Collection[str]) -> dict[str, Any] | None:
        """A NumPy array for each of these columns, or None if transformers must make them."""
        if not _ARRAYS.issuperset(names):
            return None
        if len(self.inputs) == 1:
            arrays = {name: numpy.array(rows, "int64") for name, rows in self.lists(names).items()}
        elif padding := self.tokenizer.padding:
            made = self.tokenizer.encode_arrays(
                self.inputs, add_special_tokens=self.add_special_tokens
            )
            # Rows that outgrow a fixed length stay ragged.
            if padding["length"] not in (None, made.input_ids.shape[1]):
                return None
            arrays = {name: made[name] for name in names}
        else:
            return None
        # An empty array's type goes by the version of transformers.
        return arrays if arrays["input_ids"].size else None

    def result(self, columns: dict[str, Any]) -> Any:
        """The `BatchEncoding` with these columns."""
        result = object.__new__(base.BatchEncoding)
        result.__dict__ = {"data": columns, _JOB: self}
        return result

    def _follow_from_ids(self, names: Collection[str]) -> bool:
        """Whether the other columns are all ones or zeros, as they are for most unpadded texts."""
        first = self.inputs[0]
        if self.is_padded or type(first) is not str or not _ARRAYS.issuperset(names):
            return False
        if "token_type_ids" not in names:
            return True
        if len(self.inputs) == 1:
            return False
        # Every text has the type ids of any that has tokens of its own.
        (sample,) = self.tokenizer.encode_batch_fast([first], False, self.add_special_tokens)
        return not (all(sample.special_tokens_mask) or any(sample.type_ids))

    def _ids(self) -> list[list[int]]:
        tokenizer, texts, specials, _ = self
        if len(texts) == 1 or sum(map(len, texts)) < _WORTH_A_BATCH:
            return [tokenizer.encode_ids(text, specials) for text in texts]
        flat = tokenizer.encode_flat(texts, specials)
        address, size = flat.ids.ctypes.data, flat.ids.itemsize
        # NumPy's `tolist` would make a new `int` for each token.
        spans = pairwise(flat.bounds.tolist())
        return [list_ids(address + size * start, end - start) for start, end in spans]


def one_row_arrays(columns: dict[str, list[int]]) -> dict[str, Any]:
    return {name: numpy.array([row], "int64") for name, row in columns.items()}


class _Deferred:
    """An attribute of `BatchEncoding` that is set when first read. Other results have their own."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, result: Any, kind: type) -> Any:
        if result is None:
            return self
        state = vars(result)
        if job := state.get(_JOB):
            encodings = recast(
                job.tokenizer.encode_batch(job.inputs, False, job.add_special_tokens)
            )
            state.setdefault("_encodings", encodings)
            state.setdefault("_n_sequences", encodings[0].n_sequences)
            state.pop(_JOB, None)
        if self._name not in state:
            raise AttributeError(self._name)
        return state[self._name]


def install() -> None:
    for name in ("_encodings", "_n_sequences"):
        setattr(base.BatchEncoding, name, _Deferred(name))
    # `BatchEncoding(data, encoding)` tells one encoding from a list of them by this class.
    vars(base)["EncodingFast"] |= Encoding
