"""The result of reading a corpus, from which any number of vocabularies can be learned."""

from __future__ import annotations

import json
import numbers
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .._checks import arguments
from .._checks.arguments import StrPath
from .._native import objects
from .._native.tokenizers import native_tokenizer

if TYPE_CHECKING:
    from typing_extensions import Self


class WordCounts:
    """How often each word of a corpus occurs, spelled as the model sees it (`Ġthe`).

    `Tokenizer.count_words` makes them, and `Tokenizer.train_from_counts` learns from them. They
    read like a `collections.Counter`, add with `+`, `+=` and `sum`, and can be saved or pickled.
    Counts fit together only if one normalizer and pre-tokenizer made them.

    `counts * 2.5` weighs a corpus. Each count is rounded up or down, so that the total is right.

    Args:
        counts: How often each word occurs, as in a frequency list.
        tokenizer: Its stages split and spell the words, which may then be any text. Without it,
            they must be spelled as the model sees them.
    """

    _native: Any

    def __init__(self, counts: Mapping[str, int] | WordCounts, tokenizer: Any = None) -> None:
        if not isinstance(counts, Mapping | WordCounts):
            raise arguments.wrong_type(counts, "counts", "a dict from words to their counts")
        splitter = None if tokenizer is None else native_tokenizer(tokenizer, "tokenizer")
        entries = [
            (arguments.text(word, "a word"), arguments.natural(count, f"the count of {word!r}", 64))
            for word, count in counts.items()
        ]
        self._native = objects.WordCounts.from_entries(json.dumps(entries), splitter)

    @classmethod
    def _from_native(cls, native: Any) -> Self:
        counts = cls.__new__(cls)
        counts._native = native
        return counts

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that `save` wrote."""
        return cls._from_native(objects.WordCounts.load(arguments.path(path)))

    def save(self, path: StrPath) -> None:
        """Write the counts as JSON Lines. If that fails, an old file is left as it was."""
        self._native.save(arguments.path(path))

    def total(self) -> int:
        """The number of words, with repeats. `len` gives the number of distinct ones."""
        return int(self._native.total())

    def most_common(self, n: int | None = None) -> list[tuple[str, int]]:
        """The `n` commonest words, or all of them, each with its count."""
        limit = len(self) if n is None else arguments.natural(n, "n", 64)
        return [(word, count) for word, count in json.loads(self._native.most_common(limit))]

    def items(self) -> list[tuple[str, int]]:
        """Every word with its count, commonest first."""
        return self.most_common()

    def keys(self) -> list[str]:
        """Every word, in the same order."""
        return [word for word, _ in self.most_common()]

    def values(self) -> list[int]:
        """Every count, in the same order."""
        return [count for _, count in self.most_common()]

    def __len__(self) -> int:
        return int(self._native.distinct())

    def __getitem__(self, word: str) -> int:
        return int(self._native.get(arguments.text(word, "a word")))

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self[word] > 0

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, WordCounts):
            return NotImplemented
        return self.__getstate__() == other.__getstate__()

    def __iadd__(self, other: WordCounts) -> Self:
        if not isinstance(other, WordCounts):
            return NotImplemented
        self._native.add(other._native)
        return self

    def __add__(self, other: WordCounts) -> Self:
        return self.__copy__().__iadd__(other)

    def __radd__(self, zero: int) -> Self:
        # `sum` starts from 0.
        return self.__copy__() if zero == 0 else NotImplemented

    def __mul__(self, weight: float) -> Self:
        if not isinstance(weight, numbers.Real):
            return NotImplemented
        return self._from_native(self._native.scaled(float(weight)))

    __rmul__ = __mul__

    def __copy__(self) -> Self:
        return self._from_native(self._native.duplicate())

    def __getstate__(self) -> bytes:
        return bytes(self._native.to_bytes())

    def __setstate__(self, state: bytes) -> None:
        self._native = objects.WordCounts.from_bytes(state)

    def __repr__(self) -> str:
        return f"WordCounts({len(self):,} distinct words, {self.total():,} in all)"
