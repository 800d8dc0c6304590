"""A passage of a text that fits a budget of tokens."""

from __future__ import annotations

from typing import NamedTuple


class Chunk(NamedTuple):
    """A passage of a text, as `Tokenizer.chunk` gives it.

    Attributes:
        text: The passage, which is the text from `start` to `end`.
        start: Where it starts, in characters.
        end: Where it ends.
        token_count: The length of its own encoding, counted as the budget was.
    """

    text: str
    start: int
    end: int
    token_count: int
