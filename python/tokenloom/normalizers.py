"""Normalizers rewrite text before it is split. Offsets still point into the original."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from typing import NoReturn

from ._checks import arguments
from ._checks.omitted import omitted
from ._components import values
from ._components.component import Component, Option, Steps
from ._native import builtins, objects


class Normalizer(Component):
    """The base of all normalizers."""

    _engine = objects.Normalizer

    def normalize_str(self, sequence: str) -> str:
        """The text as the pre-tokenizer would get it."""
        return str(self._call(builtins.normalize, arguments.text(sequence, "sequence")))

    def normalize(self, normalized: object) -> NoReturn:
        """Left out: use `normalize_str`."""
        raise omitted("NormalizedString", "Use `normalize_str`")

    @staticmethod
    def custom(normalizer: object) -> NoReturn:
        """Left out: normalizers cannot be written in Python."""
        raise omitted("normalizers written in Python")


class BertNormalizer(Normalizer):
    """The clean-up that BERT was trained with."""

    clean_text = Option(arguments.flag, "Drop control characters; make white space a space.")
    handle_chinese_chars = Option(arguments.flag, "Put spaces around each CJK ideograph.")
    strip_accents = Option(values.optional(arguments.flag), "If None, follows `lowercase`.")
    lowercase = Option(arguments.flag, "Turn capitals into small letters.")

    def __init__(
        self,
        clean_text: bool = True,
        handle_chinese_chars: bool = True,
        strip_accents: bool | None = None,
        lowercase: bool = True,
    ) -> None:
        self._build(
            clean_text=clean_text,
            handle_chinese_chars=handle_chinese_chars,
            strip_accents=strip_accents,
            lowercase=lowercase,
        )


class ByteLevel(Normalizer):
    """Spells each UTF-8 byte as one printable character."""


class Lowercase(Normalizer):
    """Lowers each character on its own, so a final sigma gets no special form."""


class NFC(Normalizer):
    """Unicode's canonical composition."""


class NFD(Normalizer):
    """Unicode's canonical decomposition."""


class NFKC(Normalizer):
    """Unicode's compatibility composition."""


class NFKD(Normalizer):
    """Unicode's compatibility decomposition."""


class Nmt(Normalizer):
    """SentencePiece's clean-up: drops control characters, and makes odd spaces plain."""


class Precompiled(Normalizer):
    """Applies the character map that a SentencePiece model holds."""

    def __init__(self, precompiled_charsmap: bytes) -> None:
        self._build(precompiled_charsmap=_in_base64(precompiled_charsmap))


def _in_base64(charsmap: object) -> str:
    if not isinstance(charsmap, bytes | bytearray | memoryview):
        raise arguments.wrong_type(charsmap, "precompiled_charsmap", "bytes")
    return base64.b64encode(charsmap).decode()


class Prepend(Normalizer):
    """Puts a string before any text that is not empty."""

    prepend = Option(arguments.text, "The string.")

    def __init__(self, prepend: str = "▁") -> None:
        self._build(prepend=prepend)


class Replace(Normalizer):
    """Replaces every match of a string or a `Regex`."""

    pattern = values.PatternOption()
    content = Option(arguments.text, "The replacement, taken literally.")

    def __init__(self, pattern: str | values.Regex, content: str) -> None:
        self._build(pattern=pattern, content=content)


class Sequence(Steps[Normalizer], Normalizer):
    """Runs normalizers in order. They can be read, replaced and deleted by index."""

    _key = "normalizers"

    def __init__(self, normalizers: Iterable[Normalizer]) -> None:
        self._gather(normalizers)


class SentencePiece(Normalizer):
    """SentencePiece's own normalizer, which `Tokenizer.from_sentencepiece` sets.

    Args:
        precompiled_charsmap: A model's character map. Its longest rule applies at each place.
        user_defined_symbols: Texts that the map leaves alone.
    """

    add_dummy_prefix = Option(arguments.flag, "Add a space to the text.")
    remove_extra_whitespaces = Option(arguments.flag, "Squeeze spaces, and drop outer ones.")
    escape_whitespaces = Option(arguments.flag, "Write each space as `▁`.")
    treat_whitespace_as_suffix = Option(arguments.flag, "Put the added space after the text.")

    def __init__(
        self,
        precompiled_charsmap: bytes | None = None,
        *,
        add_dummy_prefix: bool = True,
        remove_extra_whitespaces: bool = True,
        escape_whitespaces: bool = True,
        treat_whitespace_as_suffix: bool = False,
        user_defined_symbols: Iterable[str] = (),
    ) -> None:
        symbols = arguments.items(user_defined_symbols, "user_defined_symbols", "a list of str")
        self._build(
            precompiled_charsmap=_in_base64(precompiled_charsmap) if precompiled_charsmap else None,
            add_dummy_prefix=add_dummy_prefix,
            remove_extra_whitespaces=remove_extra_whitespaces,
            escape_whitespaces=escape_whitespaces,
            treat_whitespace_as_suffix=treat_whitespace_as_suffix,
            user_defined_symbols=[arguments.text(symbol, "a symbol") for symbol in symbols],
        )

    @property
    def precompiled_charsmap(self) -> bytes | None:
        """The character map, if there is one."""
        encoded = self._fields()["precompiled_charsmap"]
        return None if encoded is None else base64.b64decode(encoded)


class Strip(Normalizer):
    """Drops white space at the ends of the text."""

    left = Option(arguments.flag, "Strip the start.", key="strip_left")
    right = Option(arguments.flag, "Strip the end.", key="strip_right")

    def __init__(self, left: bool = True, right: bool = True) -> None:
        self._build(left=left, right=right)


class StripAccents(Normalizer):
    """Drops combining marks. Put `NFD` or `NFKD` before it, to part them from their letters."""


NORMALIZERS: dict[str, type[Normalizer]] = {"nfc": NFC, "nfd": NFD, "nfkc": NFKC, "nfkd": NFKD}


def unicode_normalizer_from_str(normalizer: str) -> Normalizer:
    """The normalizer for "nfc", "nfd", "nfkc" or "nfkd"."""
    return NORMALIZERS[arguments.choice(normalizer, "normalizer", tuple(NORMALIZERS))]()
