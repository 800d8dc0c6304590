"""Normalizers rewrite text before it is split. Offsets still point into the original."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from typing import NoReturn

from . import _arguments, _builtins, _options
from ._component import Component, Option, Steps
from ._native import objects
from ._omitted import omitted


class Normalizer(Component):
    """The base of all normalizers."""

    _engine = objects.Normalizer

    def normalize_str(self, sequence: str) -> str:
        """The text as the pre-tokenizer would get it."""
        return str(self._call(_builtins.normalize, _arguments.text(sequence, "sequence")))

    def normalize(self, normalized: object) -> NoReturn:
        """Left out: use `normalize_str`."""
        raise omitted("NormalizedString", "Use `normalize_str`")

    @staticmethod
    def custom(normalizer: object) -> NoReturn:
        """Left out: normalizers cannot be written in Python."""
        raise omitted("normalizers written in Python")


class BertNormalizer(Normalizer):
    """The clean-up that BERT was trained with."""

    clean_text = Option(_arguments.flag, "Drop control characters; make white space a space.")
    handle_chinese_chars = Option(_arguments.flag, "Put spaces around each CJK ideograph.")
    strip_accents = Option(_options.optional(_arguments.flag), "If None, follows `lowercase`.")
    lowercase = Option(_arguments.flag, "Turn capitals into small letters.")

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
        if not isinstance(precompiled_charsmap, bytes | bytearray | memoryview):
            raise _arguments.wrong_type(precompiled_charsmap, "precompiled_charsmap", "bytes")
        self._build(precompiled_charsmap=base64.b64encode(precompiled_charsmap).decode())


class Prepend(Normalizer):
    """Puts a string before any text that is not empty."""

    prepend = Option(_arguments.text, "The string.")

    def __init__(self, prepend: str = "▁") -> None:
        self._build(prepend=prepend)


class Replace(Normalizer):
    """Replaces every match of a string or a `Regex`."""

    pattern = _options.PatternOption()
    content = Option(_arguments.text, "The replacement, taken literally.")

    def __init__(self, pattern: str | _options.Regex, content: str) -> None:
        self._build(pattern=pattern, content=content)


class Sequence(Steps[Normalizer], Normalizer):
    """Runs normalizers in order. They can be read, replaced and deleted by index."""

    _key = "normalizers"

    def __init__(self, normalizers: Iterable[Normalizer]) -> None:
        self._gather(normalizers)


class Strip(Normalizer):
    """Drops white space at the ends of the text."""

    left = Option(_arguments.flag, "Strip the start.", key="strip_left")
    right = Option(_arguments.flag, "Strip the end.", key="strip_right")

    def __init__(self, left: bool = True, right: bool = True) -> None:
        self._build(left=left, right=right)


class StripAccents(Normalizer):
    """Drops combining marks. Put `NFD` or `NFKD` before it, to part them from their letters."""


NORMALIZERS: dict[str, type[Normalizer]] = {"nfc": NFC, "nfd": NFD, "nfkc": NFKC, "nfkd": NFKD}


def unicode_normalizer_from_str(normalizer: str) -> Normalizer:
    """The normalizer for "nfc", "nfd", "nfkc" or "nfkd"."""
    return NORMALIZERS[_arguments.choice(normalizer, "normalizer", tuple(NORMALIZERS))]()
