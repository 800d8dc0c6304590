"""An `Encoding` as a notebook shows it."""

from __future__ import annotations

from typing import Any

from .._native import lib
from .._results.encoding import Encoding, read_encoding
from . import html
from .pieces import Texts, caption, pieces_of

#: More than this would slow the page, and swell the notebook's file.
_MOST_TOKENS = 5000


def view(encoding: Encoding) -> str:
    shown = read_encoding(lib.tl_encoding_first, encoding._handle, _MOST_TOKENS)
    texts = _texts(shown, getattr(encoding, "_source", None))
    characters = sum(len(text if isinstance(text, str) else " ".join(text)) for text in texts)
    sizes = caption(len(encoding), characters if texts else None, _MOST_TOKENS)
    return html.fragment(sizes, pieces_of(shown, texts))


def _texts(encoding: Encoding, source: Any) -> Texts:
    """What was encoded, if that is known and the encoding has offsets into it."""
    texts = source if encoding.n_sequences == 2 and isinstance(source, tuple | list) else [source]
    is_known = all(isinstance(text, str | tuple | list) for text in texts)
    return texts if is_known and any(end for _, end in encoding.offsets) else []
