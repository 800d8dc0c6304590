"""Listing a tokenizer's tokens, and adding to them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from .._checks.arguments import flag, integer, items, text, wrong_type
from .._components.added_token import AddedToken
from .._components.lock import EDITING
from .._native import builtins, failure, ffi, lib
from .._native.buffers import ids_of, new_buffer, read_bytes, read_strings
from .._native.tokenizers import native_tokenizer
from ..errors import UnknownIdError
from .state import State

#: By `special`. Making an AddedToken of each string would take longer than adding it.
_USUAL_FLAGS = {special: AddedToken(special=special).__getstate__() for special in (False, True)}


def ids_by_token(handle: Any, with_added_tokens: bool) -> dict[str, int]:
    added, ids = flag(with_added_tokens, "with_added_tokens"), new_buffer("ids")
    tokens = read_strings(lambda out: lib.tl_vocab(handle, added, out, ids))
    return dict(zip(tokens, ids_of(ids), strict=True))


def size(handle: Any, with_added_tokens: bool) -> int:
    out = ffi.new("size_t *")
    with EDITING:
        if lib.tl_vocab_size(handle, with_added_tokens, out):
            raise failure()
    return int(out[0])


def token_bytes(handle: Any, id: int) -> bytes:
    id = integer(id, "id")
    if id >> 32:
        raise UnknownIdError(f"id {id} is not in the vocabulary")
    return read_bytes(lib.tl_token_bytes, handle, id)


def add(state: State, tokens: Iterable[str | AddedToken], special: bool) -> int:
    given = items(tokens, "tokens", "a list of str or AddedToken")
    with state.editing():
        if (added := builtins.add_tokens(state.address, given, special)) is not None:
            return added
    fields = [
        _USUAL_FLAGS[special] | {"content": text(token, "a token")}
        if isinstance(token, str)
        else AddedToken._adopt(token, special).__getstate__()
        for token in given
    ]
    with state.editing():
        count: int = state.native.add_tokens(json.dumps(fields))
    return count


def renaming(names: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(names, Mapping):
        raise wrong_type(names, "names", "a dict from old names to new ones")
    return {text(old, "an old name"): text(new, "a new name") for old, new in names.items()}


def rename(state: State, names: dict[str, str]) -> None:
    with state.editing():
        state.native.rename_tokens(json.dumps(names))
        state.refresh_model()
        state.refresh_stages()


def origins(native: Any, base: object) -> dict[int, list[int]]:
    found = json.loads(native.origins(native_tokenizer(base, "base")))
    return {int(id): ids for id, ids in found.items()}
