"""Draws pieces in a terminal: in colours, or between bars where there are none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import cycle

from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from .pieces import Piece
from .printable import printable

# Text and background are both set, so that they suit any theme.
_PALETTES = {
    "text": [f"color(16) on color({code})" for code in (153, 222, 157, 218, 183)],
    "unknown": ["color(231) on color(160)", "color(231) on color(124)"],
    "label": ["color(231) on color(242)", "color(231) on color(239)"],
    "gap": ["dim"],
}
_NOTE = Style(dim=True)
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def segments(pieces: Iterable[Piece], *, colour: bool, ids: bool = False) -> Iterator[Segment]:
    """The pieces, ending in a line break.

    Text that takes several tokens is followed by their number. With `ids`, all text is followed
    by its ids instead.
    """
    styles = {kind: cycle(map(Style.parse, palette)) for kind, palette in _PALETTES.items()}
    starts_line, after_token = True, False
    for piece in pieces:
        style = next(styles[piece.kind])
        if not colour and after_token and not starts_line:
            yield Segment("│")
        *lines, last = map(printable, piece.text.split("\n"))
        lines = [f"{text}↵" for text in lines] + [last] * bool(last)
        for number, text in enumerate(lines):
            if number:
                yield Segment.line()
            yield Segment(text, style)
        if note := _note(piece, colour, ids):
            yield Segment(note, _NOTE)
        if starts_line := not last:
            yield Segment.line()
        # Spaces that gave no token stay with the word after them.
        after_token = piece.kind != "gap" or not piece.text.isspace()
    if not starts_line:
        yield Segment.line()


def line(pieces: Iterable[Piece], *, colour: bool, ids: bool = False) -> Text:
    """As `segments`, on one line and set apart from the text around it."""
    flat = (piece._replace(text=printable(piece.text)) for piece in pieces)
    drawn = [*segments(flat, colour=colour, ids=ids)][:-1]
    edge = "" if colour else "│"
    return Text.assemble(edge, *((part.text, part.style or "") for part in drawn), edge)


def _note(piece: Piece, colour: bool, ids: bool) -> str:
    if ids:
        return "₊".join(str(token.id) for token in piece.tokens).translate(_SUBSCRIPTS)
    count = str(len(piece.tokens)).translate(_SUBSCRIPTS) if len(piece.tokens) > 1 else ""
    return count + "⁇" * (piece.kind == "unknown" and not colour)
