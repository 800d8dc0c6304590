"""Knows a file by its first bytes: how it is compressed, or why it is not what it was taken for."""

import re
from collections.abc import Mapping

from .._checks.wording import option

#: Some words, which an option's name and value may follow.
Meaning = str | tuple[str, str, str]


class _Signatures:
    """Patterns for the start of a file, each with its meaning."""

    def __init__(self, meanings: Mapping[bytes, Meaning]) -> None:
        self._pattern = re.compile(b"|".join(b"(%b)" % each for each in meanings), re.DOTALL)
        self._meanings = [*meanings.values()]

    def __call__(self, head: bytes) -> str | None:
        found = self._pattern.match(head)
        meaning = self._meanings[found.lastindex - 1] if found and found.lastindex else None
        return f"{meaning[0]} {option(*meaning[1:])}" if isinstance(meaning, tuple) else meaning


#: The most bytes that tell a compression, and that tell anything at all.
COMPRESSION_BYTES, HEAD_BYTES = 10, 512

_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    # A frame, or the skippable frame that parallel compressors start with.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": "Zstandard",
    rb"\xfd7zXZ\0": "xz",
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": "bzip2",
}
compression = _Signatures(_COMPRESSIONS)

#: What a file is that has no text in any encoding, and what to do about it.
other_format = _Signatures(
    {start: f"{name} data: decompress it first" for start, name in _COMPRESSIONS.items()}
    | {
        rb"PK\x03\x04": "a zip archive: unpack it first, or if it is a spreadsheet, save it as CSV",
        rb"\xd0\xcf\x11\xe0\xa1\xb1": "an Office document: save it as text or CSV",
        rb".{257}ustar(?:  )?\0": "a tar archive: unpack it first",
        rb"PAR1\x15": ("Parquet: name the file, and pass", "input_format", "parquet"),
        rb"ARROW1\0\0|\xff{4}...\0": ("Arrow: pass", "input_format", "arrow"),
        rb"version https://git-lfs\.github\.com/spec/": "a Git LFS pointer: run `git lfs pull`",
    }
)

#: The same, for text that was taken for UTF-8.
other_encoding = _Signatures(
    {
        rb"\xff\xfe\0\0|\0\0\xfe\xff": ("UTF-32: pass", "encoding", "utf-32"),
        rb"\xff\xfe|\xfe\xff": ("UTF-16: pass", "encoding", "utf-16"),
        # With no byte-order mark, such a start is also valid UTF-8.
        rb"(?:[\t\n\r -~]\0){8}": ("UTF-16: pass", "encoding", "utf-16-le"),
        rb"(?:\0[\t\n\r -~]){8}": ("UTF-16: pass", "encoding", "utf-16-be"),
    }
)
