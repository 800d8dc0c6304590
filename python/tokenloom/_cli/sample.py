"""Measures what a tokenizer makes of a sample of text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._tokenizer.tokenizer import Tokenizer
from .inputs import Batch
from .loading import unknown_id
from .sections import has_long, sections
from .spelling import spelled

if TYPE_CHECKING:
    from numpy.typing import NDArray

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
        self.documents += len(batch.texts)
        self.characters += sum(map(len, batch.texts))
        decodings: Iterable[Iterable[str]]
        if has_long(batch.texts):
            decodings = map(self._decode_in_sections, batch.texts)
        else:
            flat = self.tokenizer.encode_flat(batch.texts, add_special_tokens=False)
            self._count(batch.texts, flat.ids)
            decodings = ([spelled(self.tokenizer, ids, keep_special=True)] for ids in flat)
        for index, (text, decoded) in enumerate(zip(batch.texts, decodings, strict=True)):
            agreed, rest = _compare(text, decoded)
            if rest or agreed < len(text):
                self.changed_documents += 1
                if not self.first_change:
                    self.first_change = _change(batch.place(index), text, agreed, rest)

    def _count(self, texts: list[str], ids: NDArray[Any]) -> None:
        self.bytes += sum(len(text.encode()) for text in texts)
        self.tokens += len(ids)
        if self.unknown_id is not None:
            self.unknown_tokens += int((ids == self.unknown_id).sum())

    def _decode_in_sections(self, text: str) -> Iterator[str]:
        """Count a text's tokens, and give what they decode to, in pieces."""
        stream = self.tokenizer.decode_stream(skip_special_tokens=False)
        for section in sections([self.tokenizer], [text]):
            self._count([section.text], ids := section.ids(self.tokenizer))
            yield stream.step(ids) or ""
        yield stream.finish()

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


def _compare(text: str, decoded: Iterable[str]) -> tuple[int, str]:
    """How far whole pieces of `decoded` agree with the text, and enough of what follows to show."""
    agreed, rest, beyond = 0, "", ""
    for piece in decoded:
        if rest:
            beyond += piece[: _AFTER - len(beyond)]
        elif text.startswith(piece, agreed):
            agreed += len(piece)
        else:
            rest = piece
    return agreed, rest + beyond


def _change(place: str, text: str, agreed: int, rest: str) -> Change:
    pairs = zip(text[agreed : agreed + len(rest)], rest, strict=False)
    alike = next((at for at, (a, b) in enumerate(pairs) if a != b), len(rest))
    offset = min(agreed + alike, len(text))
    before = text[max(offset - _BEFORE, 0) : offset]
    after = rest[offset - agreed :][:_AFTER]
    return Change(place, offset, before + text[offset : offset + _AFTER], before + after)
