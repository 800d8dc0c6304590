"""An `Encoding` as a notebook shows it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import html
from .pieces import Texts, caption, pieces_of

if TYPE_CHECKING:
    from .._results.encoding import Encoding

#: More than this would slow the page, and swell the notebook's file.
MOST_TOKENS = 5000


def view(shown: Encoding, source: object, tokens: int) -> str:
    """`shown` is the start of an encoding of `source` that has so many `tokens` in all."""
    texts = _texts(shown, source)
    characters = sum(len(text if isinstance(text, str) else " ".join(text)) for text in texts)
    sizes = caption(tokens, characters if texts else None, MOST_TOKENS)
    return html.fragment(sizes, pieces_of(shown, texts))


def _texts(encoding: Encoding, source: Any) -> Texts:
    """What was encoded, if that is known and the encoding has offsets into it."""
    texts = source if encoding.n_sequences == 2 and isinstance(source, tuple | list) else [source]
    is_known = all(isinstance(text, str | tuple | list) for text in texts)
    return texts if is_known and any(end for _, end in encoding.offsets) else []
