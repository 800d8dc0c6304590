"""Lays tokens over the text that they came from, as a row of pieces to colour.

Pieces show the text itself, never the vocabulary's spelling of it, and never divide a character:
tokens that share one, such as the bytes of an emoji, share a piece.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from .._results.encoding import Encoding

#: How byte-level and SentencePiece vocabularies spell a space.
_SPACE_MARKS = "Ġ▁"
_UNKNOWN_SPELLINGS = ("[UNK]", "<unk>")
_JOINER = "\u200d"
#: Of the text that truncation cut off, this many characters are shown.
_MARGIN = 40


#: One text or a pair, each whole or in words.
Texts: TypeAlias = Sequence[str | Sequence[str]]


class Token(NamedTuple):
    """One token, with its offsets in characters."""

    id: int
    spelling: str
    start: int
    end: int


class Piece(NamedTuple):
    """A stretch of the display.

    Its kind is "text" for text with its tokens, "unknown" if the vocabulary lacks that text,
    "gap" for text that gave no token, and "label" for a token that stands for no text.
    """

    kind: Literal["text", "unknown", "gap", "label"]
    text: str
    tokens: Sequence[Token] = ()


def _tokens(encoding: Encoding) -> list[Token]:
    rows = zip(encoding.ids, encoding.tokens, encoding.offsets, strict=True)
    return [Token(id, spelling, start, end) for id, spelling, (start, end) in rows]


def caption(tokens: int, characters: int | None, limit: int) -> str:
    """How many tokens there are, from how many characters, and whether all are shown."""
    counts = {"token": tokens}
    if characters is not None:
        counts["character"] = characters
    sizes = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    return sizes if tokens <= limit else f"{sizes}; the first {limit:,} tokens are shown"


def pieces_of(encoding: Encoding, texts: Texts, unknown_id: int | None = None) -> list[Piece]:
    """The pieces of an encoding of `texts`. With no texts, each token is shown as it is spelled."""
    tokens, word_ids = _tokens(encoding), encoding.word_ids
    added, sequence_ids = encoding.special_tokens_mask, encoding.sequence_ids
    if not texts:
        return [
            Piece("label" if is_added else "text", token.spelling, [token])
            for token, is_added in zip(tokens, added, strict=True)
        ]
    pieces: list[Piece] = []
    for sequence, run in groupby(
        range(len(tokens)), lambda i: None if added[i] else sequence_ids[i]
    ):
        if sequence is None or sequence >= len(texts):
            pieces += [Piece("label", tokens[i].spelling, [tokens[i]]) for i in run]
        elif isinstance(text := texts[sequence], str):
            pieces += _lay(text, [(tokens[i], 0) for i in run])
        else:  # Offsets count from the start of each word.
            starts = dict(enumerate(accumulate((len(word) + 1 for word in text), initial=0)))
            placed = [(tokens[i], starts.get(word_ids[i] or 0, 0)) for i in run]
            pieces += _lay(" ".join(text), placed)
    return [_flag_unknown(piece, unknown_id) for piece in pieces]


def pieces_between(text: str, tokens: Sequence[Token], start: int, end: int) -> list[Piece]:
    """The pieces of `text[start:end]`, which `tokens` came from."""
    pieces = _lay(text[start:end], [(token, -start) for token in tokens])
    return [_flag_unknown(_with_base(piece), None) for piece in pieces]


def _with_base(piece: Piece) -> Piece:
    """A mark that is cut off from its letter sits on a dotted circle, as in Unicode's charts."""
    is_bare = piece.text and unicodedata.category(piece.text[0]).startswith("M")
    return piece._replace(text="\N{DOTTED CIRCLE}" + piece.text) if is_bare else piece


def _flag_unknown(piece: Piece, unknown_id: int | None) -> Piece:
    found = any(t.id == unknown_id or t.spelling in _UNKNOWN_SPELLINGS for t in piece.tokens)
    return piece._replace(kind="unknown") if found and piece.kind == "text" else piece


def _lay(text: str, tokens: list[tuple[Token, int]]) -> Iterator[Piece]:
    """The pieces of one text. Each token comes with the position that its offsets count from."""
    group: list[Token] = []
    opened = done = 0
    for index, (token, base) in enumerate(tokens):
        start, end = _extent(text, token, base, done)
        if group and start < end and (start < done or _clings(text, opened, start)):
            group.append(token)
            done = max(done, end)
            continue
        if group:
            yield Piece("text", text[opened:done], group)
        if start > done:
            cut = index == 0 and start > _MARGIN
            yield Piece("gap", "…" + text[start - _MARGIN : start] if cut else text[done:start])
        if start < end:
            group, opened = [token], max(start, done)
        else:
            group = []
            yield Piece("label", token.spelling.replace("Ġ", "▁"), [token])
        done = max(done, end)
    if group:
        yield Piece("text", text[opened:done], group)
    if done < len(text):
        yield Piece("gap", text[done : done + _MARGIN] + "…" * (len(text) > done + _MARGIN))


def _extent(text: str, token: Token, base: int, done: int) -> tuple[int, int]:
    """The text to colour for a token: its offsets, and the spaces that were trimmed from them."""
    start, end = min(base + token.start, len(text)), min(base + token.end, len(text))
    marks = len(token.spelling) - len(token.spelling.lstrip(_SPACE_MARKS))
    if marks == len(token.spelling) and text[start:end].strip().strip(_SPACE_MARKS):
        end = start  # A space that the tokenizer put in has the offsets of the letter after it.
    while marks and start > done and text[start - 1] == " ":
        start, marks = start - 1, marks - 1
    return start, end


def _clings(text: str, opened: int, start: int) -> bool:
    """Whether the character at `start` is drawn as part of the piece from `opened` on."""
    first = text[start]
    if _is_flag_half(first):
        before = start
        while before > opened and _is_flag_half(text[before - 1]):
            before -= 1
        return (start - before) % 2 == 1
    return (
        unicodedata.category(first).startswith("M")
        or _JOINER in (first, text[start - 1])
        or "\U0001f3fb" <= first <= "\U0001f3ff"  # Skin tones
        or "\U000e0020" <= first <= "\U000e007f"  # The tags of regional flags
    )


def _is_flag_half(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"
