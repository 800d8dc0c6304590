"""Compares two tokenizers on one corpus.

Unrelated vocabularies share no ids, so what is compared first is where each cuts the text.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy

from .._arrays import FlatEncoding
from .._tokenizer import Tokenizer
from .._view.pieces import Token, tokens_of
from .inputs import Batch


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
        wants_offsets = len(self.cuts) < self.limit
        a, b = (each.encode_flat(batch.texts, False, wants_offsets) for each in self.tokenizers)
        self.documents += len(batch.texts)
        self.bytes += sum(len(text.encode()) for text in batch.texts)
        self.tokens = (self.tokens[0] + len(a.ids), self.tokens[1] + len(b.ids))
        for index, text in enumerate(batch.texts):
            if numpy.array_equal(a[index], b[index]):
                continue
            self.differing_documents += 1
            if len(self.cuts) < self.limit and (
                len(self.ids) < self.limit or _ends(a, index) != _ends(b, index)
            ):
                self._search(batch.place(index), text)

    def _search(self, place: str, text: str) -> None:
        a, b = (tokens_of(each.encode(text, add_special_tokens=False)) for each in self.tokenizers)
        for left, right in _stretches(a, b):
            if [token.end for token in left] != [token.end for token in right]:
                found = self.cuts
            elif [token.id for token in left] != [token.id for token in right]:
                found = self.ids
            else:
                continue
            if len(found) < self.limit:
                start = min(token.start for token in left + right)
                end = max(token.end for token in left + right)
                found.append(Difference(place, text, start, end, (left, right)))
            if len(self.cuts) == self.limit:
                return


def _ends(flat: FlatEncoding, index: int) -> bytes:
    assert flat.offsets is not None
    return flat.offsets[flat.bounds[index] : flat.bounds[index + 1], 1].tobytes()


def _stretches(a: list[Token], b: list[Token]) -> Iterator[tuple[list[Token], list[Token]]]:
    """Both lists, divided wherever both have a token's end.

    Ends are compared rather than starts, since tokenizers disagree on whose a leading space is.
    """
    i = j = 0
    for end in sorted({token.end for token in a} & {token.end for token in b}):
        first, second = i, j
        while i < len(a) and a[i].end <= end:
            i += 1
        while j < len(b) and b[j].end <= end:
            j += 1
        yield a[first:i], b[second:j]
    yield a[i:], b[j:]
