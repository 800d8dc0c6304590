"""An `Encoding` as a notebook shows it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import html
from .pieces import Texts, caption, pieces_of

if TYPE_CHECKING:
    from .._encoding import Encoding

#: More than this would slow the page, and swell the notebook's file.
_MOST_TOKENS = 5000


def view(encoding: Encoding) -> str:
    texts = _texts(encoding)
    sizes = caption(len(encoding), texts, _MOST_TOKENS)
    return html.fragment(sizes, pieces_of(encoding, texts, limit=_MOST_TOKENS))


def _texts(encoding: Encoding) -> Texts:
    """What was encoded, if the encoding knows that and has offsets into it."""
    source: Any = getattr(encoding, "_source", None)
    texts = source if encoding.n_sequences == 2 and isinstance(source, tuple | list) else [source]
    is_known = all(isinstance(text, str | tuple | list) for text in texts)
    return texts if is_known and any(end for _, end in encoding.offsets) else []
