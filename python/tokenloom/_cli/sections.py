"""A long document in sections, so that a command holds the tokens of only one at a time.

The engine says where a text can be cut with no effect on its tokens. A text that has no such place
stays whole.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .._tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

#: A section has at least this many characters, unless it is the last.
SECTION = 1 << 20
#: Cuts are looked for in a window of so many characters, at every stride.
_WINDOW, _STRIDE = 1 << 10, 1 << 16


class Section(NamedTuple):
    """The `text` of a document from the character `start` on."""

    start: int
    text: str
    #: The words just before. A tokenizer may put a space at the start of a text, so these are
    #: encoded with `text`, and their tokens are dropped.
    lead: str = ""

    def size(self, tokenizer: Tokenizer, add_special: bool) -> int:
        """Its number of tokens. Those that go around the document count in the first section."""
        dropped = tokenizer.count(self.lead, add_special) if self.lead else 0
        return tokenizer.count(self.lead + self.text, add_special) - dropped

    def ids(self, tokenizer: Tokenizer) -> NDArray[numpy.uint32]:
        flat = tokenizer.encode_flat([self.lead + self.text], add_special_tokens=False)
        return flat.ids[tokenizer.count(self.lead, False) :]

    def offsets(self, tokenizer: Tokenizer) -> NDArray[numpy.int64]:
        """Each token's start and end in the document."""
        flat = tokenizer.encode_flat([self.lead + self.text], False, offsets=True)
        assert flat.offsets is not None
        own = flat.offsets[tokenizer.count(self.lead, False) :].astype("int64")
        own += self.start - len(self.lead)
        return own


def has_long(texts: Iterable[str]) -> bool:
    """Whether any of the texts is worth taking in sections."""
    return max(map(len, texts), default=0) > SECTION


def sections(tokenizers: Sequence[Tokenizer], pieces: Iterable[str]) -> Iterator[Section]:
    """The document that `pieces` make up, cut where none of the tokenizers can tell."""
    held: list[str] = []
    start, size, lead = 0, 0, ""
    for piece in pieces:
        done = 0
        while cuts := _cuts(tokenizers, piece, done + max(SECTION - size, 0)):
            text = "".join([*held, piece[done : cuts.stop]])
            yield Section(start, text, lead)
            start, lead, held, size, done = start + len(text), piece[cuts], [], 0, cuts.stop
        held.append(piece[done:])
        size += len(piece) - done
    text = "".join(held)
    held.clear()
    yield Section(start, text, lead)


def _cuts(tokenizers: Sequence[Tokenizer], text: str, start: int) -> slice | None:
    """A few words from `start` on, with a cut at each end."""
    for at in range(start, len(text), _STRIDE):
        found = [set(each._native.cuts(text[at : at + _WINDOW])) for each in tokenizers]
        if len(shared := set.intersection(*found)) > 1:
            return slice(at + min(shared), at + max(shared))
    return None
