"""The Tokenizer's methods for looking tokens up and adding them."""

from __future__ import annotations

import json
from collections.abc import Iterable

from ._added_token import AddedToken
from ._arguments import flag, integer, items, text
from ._buffers import ids_of, new_buffer, read_bytes, read_strings
from ._builtins import id_to_token, token_to_id
from ._editing import EDITING
from ._native import failure, ffi, lib
from ._state import State
from .errors import UnknownIdError

#: By `special`. Making an AddedToken of each string would take longer than adding it.
_USUAL_FLAGS = {special: AddedToken(special=special).__getstate__() for special in (False, True)}


class Vocabulary(State):
    __slots__ = ()

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        """A new dictionary from each token to its id."""
        added, ids = flag(with_added_tokens, "with_added_tokens"), new_buffer("ids")
        tokens = read_strings(lambda out: lib.tl_vocab(self._handle, added, out, ids))
        return dict(zip(tokens, ids_of(ids), strict=True))

    def _highest_id(self) -> int:
        """Ids may have holes, so this can be far above the number of tokens."""
        ids = new_buffer("ids")
        if lib.tl_vocab(self._handle, True, new_buffer("texts"), ids):
            raise failure()
        return max(ids_of(ids), default=0)

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        """The number of tokens."""
        key = "size" if with_added_tokens else "model_size"
        if key not in (facts := self._facts):
            out = ffi.new("size_t *")
            with EDITING:
                if lib.tl_vocab_size(self._handle, bool(with_added_tokens), out):
                    raise failure()
            facts[key] = out[0]
        size: int = facts[key]
        return size

    def token_to_id(self, token: str) -> int | None:
        """The id of a token, spelled as in the vocabulary, or None if there is no such token."""
        if (id := token_to_id(self._address, token)) is None:
            text(token, "token")
        return id

    def id_to_token(self, id: int) -> str | None:
        """The token with this id, as the vocabulary spells it, or None if there is no such id.

        Byte-level vocabularies spell a space as `Ġ`; `token_bytes` and `decode` give the real text.
        """
        if (token := id_to_token(self._address, id)) is None:
            integer(id, "id")
        return token

    def token_bytes(self, id: int) -> bytes:
        """The bytes that a token stands for, which may be only part of a character.

        Raises `UnknownIdError` if there is no such id.
        """
        id = integer(id, "id")
        if id >> 32:
            raise UnknownIdError(f"id {id} is not in the vocabulary")
        return read_bytes(lib.tl_token_bytes, self._handle, id)

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        """The added tokens, by id."""
        tokens = self._fact("added", lambda: json.loads(self._native.added_tokens()))
        return {id: AddedToken._from_checked(fields) for id, fields in tokens}

    def add_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Add tokens that are matched in the text ahead of the model. Returns how many were new."""
        return self._add(tokens, special=False)

    def add_special_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """As `add_tokens`, for control tokens, which `decode` leaves out by default."""
        return self._add(tokens, special=True)

    def _add(self, tokens: Iterable[str | AddedToken], special: bool) -> int:
        given = items(tokens, "tokens", "a list of str or AddedToken")
        fields = [
            _USUAL_FLAGS[special] | {"content": text(token, "a token")}
            if isinstance(token, str)
            else AddedToken._adopt(token, special).__getstate__()
            for token in given
        ]
        with self._editing():
            count: int = self._native.add_tokens(json.dumps(fields))
        return count

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        """How many tokens the post-processor adds to one text, or to a pair."""
        key = "pair_specials" if is_pair else "single_specials"
        if key not in (facts := self._facts):
            with EDITING:
                facts[key] = self._native.num_special_tokens_to_add(bool(is_pair))
        count: int = facts[key]
        return count
