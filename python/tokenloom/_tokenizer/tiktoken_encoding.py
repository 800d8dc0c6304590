"""A tokenizer with the methods of a `tiktoken.Encoding`, for code that was written against one.

Calls on short input try a built-in function first, and check an argument only once that declines.
"""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias

from .._checks.arguments import items, wrong_type
from .._native import builtins, lib
from ..errors import IdOverflowError, OptionError, TextError, UnknownIdError, UnknownKeyError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .tokenizer import Tokenizer

Allowed: TypeAlias = "Literal['all'] | Set[str]"
Disallowed: TypeAlias = "Literal['all'] | Collection[str]"

_END_OF_TEXT = "<|endoftext|>"
NONE: frozenset[str] = frozenset()
_ORDINARY = lib.TL_ENCODE_NO_SPECIAL_TOKENS | lib.TL_ENCODE_SPECIALS_AS_TEXT
_EVERY_ID = lib.TL_DECODE_KEEP_SPECIAL_TOKENS | lib.TL_DECODE_REJECT_UNKNOWN


class TiktokenEncoding:
    """Stands in for a `tiktoken.Encoding`. `Tokenizer.as_tiktoken` makes one.

    It never adds special tokens, pads or truncates. `num_threads` is taken and not used: batches
    run on the pool that `set_threads` sizes.
    """

    #: Whether a special token is found only as it is spelled, which a normalizer could change.
    _matches_verbatim = False

    def __init__(self, tokenizer: Tokenizer, name: str, end_of_text: str | None) -> None:
        self._adopt(tokenizer, name, end_of_text)

    def _adopt(
        self,
        tokenizer: Tokenizer,
        name: str,
        end_of_text: str | None,
        special_tokens: Mapping[str, int] | None = None,
    ) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.name, self._tokenizer, self._address = name, tokenizer, tokenizer._address
        # Unlike `get_added_tokens_decoder`, this has each name of an id.
        added = json.loads(tokenizer._native.added_tokens())
        matched = {token["content"]: id for id, token in added if token["special"]}
        self._special_tokens: dict[str, int] = dict(special_tokens or matched)
        self._specials = frozenset(self._special_tokens)
        self._special_token_values = {*self._special_tokens.values()}
        #: The tokenizer lacks a special token that has the spelling or the id of an ordinary one.
        self._matched = frozenset(matched)
        #: A text without this has no special token, and looking for one character is quickest.
        openings = {token[:1] for token in self._specials}
        self._opening = openings.pop() if len(openings) == 1 else ""
        self._end_of_text = _END_OF_TEXT if _END_OF_TEXT in self._specials else end_of_text

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return {key: vars(self)[key] for key in ("name", "_tokenizer", "_end_of_text")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._adopt(state["_tokenizer"], state["name"], state["_end_of_text"])

    # The vocabulary

    @functools.cached_property
    def max_token_value(self) -> int:
        """The highest id."""
        return max([int(self._tokenizer._native.highest_id()), *self._special_token_values])

    @property
    def n_vocab(self) -> int:
        """The highest id plus one."""
        return self.max_token_value + 1

    @property
    def special_tokens_set(self) -> set[str]:
        """The text of each special token."""
        return set(self._specials)

    @property
    def eot_token(self) -> int:
        """The id of `<|endoftext|>`, or else of the model's EOS token."""
        token = self._end_of_text or _END_OF_TEXT
        return self._special_tokens.get(token) or self.encode_single_token(token)

    def is_special_token(self, token: int) -> bool:
        """Whether this is the id of a special token."""
        return token in self._special_token_values

    def token_byte_values(self) -> list[bytes]:
        """The bytes of each token that is not special, sorted."""
        return [*self._sorted_tokens]

    @functools.cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        ids = {*self._tokenizer.get_vocab().values()} - self._special_token_values
        return {self._tokenizer.token_bytes(id): id for id in sorted(ids)}

    @functools.cached_property
    def _sorted_tokens(self) -> list[bytes]:
        return sorted(self._mergeable_ranks)

    # Encoding

    def encode_ordinary(self, text: str) -> list[int]:
        """The ids of `text`, in which special tokens are ordinary text."""
        if (ids := builtins.encode_ids(self._address, text, _ORDINARY)) is not None:
            return ids
        try:
            return self._tokenizer.encode_ids(text, False, encode_special_tokens=True)
        except TextError:
            return self._tokenizer.encode_ids(mended(text), False, encode_special_tokens=True)

    def encode(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = "all"
    ) -> list[int]:
        """The ids of `text`.

        Args:
            allowed_special: The special tokens that are encoded as such.
            disallowed_special: Those that raise a `ValueError`; "all" is all that are not allowed.
                A special token that is in neither is ordinary text.
        """
        is_usual = type(text) is str and (disallowed_special == "all" or not disallowed_special)
        is_verbatim = self._matches_verbatim or not allowed_special
        if is_usual and is_verbatim and (self._opening not in text or not self._specials):
            return self.encode_ordinary(text)
        text = mended(text)
        allowed = self._check([text], allowed_special, disallowed_special)
        if not allowed or allowed == self._matched:
            return self._tokenizer.encode_ids(text, False, encode_special_tokens=not allowed)
        first, *rest = any_of(allowed).split(text)
        ids = self.encode_ordinary(first)
        for token, after in zip(rest[::2], rest[1::2], strict=True):
            ids += [self._special_tokens[token], *self.encode_ordinary(after)]
        return ids

    def encode_to_numpy(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = "all"
    ) -> NDArray[Any]:
        """As `encode`, in a `uint32` array."""
        import numpy

        return numpy.asarray(self._rows([text], allowed_special, disallowed_special)[0], "uint32")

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
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = "all",
    ) -> list[list[int]]:
        """`encode` for many texts, in parallel."""
        texts = [*text] if isinstance(text, Set) else items(text, "text", "a list of str")
        rows = self._rows(texts, allowed_special, disallowed_special)
        return [row if isinstance(row, list) else row.tolist() for row in rows]

    def _rows(self, texts: list[str], allowed: Allowed, disallowed: Disallowed) -> list[Any]:
        """Each text's ids, in a list or an array."""
        texts = [*map(mended, texts)]
        allowed = self._check(texts, allowed, disallowed)
        if allowed and allowed != self._matched:
            return [self.encode(t, allowed_special=allowed, disallowed_special=()) for t in texts]
        return [*self._tokenizer.encode_flat(texts, False, encode_special_tokens=not allowed)]

    def _check(self, texts: list[str], allowed: Allowed, disallowed: Disallowed) -> frozenset[str]:
        """Raise if a text has a disallowed token. Gives the allowed ones that exist."""
        specials = self._specials
        allowed = specials if allowed == "all" else specials.intersection(allowed)
        if disallowed != "all":
            refused = frozenset(disallowed or ())
        elif len(allowed) == len(specials):
            refused = NONE
        else:
            # The very same set is found in `any_of`'s cache without being compared.
            refused = specials - allowed if allowed else specials
        for text in texts if refused else ():
            if found := any_of(refused).search(text):
                raise_disallowed_special_token(found[0])
        return allowed

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The id of the one token, special or not, that spells this. Raises `KeyError` if none."""
        spelling = as_bytes(text_or_bytes)
        if (id := self._mergeable_ranks.get(spelling)) is None:
            id = self._special_tokens.get(spelling.decode(errors="surrogateescape"))
        if id is None:
            raise UnknownKeyError(f"{text_or_bytes!r} is not a token")
        return id

    # Decoding

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        """The text, with its special tokens. `errors` is as for `bytes.decode`."""
        tokens = items(tokens, "tokens", "a list of ids")
        text = self._decode(tokens)
        if text is None or (errors != "replace" and "\ufffd" in text):
            return b"".join(self.decode_tokens_bytes(tokens)).decode(errors=errors)
        return text

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        """The bytes of the text, which need not be valid UTF-8."""
        tokens = items(tokens, "tokens", "a list of ids")
        text = self._decode(tokens)
        if text is None or "\ufffd" in text:
            return b"".join(self.decode_tokens_bytes(tokens))
        return text.encode()

    def _decode(self, tokens: list[int]) -> str | None:
        """None if the tokenizer lacks one of the ids."""
        try:
            text = builtins.decode(self._address, tokens, _EVERY_ID)
            return self._tokenizer.decode(tokens, False, "error") if text is None else text
        except UnknownIdError:
            return None

    def decode_single_token_bytes(self, token: int) -> bytes:
        """The bytes of one token. Raises `KeyError` if there is no such id."""
        try:
            return self._tokenizer.token_bytes(token)
        except UnknownIdError as error:
            for spelling, id in self._special_tokens.items():
                if id == token:
                    return spelling.encode()
            kind = UnknownKeyError if 0 <= token < 1 << 32 else IdOverflowError
            raise kind(*error.args) from None

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        """The bytes of each token."""
        return [*map(self.decode_single_token_bytes, tokens)]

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


def raise_disallowed_special_token(token: str) -> NoReturn:
    """Raise what `encode` does for such a token."""
    # It opens with tiktoken's words, which programs look for.
    raise OptionError(
        f"Encountered text corresponding to disallowed special token {token!r}: name it in "
        "allowed_special to encode it as that token, or pass disallowed_special=() to encode it "
        "as ordinary text"
    )


def as_bytes(text_or_bytes: str | bytes) -> bytes:
    if not isinstance(text_or_bytes, (str, bytes)):
        raise wrong_type(text_or_bytes, "text_or_bytes", "a str or bytes")
    return text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes


def mended(text: str) -> str:
    """`text` as tiktoken reads it: surrogates in a pair are joined, and lone ones replaced."""
    if not isinstance(text, str):
        raise wrong_type(text, "text", "a str")
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@functools.lru_cache(maxsize=64)
def any_of(tokens: frozenset[str]) -> re.Pattern[str]:
    """Matches the longest of `tokens`, as a group."""
    return re.compile(f"({'|'.join(map(re.escape, sorted(tokens, key=len, reverse=True)))})")
