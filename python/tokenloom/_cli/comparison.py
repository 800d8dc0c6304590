"""Compares two tokenizers on one corpus.

Unrelated vocabularies share no ids, so what is compared first is where each cuts the text.
"""

from __future__ import annotations

import unicodedata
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
            is_passed_over = any(not side or side[0].start > start for side in (left, right))
            if is_passed_over and composes(text[max(start - 1, 0) : start + 1]):
                # A character that was composed has the offsets of its first part alone.
                left, right = a.tokens(a.with_letter(first)), b.tokens(b.with_letter(second))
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

    def with_letter(self, stretch: slice) -> slice:
        """The stretch, and the tokens of the character before it."""
        if not stretch.start:
            return stretch
        return slice(int(self.ends.searchsorted(self.ends[stretch.start - 1])), stretch.stop)

    def tokens(self, stretch: slice) -> list[Token]:
        rows = zip(self.ids[stretch].tolist(), self.offsets[stretch].tolist(), strict=True)
        return [Token(id, self.tokenizer.id_to_token(id) or "", *span) for id, span in rows]


def shared_start(first: str, second: str) -> int:
    """How many characters at the start of two texts are alike."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


def composes(pair: str) -> bool:
    """Whether a normalizer could make one character of these two."""
    if len(pair) < 2:
        return False
    return unicodedata.category(pair[1])[0] == "M" or len(unicodedata.normalize("NFKC", pair)) == 1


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
