"""The tokens at the end of a text that could change if more text followed."""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Iterator

from .._tokenizer.tiktoken_encoding import TiktokenEncoding, as_bytes
from . import _alphabet

#: Python counts these as white space, and Unicode does not.
_SEPARATORS = "\x1c\x1d\x1e\x1f"


def split(encoding: TiktokenEncoding, ids: list[int], last_text: str) -> tuple[list[int], bytes]:
    """The ids that are settled, and the bytes of the rest. `last_text` has no special token."""
    words = encoding._tokenizer.encode(last_text, None, False, False, encode_special_tokens=True)
    word_ids = words.word_ids
    if not word_ids:
        return ids, b""
    start = len(ids) - word_ids.count(word_ids[-1])

    def is_blank(id: int) -> bool:
        is_special = encoding.is_special_token(id)
        return not (is_special or encoding.decode_single_token_bytes(id).strip(b" \t\n"))

    # A later line break can join runs of white space that are now apart.
    while start and is_blank(ids[start]) and is_blank(ids[start - 1]):
        start -= 1
    return ids[:start], encoding.decode_bytes(ids[start:])


def completions(encoding: TiktokenEncoding, tail: bytes) -> list[list[int]]:
    """Each run of ids that can begin a text which starts with `tail`, as far as it covers that."""
    if not tail:
        return []
    ranks, tokens = encoding._mergeable_ranks, encoding._sorted_tokens
    size = functools.cache(lambda id: len(encoding.decode_single_token_bytes(id)))

    def starting_with(start: bytes) -> Iterator[bytes]:
        later = map(tokens.__getitem__, range(bisect.bisect_left(tokens, start), len(tokens)))
        return itertools.takewhile(lambda token: token.startswith(start), later)

    found: set[tuple[int, ...]] = {(ranks[token],) for token in starting_with(tail)}
    # Otherwise the token that crosses the end starts inside the tail.
    for cut in range(1, len(tail)):
        for token in starting_with(tail[cut:]):
            ids = _encode(encoding, tail[:cut] + token)
            ends = [*itertools.accumulate(map(size, ids))]
            found.add(tuple(ids[: bisect.bisect_left(ends, len(tail)) + 1]))
    # Before a word, the last of some white space is split from the rest.
    last = tail.decode(errors="replace")[-1]
    if last.isspace() and last not in _SEPARATORS and (before := tail.removesuffix(last.encode())):
        found.add((*encode_word(encoding, before), *encode_word(encoding, last)))
    return [*map(list, sorted(found))]


def encode_word(encoding: TiktokenEncoding, word: str | bytes) -> list[int]:
    """The ids of some bytes that are merged without being split."""
    spelled = _alphabet.spell(as_bytes(word))
    return [token.id for token in encoding._tokenizer.model.tokenize(spelled)]


def _encode(encoding: TiktokenEncoding, data: bytes) -> list[int]:
    try:
        return encoding.encode_ordinary(data.decode())
    except UnicodeDecodeError:
        return encode_word(encoding, data)
