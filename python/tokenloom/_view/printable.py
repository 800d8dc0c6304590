"""Makes text safe to display: what a terminal or a browser would act on is shown instead."""

from __future__ import annotations

import re

#: Controls, line and paragraph separators, overrides of the writing direction, and characters
#: that take no room. Joiners are not among them, since emoji and Persian need theirs.
HIDDEN = re.compile(
    "[\0-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]"
)
_ARROWS = {"\n": "↵", "\t": "⇥", "\x7f": "␡"}


def _picture(match: re.Match[str]) -> str:
    code = ord(character := match[0])
    return _ARROWS.get(character) or (chr(ord("␀") + code) if code < 32 else f"⟨U+{code:04X}⟩")


def printable(text: object) -> str:
    """`text` on one line, with a visible stand-in for each hidden character, such as ␛."""
    return HIDDEN.sub(_picture, str(text))


def printable_lines(text: str) -> str:
    """As `printable`, but line feeds and tabs still do their work."""
    return HIDDEN.sub(lambda match: match[0] if match[0] in "\n\t" else _picture(match), text)
