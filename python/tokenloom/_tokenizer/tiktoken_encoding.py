"""A tokenizer with the methods of a `tiktoken.Encoding`, for code that was written against one."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Collection, Iterable, Sequence, Set
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from .._checks.arguments import items, wrong_type
from ..errors import OptionError, UnknownIdError, UnknownKeyError
from .vocabulary import highest_id

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .tokenizer import Tokenizer

Allowed: TypeAlias = "Literal['all'] | Set[str]"
Disallowed: TypeAlias = "Literal['all'] | Collection[str]"

_END_OF_TEXT = "<|endoftext|>"
_NONE: frozenset[str] = frozenset()


class TiktokenEncoding:
    """Stands in for a `tiktoken.Encoding`. `Tokenizer.as_tiktoken` makes one.

    It never adds special tokens, pads or truncates. `num_threads` is taken and not used: batches
    run on the pool that `set_threads` sizes.
    """

    def __init__(self, tokenizer: Tokenizer, name: str, end_of_text: str | None) -> None:
        self.name = name
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # Unlike `get_added_tokens_decoder`, this has each name of an id.
        added = json.loads(tokenizer._native.added_tokens())
        self._special_tokens = {token["content"]: id for id, token in added if token["special"]}
        self._specials = frozenset(self._special_tokens)
        self._end_of_text = _END_OF_TEXT if _END_OF_TEXT in self._special_tokens else end_of_text

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    @functools.cached_property
    def max_token_value(self) -> int:
        """The highest id."""
        return highest_id(self._tokenizer._handle)

    @property
    def n_vocab(self) -> int:
        """The highest id plus one."""
        return self.max_token_value + 1

    @property
    def special_tokens_set(self) -> set[str]:
        """The text of each special token."""
        return set(self._special_tokens)

    @property
    def eot_token(self) -> int:
        """The id of `<|endoftext|>`, or else of the model's EOS token."""
        return self.encode_single_token(self._end_of_text or _END_OF_TEXT)

    def is_special_token(self, token: int) -> bool:
        """Whether this is the id of a special token."""
        return token in self._special_tokens.values()

    def encode_ordinary(self, text: str) -> list[int]:
        """The ids of `text`, in which special tokens are ordinary text."""
        return self._tokenizer.encode_ids(_mended(text), False, encode_special_tokens=True)

    def encode(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> list[int]:
        """The ids of `text`.

        Args:
            allowed_special: The special tokens that are encoded as such.
            disallowed_special: Those that raise a `ValueError`; "all" is all that are not allowed.
                A special token that is in neither is ordinary text.
        """
        text = _mended(text)
        allowed = self._check([text], allowed_special, disallowed_special)
        if len(allowed) in (0, len(self._special_tokens)):
            return self._tokenizer.encode_ids(text, False, encode_special_tokens=not allowed)
        first, *rest = _any_of(allowed).split(text)
        ids = self.encode_ordinary(first)
        for token, after in zip(rest[::2], rest[1::2], strict=True):
            ids += [self._special_tokens[token], *self.encode_ordinary(after)]
        return ids

    def encode_to_numpy(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> NDArray[Any]:
        """As `encode`, in a `uint32` array."""
        import numpy

        ids = self.encode(
            text, allowed_special=allowed_special, disallowed_special=disallowed_special
        )
        return numpy.array(ids, numpy.uint32)

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int = 8
    ) -> list[list[int]]:
        """`encode_ordinary` for many texts, in parallel."""
        return self.encode_batch(text, disallowed_special=())

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Allowed = _NONE,
        disallowed_special: Disallowed = "all",
    ) -> list[list[int]]:
        """`encode` for many texts, in parallel."""
        texts = [*map(_mended, items(text, "text", "a list of str"))]
        allowed = self._check(texts, allowed_special, disallowed_special)
        if 0 < len(allowed) < len(self._special_tokens):
            return [self.encode(t, allowed_special=allowed, disallowed_special=()) for t in texts]
        flat = self._tokenizer.encode_flat(texts, False, encode_special_tokens=not allowed)
        return [flat.ids[start:end].tolist() for start, end in pairwise(flat.bounds.tolist())]

    def _check(self, texts: list[str], allowed: Allowed, disallowed: Disallowed) -> frozenset[str]:
        """Raise if a text has a disallowed token. Gives the allowed ones that exist."""
        specials = self._specials
        allowed = specials if allowed == "all" else specials.intersection(allowed)
        if disallowed == "all":
            # The very same set is found in `_any_of`'s cache without being compared.
            refused = specials - allowed if allowed else specials
        else:
            refused = frozenset(disallowed or ())
        for text in texts if refused else ():
            if found := _any_of(refused).search(text):
                raise OptionError(
                    f"the text has the disallowed special token {found[0]!r}: name it in "
                    "allowed_special to encode it as that token, or pass disallowed_special=() "
                    "to encode it as ordinary text"
                )
        return allowed

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The id of the one token, special or not, that spells this. Raises `KeyError` if none."""
        spelling = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        if spelling not in self._ids:
            raise UnknownKeyError(f"{text_or_bytes!r} is not a token")
        return self._ids[spelling]

    @functools.cached_property
    def _ids(self) -> dict[bytes, int]:
        ids = sorted(self._tokenizer.get_vocab().values())
        specials = {token.encode(): id for token, id in self._special_tokens.items()}
        return {self._tokenizer.token_bytes(id): id for id in ids} | specials

    def token_byte_values(self) -> list[bytes]:
        """The bytes of each token that is not special, sorted."""
        specials = set(self._special_tokens.values())
        return sorted(spelling for spelling, id in self._ids.items() if id not in specials)

    def decode_single_token_bytes(self, token: int) -> bytes:
        """The bytes of one token. Raises `KeyError` if there is no such id."""
        try:
            return self._tokenizer.token_bytes(token)
        except UnknownIdError as error:
            raise UnknownKeyError(*error.args) from None

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        """The bytes of each token."""
        return [*map(self.decode_single_token_bytes, tokens)]

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        """The bytes of the text, which need not be valid UTF-8."""
        tokens = items(tokens, "tokens", "a list of ids")
        decoded = self.decode(tokens)
        is_whole = "\ufffd" not in decoded
        return decoded.encode() if is_whole else b"".join(self.decode_tokens_bytes(tokens))

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        """The text, with its special tokens. `errors` is as for `bytes.decode`."""
        if errors != "replace":
            return self.decode_bytes(tokens).decode(errors=errors)
        try:
            return self._tokenizer.decode(tokens, False, "error")
        except UnknownIdError as error:
            raise UnknownKeyError(*error.args) from None

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text, and for each token the index of the character that its first byte is in."""
        parts, offsets, length = self.decode_tokens_bytes(tokens), [], 0
        for part in parts:
            starts = [byte & 0xC0 != 0x80 for byte in part]
            offsets.append(max(0, length - (starts[:1] == [False])))
            length += sum(starts)
        return b"".join(parts).decode(), offsets

    def decode_batch(
        self, batch: Iterable[Sequence[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        """`decode` for many lists of ids."""
        return [self.decode(tokens, errors) for tokens in batch]

    def decode_bytes_batch(
        self, batch: Iterable[Sequence[int]], *, num_threads: int = 8
    ) -> list[bytes]:
        """`decode_bytes` for many lists of ids."""
        return [*map(self.decode_bytes, batch)]


def _mended(text: str) -> str:
    """`text` as tiktoken reads it: surrogates in a pair are joined, and lone ones replaced."""
    if not isinstance(text, str):
        raise wrong_type(text, "text", "a str")
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


@functools.lru_cache(maxsize=64)
def _any_of(tokens: frozenset[str]) -> re.Pattern[str]:
    """Matches the longest of `tokens`, as a group."""
    return re.compile(f"({'|'.join(map(re.escape, sorted(tokens, key=len, reverse=True)))})")
