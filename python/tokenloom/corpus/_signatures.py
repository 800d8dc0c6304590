"""Knows by its first bytes a file that was taken for UTF-8 text, and is something else.

This only gives an error its cause. How a file is read follows from its name and the options.
"""

import re

_DECOMPRESS = "decompress it first, or read it from a file whose name ends in"
_UNPACK = "unpack it first"
_CAUSES = {
    rb"\x1f\x8b": f"gzip data: {_DECOMPRESS} .gz",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": f"Zstandard data: {_DECOMPRESS} .zst",
    rb"\xfd7zXZ\0": f"xz data: {_UNPACK}",
    rb"BZh[1-9]1AY&SY": f"bzip2 data: {_UNPACK}",
    rb"PK\x03\x04": f"a zip archive: {_UNPACK}",
    rb".{257}ustar(?:  )?\0": f"a tar archive: {_UNPACK}",
    rb"PAR1\x15": 'Parquet: name the file, and pass input_format="parquet"',
    rb"version https://git-lfs\.github\.com/spec/": "a Git LFS pointer: run `git lfs pull`",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": 'UTF-32: pass encoding="utf-32"',
    rb"\xff\xfe|\xfe\xff": 'UTF-16: pass encoding="utf-16"',
    # With no byte-order mark, such a start is also valid UTF-8.
    rb"(?:[\t\n\r -~]\0){8}": 'UTF-16: pass encoding="utf-16-le"',
    rb"(?:\0[\t\n\r -~]){8}": 'UTF-16: pass encoding="utf-16-be"',
}


def why_not_text(start: bytes) -> str | None:
    """What a file that starts so is, and what to do about it. None if it may well be text."""
    for signature, cause in _CAUSES.items():
        if re.match(signature, start, re.DOTALL):
            return f"this is {cause}"
    return None
