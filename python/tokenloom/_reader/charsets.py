"""The encoding that the user names for a corpus, as one of Python's codecs."""

from __future__ import annotations

import codecs
import contextlib
import functools
import io
from typing import cast

from .. import errors
from .._native import objects

UTF8 = "utf-8"
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
#: The error handler for every other codec.
MARK = "tokenloom.mark"

#: The Encoding Standard's names that Python lacks, or gives to a smaller set of characters.
_CODECS = {
    "Big5": "big5hkscs",
    "EUC-JP": "euc_jis_2004",
    "EUC-KR": "cp949",
    "GBK": "gb18030",
    "ISO-2022-JP": "iso2022_jp_ext",
    "ISO-8859-8-I": "iso8859-8",
    "Shift_JIS": "cp932",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac-cyrillic",
}
#: The standard takes these for windows-1252, and for UTF-16 in one byte order.
_AS_IN_PYTHON = ("ascii", "iso8859-1", "utf-16")


@functools.lru_cache
def codec_of(encoding: str) -> str:
    """The codec for a label of the WHATWG Encoding Standard, or for one of Python's names."""
    codec = _text_codec(encoding)
    if codec in (UTF8, "utf-8-sig"):
        return UTF8
    if codec not in _AS_IN_PYTHON and (name := objects.encoding_name(encoding)):
        codec = _text_codec(_CODECS.get(name, name))
    if codec is None:
        raise errors.OptionError(
            f'encoding "{encoding}" is not known: use a name such as "utf-8", "utf-16", "latin-1", '
            '"cp1252" or "shift_jis"'
        )
    return codec


def _text_codec(name: str) -> str | None:
    with contextlib.suppress(LookupError):
        io.TextIOWrapper(io.BytesIO(), name)
        return codecs.lookup(name).name
    return None


def _mark(error: UnicodeError) -> tuple[str, int]:
    """Bytes that do not decode become a lone surrogate, and so are found later with their line."""
    error = cast(UnicodeDecodeError, error)
    byte = error.object[error.start]
    # In the standard, as on Windows, the gaps in a code page from 0x80 to 0x9F are controls.
    is_control = error.encoding == "charmap" and 0x80 <= byte <= 0x9F
    return chr(byte) if is_control else "\udcff", error.end


codecs.register_error(MARK, _mark)
