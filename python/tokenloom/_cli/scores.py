"""The figures by which `compare` ranks tokenizers: those of a sample, and the vocabulary's use."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.typing import NDArray

from .._tokenizer.tokenizer import Tokenizer
from .sample import Sample
from .sections import SECTION

_COUNTS = ("documents", "bytes", "characters", "tokens", "unknown_tokens", "changed_documents")


class Scores(Sample):
    """A `Sample` that also knows which ids it has met."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__(tokenizer)
        self.used: set[int] = set()

    def _count(self, texts: list[str], ids: NDArray[Any]) -> None:
        super()._count(texts, ids)
        self.used.update(numpy.unique(ids).tolist())

    def include(self, other: Scores) -> None:
        """Add what the same tokenizer made of another text."""
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.first_change = self.first_change or other.first_change
        self.used |= other.used

    def summary(self, words: int) -> dict[str, Any]:
        size = self.tokenizer.get_vocab_size()
        unused = size - len(self.used)
        return self.to_dict() | {
            "tokens_per_word": self.tokens / words if words else None,
            "vocab_size": size,
            "unused_tokens": unused,
            "unused_rate": unused / size if size else None,
        }


def count_words(text: str) -> int:
    """As `len(text.split())`, without a list of all the words of a long text."""
    words = 0
    for start in range(0, len(text), SECTION):
        is_cut = start > 0 and not (text[start - 1].isspace() or text[start].isspace())
        words += len(text[start : start + SECTION].split()) - is_cut
    return words
