"""The tokens of one input, with where each came from."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from typing import Any

from .._checks.arguments import flag, items, natural, refuse_unknown, wrong_type
from .._native import check, ffi, lib, structs
from .._native.buffers import holding, new_buffer, read_bytes
from .._native.builtins import (
    address,
    adopt_encodings,
    encoding_address,
    encoding_field,
    encoding_find,
    encoding_length,
    encoding_overflowing,
    encoding_sequences,
    encoding_tokens,
)
from ..errors import OptionError

_IDS = lib.TL_FIELD_IDS
_blank = object.__new__


class Encoding:
    """The tokens of one text or pair. Each attribute is a new list with one item per token.

    The data stays in the engine until it is read, so attributes that are not used cost nothing.
    """

    __slots__ = ("__dict__", "__weakref__", "_capsule", "_source")

    #: Owns the engine's encoding. That never changes, so an edit cannot disturb another thread.
    _capsule: object
    #: The input as it was given, if there was one.
    _source: object

    def __init__(self) -> None:
        self._become(lib.tl_encoding_merge, ffi.NULL, 0, False)

    def _become(self, function: Callable[..., int], *arguments: object) -> None:
        out = ffi.new("tl_encoding **")
        check(function(*arguments, out))
        (self._capsule,) = adopt_encodings(address(out), 1)

    @property
    def _handle(self) -> Any:
        return handle_of(self, "self")

    @property
    def ids(self) -> list[int]:
        """The ids, which are a model's main input."""
        return encoding_field(self._capsule, _IDS)

    @property
    def tokens(self) -> list[str]:
        """The tokens as the vocabulary spells them.

        A byte-level vocabulary has a stand-in character for each byte, such as `Ġ` for a space.
        For readable pieces, slice the text by `offsets`, or use `Tokenizer.token_bytes`.
        """
        return encoding_tokens(self._capsule)

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's start and end in the text that it came from, in characters."""
        return encoding_field(self._capsule, lib.TL_FIELD_OFFSETS)

    @property
    def type_ids(self) -> list[int]:
        """The type ids, which tell a model the two texts of a pair apart."""
        return encoding_field(self._capsule, lib.TL_FIELD_TYPE_IDS)

    @property
    def attention_mask(self) -> list[int]:
        """Zero for padding, and one elsewhere."""
        return encoding_field(self._capsule, lib.TL_FIELD_ATTENTION_MASK)

    @property
    def special_tokens_mask(self) -> list[int]:
        """One for padding and for what the post-processor added, and zero elsewhere."""
        return encoding_field(self._capsule, lib.TL_FIELD_SPECIAL_TOKENS_MASK)

    @property
    def word_ids(self) -> list[int | None]:
        """The word that each token came from, or None for one that was not in the text."""
        return encoding_field(self._capsule, lib.TL_FIELD_WORD_IDS)

    @property
    def words(self) -> list[int | None]:
        """The old name of `word_ids`."""
        warnings.warn("Encoding.words is now Encoding.word_ids", DeprecationWarning, stacklevel=2)
        return self.word_ids

    @property
    def sequence_ids(self) -> list[int | None]:
        """Which text of a pair each token came from, or None for one that was in neither."""
        return encoding_field(self._capsule, lib.TL_FIELD_SEQUENCE_IDS)

    @property
    def n_sequences(self) -> int:
        """The number of texts: two for a pair."""
        return encoding_sequences(self._capsule)

    @property
    def overflowing(self) -> list[Encoding]:
        """What truncation cut off, as further windows of the same length."""
        return [*map(adopt, encoding_overflowing(self._capsule))]

    def _span(self, question: int, index: int, sequence: int = 0) -> tuple[int, int] | None:
        if (span := encoding_find(self._capsule, question, index, sequence)) is None:
            natural(index, "the index", 64), natural(sequence, "sequence_index", 64)
        return span

    def _item(self, question: int, index: int, sequence: int = 0) -> int | None:
        span = self._span(question, index, sequence)
        return span[0] if span else None

    def token_to_sequence(self, token_index: int) -> int | None:
        """Which text of a pair a token came from."""
        return self._item(lib.TL_FIND_TOKEN_TO_SEQUENCE, token_index)

    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        """A token's start and end in its text."""
        return self._span(lib.TL_FIND_TOKEN_TO_CHARS, token_index)

    def token_to_word(self, token_index: int) -> int | None:
        """The word that a token came from."""
        return self._item(lib.TL_FIND_TOKEN_TO_WORD, token_index)

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """A word's first token, and the one after its last."""
        return self._span(lib.TL_FIND_WORD_TO_TOKENS, word_index, sequence_index)

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """A word's start and end in its text."""
        return self._span(lib.TL_FIND_WORD_TO_CHARS, word_index, sequence_index)

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """The token that covers a character."""
        return self._item(lib.TL_FIND_CHAR_TO_TOKEN, char_pos, sequence_index)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """The word that covers a character."""
        return self._item(lib.TL_FIND_CHAR_TO_WORD, char_pos, sequence_index)

    def set_sequence_id(self, sequence_id: int) -> None:
        """Make every token belong to this sequence."""
        self._become(
            lib.tl_encoding_with_sequence, self._handle, natural(sequence_id, "sequence_id")
        )

    def pad(
        self,
        length: int,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        **unknown: object,
    ) -> None:
        """Fill up to `length` tokens, at the "right" or "left" end. Overflow is padded too."""
        refuse_unknown(self.pad, unknown)
        padding = structs.padding_struct(direction, pad_id, pad_type_id, pad_token)
        self._become(lib.tl_encoding_pad, self._handle, natural(length, "length", 64), padding)

    def truncate(self, max_length: int, stride: int = 0, direction: str = "right") -> None:
        """Keep `max_length` tokens. The rest go to `overflowing`, overlapping by `stride`."""
        if isinstance(direction, str) and direction not in structs.DIRECTIONS:
            # The words are those of `tokenizers`, so the advice goes in a note.
            error = OptionError(f"Invalid truncation direction value : {direction}")
            vars(error)["__notes__"] = ['It must be "right" or "left".']
            raise error
        truncation = structs.truncation_struct(max_length, stride, direction=direction)
        self._become(lib.tl_encoding_truncate, self._handle, truncation)

    @staticmethod
    def merge(encodings: Iterable[Encoding], growing_offsets: bool = True) -> Encoding:
        """Join encodings. With `growing_offsets`, each one's offsets go on from those before."""
        parts = [handle_of(part, "each item") for part in items(encodings, "encodings", "a list")]
        growing = flag(growing_offsets, "growing_offsets")
        return read_encoding(lib.tl_encoding_merge, parts, len(parts), growing)

    def __len__(self) -> int:
        return encoding_length(self._capsule)

    def __repr__(self) -> str:
        return (
            f"Encoding(num_tokens={len(self)}, attributes=[ids, type_ids, tokens, offsets, "
            "attention_mask, special_tokens_mask, overflowing])"
        )

    def _repr_html_(self) -> str:
        """What a notebook shows: the text, with each token coloured."""
        from .._view import notebook

        shown = read_encoding(lib.tl_encoding_first, self._handle, notebook.MOST_TOKENS)
        return notebook.view(shown, getattr(self, "_source", None), len(self))

    def __getstate__(self) -> bytes:
        return read_bytes(lib.tl_encoding_to_json, self._handle)

    def __setstate__(self, state: bytes) -> None:
        self._become(lib.tl_encoding_from_json, state, len(state))


def capsule_of(encoding: object, name: str) -> object:
    """The capsule of an argument that must be an Encoding."""
    if not isinstance(encoding, Encoding):
        raise wrong_type(encoding, name, "a tokenloom.Encoding")
    return encoding._capsule


def handle_of(encoding: object, name: str) -> Any:
    """The C ABI's pointer to the same, which keeps it alive."""
    capsule = capsule_of(encoding, name)
    return holding(ffi.cast("tl_encoding *", encoding_address(capsule)), capsule)


def adopt(capsule: object, source: object = None) -> Encoding:
    """The Encoding around a capsule, made from the input `source`."""
    encoding = _blank(Encoding)
    encoding._capsule, encoding._source = capsule, source
    return encoding


def read_encoding(function: Callable[..., int], *arguments: object) -> Encoding:
    """Call a C function that makes a `tl_encoding`."""
    encoding = _blank(Encoding)
    encoding._become(function, *arguments)
    return encoding


def read_capsules(function: Callable[..., int], *arguments: object) -> list[object]:
    """Call a C function whose last argument is a `tl_encodings`."""
    with new_buffer("encodings") as out:
        check(function(*arguments, out))
        return adopt_encodings(address(out.data), out.len)
