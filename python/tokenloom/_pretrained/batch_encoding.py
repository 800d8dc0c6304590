"""What calling an `AutoTokenizer` gives."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .._checks.arguments import choice
from .._results.encoding import Encoding
from ..errors import MissingDependencyError, OptionError


class Span(NamedTuple):
    """A range of tokens or of characters."""

    start: int
    end: int


class BatchEncoding(dict[str, Any]):
    """A model's inputs by name, as transformers gives them. Each key is an attribute too.

    `batch[i]` is the `Encoding` of a row. The methods that map between tokens, words and characters
    take an index into the first row, or a row and then an index.
    """

    def __init__(
        self,
        data: Mapping[str, Any] | None = None,
        encodings: list[Encoding] | Callable[[], list[Encoding]] | None = None,
    ) -> None:
        super().__init__(data or {})
        #: Most programs never ask for offsets or words, so they may be worked out late.
        self._encodings = encodings

    @property
    def encodings(self) -> list[Encoding] | None:
        """The `Encoding` of each row, or None for what `pad` or a chat gave."""
        if callable(encodings := self._encodings):
            encodings = self._encodings = encodings()
        return encodings

    @property
    def data(self) -> dict[str, Any]:
        """The inputs by name."""
        return self

    @property
    def is_fast(self) -> bool:
        """Whether it has encodings."""
        return self._encodings is not None

    @property
    def n_sequences(self) -> int | None:
        """The number of texts in a row: two for pairs."""
        return self.encodings[0].n_sequences if self.encodings else None

    def __missing__(self, key: object) -> Any:
        if isinstance(key, str):
            raise KeyError(key)
        return self._row(key)

    def __getitem__(self, key: str | int | slice) -> Any:
        if not isinstance(key, slice):
            return super().__getitem__(key)  # type: ignore[index]
        return self._row(key) if self.is_fast else {name: rows[key] for name, rows in self.items()}

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"'BatchEncoding' object has no attribute {name!r}")
        return self[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self), self.encodings)

    def copy(self) -> BatchEncoding:
        """A shallow copy."""
        return type(self)(self, self._encodings)

    def _row(self, index: Any) -> Any:
        if (encodings := self.encodings) is None:
            raise OptionError("only a call's result knows its tokens, not that of pad or a chat")
        return encodings[index]

    def _ask(self, question: str, first: int, second: int | None, *more: int) -> Any:
        row, index = (0, first) if second is None else (first, second)
        return getattr(self._row(row), question)(index, *more)

    def tokens(self, batch_index: int = 0) -> list[str]:
        """The tokens of a row."""
        return [*self._row(batch_index).tokens]

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        """The word that each token of a row came from, or None."""
        return [*self._row(batch_index).word_ids]

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """Which text of a pair each token of a row came from, or None."""
        return [*self._row(batch_index).sequence_ids]

    def token_to_sequence(self, batch_or_token_index: int, token_index: int | None = None) -> Any:
        """Which text of a pair a token came from."""
        return self._ask("token_to_sequence", batch_or_token_index, token_index)

    def token_to_word(self, batch_or_token_index: int, token_index: int | None = None) -> Any:
        """The word that a token came from."""
        return self._ask("token_to_word", batch_or_token_index, token_index)

    def token_to_chars(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> Span | None:
        """A token's place in its text."""
        return _span(self._ask("token_to_chars", batch_or_token_index, token_index))

    def word_to_tokens(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> Span | None:
        """A word's tokens."""
        return _span(self._ask("word_to_tokens", batch_or_word_index, word_index, sequence_index))

    def word_to_chars(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> Span | None:
        """A word's place in its text."""
        return _span(self._ask("word_to_chars", batch_or_word_index, word_index, sequence_index))

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> Any:
        """The token that covers a character."""
        return self._ask("char_to_token", batch_or_char_index, char_index, sequence_index)

    def char_to_word(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> Any:
        """The word that covers a character."""
        return self._ask("char_to_word", batch_or_char_index, char_index, sequence_index)

    def convert_to_tensors(
        self, tensor_type: str | None = None, prepend_batch_axis: bool = False
    ) -> BatchEncoding:
        """Turn each input into a NumPy array for "np", or a PyTorch tensor for "pt"."""
        if tensor_type is not None:
            kind = choice(tensor_type, "return_tensors", ("np", "pt"))
            convert = _array if kind == "np" else _tensor
            for name, rows in self.items():
                self[name] = convert([rows] if prepend_batch_axis else rows, name)
        return self

    def to(self, device: Any, *, non_blocking: bool = False) -> BatchEncoding:
        """Move the tensors to a PyTorch device."""
        for name, rows in self.items():
            if hasattr(rows, "to"):
                self[name] = rows.to(device=device, non_blocking=non_blocking)
        return self


def _span(ends: tuple[int, int] | None) -> Span | None:
    return None if ends is None else Span(*ends)


def _is_ragged(rows: Any) -> bool:
    is_nested = isinstance(rows, list) and bool(rows) and isinstance(rows[0], (list, tuple))
    return is_nested and len({*map(len, rows)}) > 1


def _array(rows: Any, name: str) -> Any:
    """Rows of different lengths make an array of arrays."""
    import numpy

    if _is_ragged(rows):
        return numpy.array([_array(row, name) for row in rows], object)
    array = numpy.asarray(rows)
    return array if array.size else array.astype("int64")


def _tensor(rows: Any, name: str) -> Any:
    if _is_ragged(rows):
        raise OptionError(
            f"the rows of {name} differ in length, so they make no tensor: "
            "pass padding=True, and truncation=True too if the length is fixed"
        )
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        raise MissingDependencyError('"pt" needs PyTorch: install torch, or use "np"') from error
    array = _array(rows, name)
    # A list of floats makes a tensor of PyTorch's own width, which is less than NumPy's.
    return torch.from_numpy(array) if array.dtype == "int64" else torch.as_tensor(rows)
