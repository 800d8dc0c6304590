"""Measures what a tokenizer makes of a sample of text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._tokenizer import Tokenizer
from .inputs import Batch
from .loading import unknown_id

#: The characters shown on each side of a place where decoding changes the text.
_BEFORE, _AFTER = 20, 30


@dataclass(frozen=True)
class Change:
    """A place where decoding does not give the text back. `offset` counts characters."""

    place: str
    offset: int
    text: str
    decoded: str


class Sample:
    """Running totals. The tokens that the post-processor adds are in none of them."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer, self.unknown_id = tokenizer, unknown_id(tokenizer)
        self.documents = self.bytes = self.characters = self.tokens = 0
        self.unknown_tokens = self.changed_documents = 0
        self.first_change: Change | None = None

    def add(self, batch: Batch) -> None:
        flat = self.tokenizer.encode_flat(batch.texts, add_special_tokens=False)
        self.documents += len(flat)
        self.tokens += len(flat.ids)
        if self.unknown_id is not None:
            self.unknown_tokens += int((flat.ids == self.unknown_id).sum())
        for index, (text, ids) in enumerate(zip(batch.texts, flat, strict=True)):
            self.bytes += len(text.encode())
            self.characters += len(text)
            decoded = self.tokenizer.decode(ids, skip_special_tokens=False)
            if decoded != text:
                self.changed_documents += 1
                self.first_change = self.first_change or _change(batch.place(index), text, decoded)

    def to_dict(self) -> dict[str, Any]:
        def per_token(amount: int) -> float | None:
            return amount / self.tokens if self.tokens else None

        return {
            "documents": self.documents,
            "bytes": self.bytes,
            "characters": self.characters,
            "tokens": self.tokens,
            "bytes_per_token": per_token(self.bytes),
            "characters_per_token": per_token(self.characters),
            "unknown_tokens": self.unknown_tokens,
            "unknown_rate": per_token(self.unknown_tokens),
            "round_trip": not self.changed_documents,
            "changed_documents": self.changed_documents,
            "first_change": self.first_change and vars(self.first_change),
        }


def _change(place: str, text: str, decoded: str) -> Change:
    unequal = (at for at, (a, b) in enumerate(zip(text, decoded, strict=False)) if a != b)
    offset = next(unequal, min(len(text), len(decoded)))
    window = slice(max(offset - _BEFORE, 0), offset + _AFTER)
    return Change(place, offset, text[window], decoded[window])
