"""Compares Tokenloom with the reference, with failures short enough to read."""

import itertools
from collections.abc import Sequence
from typing import Any

import pytest

FIELDS = (
    "ids",
    "tokens",
    "offsets",
    "word_ids",
    "type_ids",
    "sequence_ids",
    "attention_mask",
    "special_tokens_mask",
)


def assert_same(ours: Sequence[Any], theirs: Sequence[Any], what: str) -> None:
    """Shows the first difference alone, since pytest takes minutes to compare long lists."""
    if ours != theirs:
        pairs = enumerate(itertools.zip_longest(ours, theirs))
        at = next(index for index, (mine, other) in pairs if mine != other)
        near = slice(max(at - 3, 0), at + 4)
        pytest.fail(f"{what}: at {at}, {ours[near]!a} should be {theirs[near]!a}")


def assert_same_encoding(ours: Any, theirs: Any, source: object) -> None:
    """Every field, in every overflow window too."""
    windows, expected = [ours, *ours.overflowing], [theirs, *theirs.overflowing]
    assert len(windows) == len(expected)
    for window, other in zip(windows, expected, strict=True):
        for field in FIELDS:
            what = f"{field} of {source!a:.300}"
            assert_same(getattr(window, field), getattr(other, field), what)


def assert_same_results(ours: Any, theirs: Any, texts: list[str]) -> None:
    """Each of our ways to encode `texts` gives what the reference gives."""
    expected = theirs.encode_batch(texts)
    flat, spans = ours.encode_flat(texts), ours.encode_flat(texts, offsets=True)
    for index, (text, encoding) in enumerate(zip(texts, ours.encode_batch(texts), strict=True)):
        right, shown = expected[index], f"{text!a:.300}"
        assert_same_encoding(encoding, right, text)
        assert_same(ours.encode_ids(text), right.ids, f"encode_ids of {shown}")
        for batch in (flat, spans):
            row = slice(*batch.bounds[index : index + 2])
            assert_same(batch.ids[row].tolist(), right.ids, f"flat ids of {shown}")
        offsets = list(map(tuple, spans.offsets[row].tolist()))
        assert_same(offsets, right.offsets, f"flat offsets of {shown}")
