"""Which stage is the first to treat a stretch of text differently in two tokenizers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._tokenizer.tokenizer import Tokenizer
from .._view.pieces import Token
from .comparison import Difference, composes, shared_start
from .loading import unknown_id

#: The most characters that are looked at on each side of a difference, and the most inside it.
_CONTEXT, _LONGEST = 32, 96
_MOST_CODE_POINTS = 12


class Cause(NamedTuple):
    """A stage, and what it gives in each tokenizer."""

    stage: str
    outputs: list[list[str]]
    #: Of the characters in which two normalized texts differ, which the eye may not tell apart.
    code_points: list[str] | None = None


def causes_of(tokenizers: Sequence[Tokenizer], differences: Iterable[Difference]) -> list[Cause]:
    # The unknown token is often an added one too, but it is the model that gives it.
    added_ids = [it.get_added_tokens_decoder().keys() - {unknown_id(it)} for it in tokenizers]
    return [_cause_of(tokenizers, added_ids, difference) for difference in differences]


def _cause_of(
    tokenizers: Sequence[Tokenizer], added_ids: list[set[int]], difference: Difference
) -> Cause:
    _, document, start, end, sides = difference
    added = [*map(_among, added_ids, sides)]
    if added[0] != added[1] or (added[0] and len(added[0]) == len(sides[0]) == len(sides[1])):
        return Cause("added tokens", added)

    end, origin = min(end, start + _LONGEST), max(start - _CONTEXT, 0)
    around = document[origin : end + _CONTEXT]
    # A stage is blamed only if it differs on both of these. The words alone could mislead by being
    # at the edge of a text, and their surroundings by holding another difference.
    excerpts = _words_at(tokenizers, around, start - origin, end - origin), around

    normalized = [[_normalize(each, excerpt) for each in tokenizers] for excerpt in excerpts]
    if all(a != b for a, b in normalized):
        return Cause("normalizer", [[each] for each in normalized[0]], _unlike(normalized[0]))
    words = [[*map(_split, tokenizers, texts)] for texts in normalized]
    if all(a != b for a, b in words):
        return Cause("pre-tokenizer", words[0])
    spellings = [[token.spelling for token in tokens] for tokens in sides]
    return Cause("model" if spellings[0] != spellings[1] else "vocabulary", spellings)


def code_points(text: str) -> str:
    listed = " ".join(f"U+{ord(character):04X}" for character in text[:_MOST_CODE_POINTS])
    return listed + " …" * (len(text) > _MOST_CODE_POINTS)


def _words_at(tokenizers: Sequence[Tokenizer], text: str, start: int, end: int) -> str:
    """`text[start:end]`, with the rest of each word that either tokenizer finds there."""
    first, last = start, end
    for tokenizer in tokenizers:
        encoding = tokenizer.encode(text, add_special_tokens=False)
        placed = [*zip(encoding.word_ids, encoding.offsets, strict=True)]
        words = {word for word, (low, high) in placed if low < end and high > start}
        edges = [edge for word, span in placed if word in words for edge in span]
        first, last = min([first, *edges]), max([last, *edges])
    while composes(text[max(last - 1, 0) : last + 1]):
        last += 1
    # Without a pre-tokenizer the whole text is one word, so white space sets a limit.
    before = re.split(r"\s", text[first:start])[-1] if not text[start:end][:1].isspace() else ""
    words_there = before + text[start:end] + re.split(r"\s", text[end:last])[0]
    has_space = text[: start - len(before)].endswith(" ") and not words_there[:1].isspace()
    return " " * has_space + words_there


def _among(ids: set[int], tokens: list[Token]) -> list[str]:
    return [token.spelling for token in tokens if token.id in ids]


def _normalize(tokenizer: Tokenizer, text: str) -> str:
    stage = tokenizer.normalizer
    return text if stage is None else stage.normalize_str(text)


def _split(tokenizer: Tokenizer, text: str) -> list[str]:
    stage = tokenizer.pre_tokenizer
    return [text] if stage is None else [word for word, _ in stage.pre_tokenize_str(text)]


def _unlike(texts: list[str]) -> list[str]:
    """The code points of each text, without the start and the end that they share."""
    start = shared_start(*texts)
    shared_end = shared_start(*(text[start:][::-1] for text in texts))
    return [code_points(text[start : len(text) - shared_end]) for text in texts]
