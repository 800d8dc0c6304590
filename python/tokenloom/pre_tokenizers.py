"""Pre-tokenizers split text into words. No token reaches across two words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NoReturn

from ._checks import arguments
from ._checks.omitted import omitted
from ._components import values
from ._components.component import Component, Option, Steps
from ._components.shared_options import ByteLevelOptions, MetaspaceOptions
from ._native import builtins, objects

_BEHAVIOR = (
    'What becomes of a delimiter: "removed", "isolated", "merged_with_previous", '
    '"merged_with_next" or "contiguous".'
)


class PreTokenizer(Component):
    """The base of all pre-tokenizers."""

    _engine = objects.PreTokenizer

    def pre_tokenize_str(self, sequence: str) -> list[tuple[str, tuple[int, int]]]:
        """The words as the model would get them, each with its span in characters."""
        return list(self._call(builtins.pre_tokenize, arguments.text(sequence, "sequence")))

    def pre_tokenize(self, pretok: object) -> NoReturn:
        """Left out: use `pre_tokenize_str`."""
        raise omitted("PreTokenizedString", "Use `pre_tokenize_str`")

    @staticmethod
    def custom(pretok: object) -> NoReturn:
        """Left out: split the text yourself, and encode it with `is_pretokenized=True`."""
        advice = "Use `Split`, or split the text yourself and pass `is_pretokenized=True`"
        raise omitted("pre-tokenizers written in Python", advice)


class BertPreTokenizer(PreTokenizer):
    """Splits at white space, and makes each punctuation mark a word."""


class ByteLevel(ByteLevelOptions, PreTokenizer):
    """Splits as GPT-2 does, and spells each UTF-8 byte as one printable character.

    With all 256 in the vocabulary, no text is unknown. A space is spelled `Ġ`, and `é` is `Ã©`;
    `Tokenizer.decode` and `Tokenizer.token_bytes` undo that.
    """

    @staticmethod
    def alphabet() -> list[str]:
        """The 256 characters, in the order of their bytes."""
        return list(objects.byte_alphabet())


class CharDelimiterSplit(PreTokenizer):
    """Splits at one character, and drops it."""

    delimiter = Option(values.character, "The character.")

    def __init__(self, delimiter: str) -> None:
        self._build(delimiter=delimiter)


class Digits(PreTokenizer):
    """Parts numbers from the text around them."""

    individual_digits = Option(arguments.flag, "Make each digit a word.")

    def __init__(self, individual_digits: bool = False) -> None:
        self._build(individual_digits=individual_digits)


class FixedLength(PreTokenizer):
    """Cuts the text into pieces of equal length, as for DNA."""

    length = Option(values.size, "The characters in each piece.")

    def __init__(self, length: int = 5) -> None:
        self._build(length=length)


class Metaspace(MetaspaceOptions, PreTokenizer):
    """Spells spaces with a visible character, as SentencePiece does."""


class Punctuation(PreTokenizer):
    """Splits at punctuation marks."""

    behavior = Option(values.behavior, _BEHAVIOR, show=str.lower)

    def __init__(self, behavior: str | values.SplitDelimiterBehavior = "isolated") -> None:
        self._build(behavior=behavior)


class Sequence(Steps[PreTokenizer], PreTokenizer):
    """Each step splits the words of the one before. Steps can be read and set by index."""

    _key = "pretokenizers"

    def __init__(self, pretokenizers: Iterable[PreTokenizer]) -> None:
        self._gather(pretokenizers)


class Split(PreTokenizer):
    """Splits at every match of a string or a `Regex`."""

    pattern = values.PatternOption()
    behavior = Option(values.behavior, _BEHAVIOR, show=str.lower)
    invert = Option(arguments.flag, "The delimiters are what does not match.")

    def __init__(
        self,
        pattern: str | values.Regex,
        behavior: str | values.SplitDelimiterBehavior,
        invert: bool = False,
    ) -> None:
        self._build(pattern=pattern, behavior=behavior, invert=invert)


class UnicodeScripts(PreTokenizer):
    """Splits where the script changes. Kana count as Han."""


class Whitespace(PreTokenizer):
    r"""Keeps runs of word characters, and runs of other marks: `\w+|[^\w\s]+`."""


class WhitespaceSplit(PreTokenizer):
    """Splits at white space alone, and drops it."""
