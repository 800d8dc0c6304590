"""Between a dict of ranks and the lines of a rank file."""

from __future__ import annotations

import binascii
from collections.abc import Mapping

from .._checks.arguments import wrong_type
from ..errors import FormatError


def read(contents: bytes, source: str) -> dict[bytes, int]:
    ranks = {}
    for line in filter(bytes.strip, contents.removeprefix(b"\xef\xbb\xbf").splitlines()):
        try:
            token, rank = line.split()
            ranks[binascii.a2b_base64(token)] = int(rank)
        except ValueError:
            raise FormatError(
                f"Error parsing line {line[:48]!r} in {source}: expected base64, a space and a rank"
            ) from None
    return ranks


def write(ranks: Mapping[bytes, int]) -> bytes:
    spell = binascii.b2a_base64
    try:
        # The empty token needs some spelling, and this is the one in Whisper's file.
        lines = [b"%b %d\n" % (spell(it, newline=False) or b"=", ranks[it]) for it in ranks]
    except TypeError:
        raise wrong_type(ranks, "mergeable_ranks", "a mapping from bytes to ints") from None
    return b"".join(lines)
