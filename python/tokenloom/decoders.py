"""Decoders turn tokens back into text.

A tokenizer with no decoder set uses the one that undoes its pipeline, so most need none.
"""

from __future__ import annotations

import copy
from collections import abc
from typing import TYPE_CHECKING, Any, NoReturn

from ._checks import arguments
from ._checks.omitted import omitted
from ._components import values
from ._components.component import Component, Option, Steps
from ._components.shared_options import ByteLevelOptions, MetaspaceOptions
from ._native import builtins, objects

if TYPE_CHECKING:
    from ._tokenizer.tokenizer import Tokenizer

_CLEANUP = "Drop the space before punctuation and English contractions."


class Decoder(Component):
    """The base of all decoders."""

    _engine = objects.Decoder

    def decode(self, tokens: abc.Iterable[str]) -> str:
        """The text that these tokens spell."""
        if (text := self._call(builtins.join_tokens, tokens)) is None:
            listed = arguments.items(tokens, "tokens", "a list of str")
            checked = [arguments.text(token, "a token") for token in listed]
            text = self._call(builtins.join_tokens, checked)
        return str(text)

    @staticmethod
    def custom(decoder: object) -> NoReturn:
        """Left out: decoders cannot be written in Python."""
        raise omitted("decoders written in Python", "Join the results of `id_to_token` yourself")


class BPEDecoder(Decoder):
    """Turns an end-of-word suffix into a space."""

    suffix = Option(arguments.text, "The model's `end_of_word_suffix`.")

    def __init__(self, suffix: str = "</w>") -> None:
        self._build(suffix=suffix)


class ByteFallback(Decoder):
    """Turns tokens such as `<0xE9>` into their bytes. Invalid UTF-8 becomes U+FFFD."""


class ByteLevel(ByteLevelOptions, Decoder):
    """Undoes the byte-level spelling. Its options are saved, and have no effect."""


class CTC(Decoder):
    """Joins a speech model's frames: drops repeats, then blanks."""

    pad_token = Option(arguments.text, "The blank.")
    word_delimiter_token = Option(arguments.text, "The token that stands for a space.")
    cleanup = Option(arguments.flag, _CLEANUP)

    def __init__(
        self, pad_token: str = "<pad>", word_delimiter_token: str = "|", cleanup: bool = True
    ) -> None:
        self._build(pad_token=pad_token, word_delimiter_token=word_delimiter_token, cleanup=cleanup)


class Fuse(Decoder):
    """Joins all tokens into one, for the steps that follow."""


class Metaspace(MetaspaceOptions, Decoder):
    """Turns the replacement back into spaces, less the one that was put in front."""


class Replace(Decoder):
    """Replaces every match of a string or a `Regex` in each token."""

    pattern = values.PatternOption()
    content = Option(arguments.text, "The replacement, taken literally.")

    def __init__(self, pattern: str | values.Regex, content: str) -> None:
        self._build(pattern=pattern, content=content)


class Sequence(Steps[Decoder], Decoder):
    """Runs decoders in order. They can be read, replaced and deleted by index."""

    _key = "decoders"

    def __init__(self, decoders: abc.Iterable[Decoder]) -> None:
        self._gather(decoders)


class SentencePiece(Decoder):
    """SentencePiece's own decoder, which `Tokenizer.from_sentencepiece` sets."""

    unk_piece = Option(values.optional(arguments.text), "The unknown token.")
    unk_surface = Option(arguments.text, "The text that it gives.")
    byte_fallback = Option(arguments.flag, "Read `<0xNN>` tokens as bytes.")
    add_dummy_prefix = Option(arguments.flag, "Drop the space that the first token starts with.")
    remove_extra_whitespaces = Option(arguments.flag, "Do so for each, until there is some text.")

    def __init__(
        self,
        *,
        unk_piece: str | None = "<unk>",
        unk_surface: str = " ⁇ ",
        byte_fallback: bool = False,
        add_dummy_prefix: bool = True,
        remove_extra_whitespaces: bool = True,
    ) -> None:
        self._build(
            unk_piece=unk_piece,
            unk_surface=unk_surface,
            byte_fallback=byte_fallback,
            add_dummy_prefix=add_dummy_prefix,
            remove_extra_whitespaces=remove_extra_whitespaces,
        )


class Strip(Decoder):
    """Drops a character from the ends of each token."""

    content = Option(values.character, "The character.")
    start = Option(values.size, "The most to drop on the left.")
    stop = Option(values.size, "The most to drop on the right.")

    def __init__(self, content: str = " ", left: int = 0, right: int = 0) -> None:
        self._build(content=content, start=left, stop=right)


class WordPiece(Decoder):
    """Puts spaces between tokens, except before those that continue a word."""

    prefix = Option(arguments.text, "The model's `continuing_subword_prefix`.")
    cleanup = Option(arguments.flag, _CLEANUP)

    def __init__(self, prefix: str = "##", cleanup: bool = True) -> None:
        self._build(prefix=prefix, cleanup=cleanup)


class DecodeStream:
    """Decodes ids as they are generated. `Tokenizer.decode_stream` is the shorter way.

    Args:
        ids: A prompt. It gives context, and its own text is not returned.
        skip_special_tokens: Leave special tokens out of the text.
    """

    def __init__(
        self, ids: abc.Iterable[int] | None = None, skip_special_tokens: bool | None = False
    ) -> None:
        self._prompt = None if ids is None else [*arguments.items(ids, "ids", "a list of ints")]
        self._skip = bool(skip_special_tokens)
        self._stream: Any = None

    def step(self, tokenizer: Tokenizer, id: int | abc.Sequence[int]) -> str | None:
        """The text that `id` completes, if any. The stream keeps the first step's tokenizer."""
        if self._stream is None:
            if not hasattr(tokenizer, "decode_stream"):
                raise arguments.wrong_type(tokenizer, "tokenizer", "a tokenloom.Tokenizer")
            self._stream = tokenizer.decode_stream(self._prompt, skip_special_tokens=self._skip)
        text: str | None = self._stream.step(id)
        return text

    def finish(self) -> str:
        """The text that was held back, such as half a character."""
        return "" if self._stream is None else str(self._stream.finish())

    def __copy__(self) -> DecodeStream:
        twin = DecodeStream(self._prompt, self._skip)
        twin._stream = copy.copy(self._stream)
        return twin

    def __deepcopy__(self, memo: object) -> DecodeStream:
        return self.__copy__()
