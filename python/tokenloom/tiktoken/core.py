"""`Encoding`: tiktoken's class, made from ranks, a pattern and special tokens."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from typing import Any, SupportsIndex

from .._checks import arguments
from .._native import objects
from .._tokenizer.tiktoken_encoding import (
    NONE,
    Allowed,
    Disallowed,
    TiktokenEncoding,
    any_of,
    mended,
    raise_disallowed_special_token,
)
from .._tokenizer.tokenizer import Tokenizer
from . import _rank_file, _unstable

__all__ = ["Encoding", "raise_disallowed_special_token"]


class Encoding(TiktokenEncoding):
    """Stands in for a `tiktoken.Encoding`. `get_encoding` gives the published ones.

    Args:
        name: What it is called.
        pat_str: The regular expression that splits text.
        mergeable_ranks: Each token's id, which is also its turn to be merged.
        special_tokens: Each special token's id.
        explicit_n_vocab: How many tokens there must be, with no gap in their ids.
    """

    _matches_verbatim = True
    _contents: bytes
    #: The call that gives this very object, if the registry keeps it. A pickle is then that call.
    _origin: tuple[Callable[[str], Encoding], tuple[str]] | None = None

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: dict[bytes, int],
        special_tokens: dict[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        self._load(_rank_file.write(mergeable_ranks), name, pat_str, special_tokens)
        self._mergeable_ranks = mergeable_ranks
        count = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == count == self.n_vocab:
            raise AssertionError(
                f"explicit_n_vocab is {explicit_n_vocab}, but there are {count} tokens, "
                f"with ids up to {self.max_token_value}"
            )

    @classmethod
    def _of_rank_file(cls, contents: bytes, **rules: Any) -> Encoding:
        encoding = cls.__new__(cls)
        encoding._load(contents, **rules)
        encoding._contents = contents
        return encoding

    def _load(
        self, contents: bytes, name: str, pat_str: str, special_tokens: dict[str, int]
    ) -> None:
        pattern, ids = arguments.text(pat_str, "pat_str"), arguments.token_ids(special_tokens)
        native = objects.Tokenizer.from_ranks(contents.decode(), pattern, json.dumps(ids))
        self._adopt(Tokenizer._from_native(native), name, None, special_tokens)
        self._pat_str = pat_str

    @functools.cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return _rank_file.read(self._contents, self.name)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return self._origin or super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "pat_str": self._pat_str,
            "mergeable_ranks": self._mergeable_ranks,
            "special_tokens": self._special_tokens,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Encoding.__init__(self, **state)

    def encode_with_unstable(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = "all"
    ) -> tuple[list[int], list[list[int]]]:
        """The ids that no further text could change, and the ways in which they might go on.

        Each of those covers the rest of `text`, and may reach past it. The options are `encode`'s.
        """
        text = mended(text)
        allowed = self._check([text], allowed_special, disallowed_special)
        ids = self.encode(text, allowed_special=allowed, disallowed_special=())
        last_text = any_of(allowed).split(text)[-1] if allowed else text
        stable, tail = _unstable.split(self, ids, last_text)
        return stable, _unstable.completions(self, tail)

    # These two are private in tiktoken, but programs call them.

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        return _unstable.encode_word(self, text_or_bytes)

    def _encode_bytes(self, text: bytes) -> list[int]:
        """The ids of bytes that need not be UTF-8. From the word of the first fault, all is one."""
        try:
            return self.encode_ordinary(text.decode())
        except UnicodeDecodeError as error:
            valid, rest = text[: error.start].decode(), text[error.start :]
        stable, tail = _unstable.split(self, self.encode_ordinary(valid), valid)
        return stable + self._encode_single_piece(tail + rest)
