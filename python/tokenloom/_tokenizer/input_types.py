"""Names for the kinds of input, which code written for `tokenizers` uses in annotations."""

from enum import Enum
from typing import TypeAlias

Offsets: TypeAlias = tuple[int, int]
TextInputSequence: TypeAlias = str
PreTokenizedInputSequence: TypeAlias = list[str] | tuple[str, ...]
InputSequence: TypeAlias = TextInputSequence | PreTokenizedInputSequence
#: One text, or a pair.
TextEncodeInput: TypeAlias = str | tuple[str, str] | list[str]
#: One list of words, or a pair.
PreTokenizedEncodeInput: TypeAlias = (
    PreTokenizedInputSequence
    | tuple[PreTokenizedInputSequence, PreTokenizedInputSequence]
    | list[PreTokenizedInputSequence]
)
EncodeInput: TypeAlias = TextEncodeInput | PreTokenizedEncodeInput


class OffsetReferential(Enum):
    """The text that an offset points into. An Encoding's point into the original."""

    ORIGINAL = "original"
    NORMALIZED = "normalized"


class OffsetType(Enum):
    """What an offset counts. An Encoding's count characters."""

    BYTE = "byte"
    CHAR = "char"
