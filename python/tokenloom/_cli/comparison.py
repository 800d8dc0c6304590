"""Compares two tokenizers on one corpus.

Unrelated vocabularies share no ids, so what is compared first is where each cuts the text.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy
from numpy.typing import NDArray

from .._results.arrays import FlatEncoding
from .._tokenizer.tokenizer import Tokenizer
from .._view.pieces import Token
from .inputs import Batch
from .sections import has_long, sections

Numbers: TypeAlias = NDArray[numpy.integer[Any]]


class Difference(NamedTuple):
    """A stretch of a document, in characters, and each tokenizer's tokens for it."""

    place: str
    document: str
    start: int
    end: int
    tokens: tuple[list[Token], list[Token]]


class Comparison:
    """Running totals, and the first `limit` differences of each kind.

    The tokens that a post-processor adds are no part of it.
    """

    def __init__(self, first: Tokenizer, second: Tokenizer, limit: int) -> None:
        self.tokenizers, self.limit = (first, second), limit
        self.documents = self.bytes = self.differing_documents = 0
        self.tokens = (0, 0)
        #: Where the text is cut differently, and where only the ids differ.
        self.cuts: list[Difference] = []
        self.ids: list[Difference] = []

    def add(self, batch: Batch) -> None:
        self.documents += len(batch.texts)
        if has_long(batch.texts):
            for index, text in enumerate(batch.texts):
                self._add_in_sections(batch.place(index), text)
            return
        wants_offsets = len(self.cuts) < self.limit
        a, b = (each.encode_flat(batch.texts, False, wants_offsets) for each in self.tokenizers)
        self.bytes += sum(len(text.encode()) for text in batch.texts)
        self.tokens = (self.tokens[0] + len(a.ids), self.tokens[1] + len(b.ids))
        for index, text in enumerate(batch.texts):
            if numpy.array_equal(a[index], b[index]):
                continue
            self.differing_documents += 1
            if len(self.cuts) < self.limit:
                left, right = (
                    _Side.of(each, flat[index], _offsets(flat, index))
                    for each, flat in zip(self.tokenizers, (a, b), strict=True)
                )
                self._search(batch.place(index), text, left, right)

    def _add_in_sections(self, place: str, text: str) -> None:
        differs = False
        for section in sections(self.tokenizers, [text]):
            a, b = map(section.ids, self.tokenizers)
            self.bytes += len(section.text.encode())
            self.tokens = (self.tokens[0] + len(a), self.tokens[1] + len(b))
            if numpy.array_equal(a, b):
                continue
            differs = True
            if len(self.cuts) < self.limit:
                left, right = (
                    _Side.of(each, ids, section.offsets(each))
                    for each, ids in zip(self.tokenizers, (a, b), strict=True)
                )
                self._search(place, text, left, right)
        self.differing_documents += differs

    def _search(self, place: str, text: str, a: _Side, b: _Side) -> None:
        is_cut_alike = numpy.array_equal(a.ends, b.ends)
        found = self.ids if is_cut_alike else self.cuts
        keys = (a.ids, b.ids) if is_cut_alike else (a.ends, b.ends)
        for first, second in islice(_stretches(keys, a.ends, b.ends), self.limit - len(found)):
            left, right = a.tokens(first), b.tokens(second)
            start = min(token.start for token in left + right)
            end = max(token.end for token in left + right)
            found.append(Difference(place, text, start, end, (left, right)))


class _Side(NamedTuple):
    """One tokenizer's tokens for one document, which may be too many to make objects of."""

    tokenizer: Tokenizer
    ids: Numbers
    offsets: Numbers
    #: Never falling. Ends are compared rather than starts, since tokenizers disagree on whose a
    #: leading space is.
    ends: Numbers

    @classmethod
    def of(cls, tokenizer: Tokenizer, ids: Numbers, offsets: Numbers) -> _Side:
        return cls(tokenizer, ids, offsets, numpy.maximum.accumulate(offsets[:, 1]))

    def tokens(self, stretch: slice) -> list[Token]:
        rows = zip(self.ids[stretch].tolist(), self.offsets[stretch].tolist(), strict=True)
        return [Token(id, self.tokenizer.id_to_token(id) or "", *span) for id, span in rows]


def _offsets(flat: FlatEncoding, index: int) -> Numbers:
    assert flat.offsets is not None
    return flat.offsets[flat.bounds[index] : flat.bounds[index + 1]]


def _stretches(
    keys: tuple[Numbers, Numbers], a: Numbers, b: Numbers
) -> Iterator[tuple[slice, slice]]:
    """Each run of tokens from where `keys` differ to where the ends `a` and `b` agree again."""
    i = j = 0
    while True:
        both = min(len(a) - i, len(b) - j)
        unequal = keys[0][i : i + both] != keys[1][j : j + both]
        alike = int(unequal.argmax()) if unequal.any() else both
        if (i + alike, j + alike) == (len(a), len(b)):
            return
        # Tokens that share a character have one end, and stay together.
        while alike and a[i + alike - 1] in (*a[i + alike :][:1], *b[j + alike :][:1]):
            alike -= 1
        i, j = first, second = i + alike, j + alike
        while i < len(a) and j < len(b) and a[i] != b[j]:
            i, j = (i + 1, j) if a[i] < b[j] else (i, j + 1)
        if i < len(a) and j < len(b):
            i, j = int(a.searchsorted(a[i], "right")), int(b.searchsorted(b[j], "right"))
        else:
            i, j = len(a), len(b)
        yield slice(first, i), slice(second, j)
