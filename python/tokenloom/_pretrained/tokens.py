"""The methods of transformers' tokenizers that go between text, tokens and ids."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .._checks.arguments import flag, integer, items, wrong_type
from .._components.added_token import AddedToken, is_added_token
from .._native import objects
from .._tokenizer.decode import Unknown
from .._tokenizer.settings import settings_json
from .._tokenizer.tokenizer import Tokenizer
from ..errors import OptionError

if TYPE_CHECKING:
    from .auto import AutoTokenizer

_LISTS = ("additional_special_tokens", "extra_special_tokens")
_INT64_MAX = (1 << 63) - 1


def is_one(ids: object) -> bool:
    """Whether this is a single id: an int, or an array of no dimensions."""
    return hasattr(ids, "__index__") and not getattr(ids, "ndim", 0)


def _is_token(value: object) -> bool:
    return isinstance(value, str) or is_added_token(value)


def tokenize(
    self: AutoTokenizer,
    text: Any,
    pair: Any = None,
    add_special_tokens: bool = False,
    **options: Any,
) -> list[str]:
    """The tokens of a text. The options are those of a call."""
    options = {"verbose": False, "return_offsets_mapping": True} | options
    return self(text, pair, add_special_tokens=add_special_tokens, **options).tokens()


def convert_tokens_to_ids(self: AutoTokenizer, tokens: str | Iterable[str] | None) -> Any:
    """The id of a token, or of each in a list. An unknown one gets that of `unk_token`."""
    if tokens is None:
        return None
    if _is_token(tokens):
        return self.unk_token_id if (id := self.token_to_id(str(tokens))) is None else id
    if not isinstance(tokens, Iterable):
        raise wrong_type(tokens, "tokens", "a str or a list of them")
    return [convert_tokens_to_ids(self, token) for token in tokens]


def convert_ids_to_tokens(self: AutoTokenizer, ids: Any, skip_special_tokens: bool = False) -> Any:
    """The token with an id, or with each in a list. It is None for an id that there is not."""
    if is_one(ids):
        return self.id_to_token(integer(ids, "ids"))
    skipped = {*self.all_special_ids} if flag(skip_special_tokens, "skip_special_tokens") else ()
    return [self.id_to_token(id) for id in items(ids, "ids", "a list of ints") if id not in skipped]


def convert_tokens_to_string(self: AutoTokenizer, tokens: Iterable[str]) -> str:
    """The text that some tokens spell."""
    listed = items(tokens, "tokens", "a list of str")
    return " ".join(listed) if (decoder := self.decoder) is None else decoder.decode(listed)


def batch_decode(
    self: AutoTokenizer,
    sequences: Any,
    skip_special_tokens: bool = False,
    clean_up_tokenization_spaces: bool | None = None,
    *,
    decode_with_timestamps: bool = False,
) -> list[str]:
    """The text of each list of ids. As in transformers, special tokens are kept by default."""
    rows = items(sequences, "sequences", "a list of lists of ints")
    rows = [rows] if rows and is_one(rows[0]) else rows
    skip, clean_up = skip_special_tokens, clean_up_tokenization_spaces
    if flag(decode_with_timestamps, "decode_with_timestamps"):
        return [timed_text(self, row, skip, "warn", clean_up) for row in rows]
    return texts_of(self, rows, skip, "warn", clean_up)


def texts_of(
    tokenizer: AutoTokenizer, rows: Any, skip: bool, unknown: Unknown, clean_up: bool | None
) -> list[str]:
    if tokenizer._config.is_speech:
        rows = [spoken(tokenizer, row, skip) for row in items(rows, "sequences", "a list of lists")]
    return _decoded(tokenizer, rows, skip, unknown, clean_up)


def timed_text(
    tokenizer: AutoTokenizer, row: Any, skip: bool, unknown: Unknown, clean_up: bool | None
) -> str:
    segments = tokenizer._config.native.segments(*_speech_arguments(tokenizer, row, skip))
    texts = _decoded(tokenizer, [_unpacked(it.ids) for it in segments], skip, unknown, clean_up)
    return "".join(text + segment.timestamp for text, segment in zip(texts, segments, strict=True))


def _decoded(
    tokenizer: AutoTokenizer, rows: Any, skip: bool, unknown: Unknown, clean_up: bool | None
) -> list[str]:
    texts = Tokenizer.decode_batch(tokenizer, rows, skip, unknown)
    return [*map(objects.clean_up_spaces, texts)] if cleans_up(tokenizer, clean_up) else texts


def spoken(tokenizer: AutoTokenizer, row: Any, skip: bool) -> list[int]:
    return _unpacked(tokenizer._config.native.spoken(*_speech_arguments(tokenizer, row, skip)))


def _speech_arguments(tokenizer: AutoTokenizer, row: Any, skip: bool) -> tuple[Any, ...]:
    listed = items(row, "ids", "a list of ints")
    try:
        ids = array("q", listed)
    except (TypeError, OverflowError):
        # An id that takes more bits is outside the vocabulary, as the nearest that fits is.
        ids = array("q", (max(-_INT64_MAX, min(integer(id, "an id"), _INT64_MAX)) for id in listed))
    return tokenizer._native, ids.tobytes(), flag(skip, "skip_special_tokens")


def _unpacked(ids: bytes) -> list[int]:
    return array("q", ids).tolist()


def cleans_up(tokenizer: AutoTokenizer, wish: bool | None) -> bool:
    if wish is None:
        return tokenizer.clean_up_tokenization_spaces
    wanted = flag(wish, "clean_up_tokenization_spaces")
    return wanted and bool(tokenizer._config.native.may_clean_up(tokenizer._native))


def get_special_tokens_mask(
    self: AutoTokenizer,
    token_ids_0: Any,
    token_ids_1: None = None,
    already_has_special_tokens: bool = False,
) -> list[int]:
    """1 for each id of a special token that the config lists, and 0 for any other."""
    if token_ids_1 is not None or not already_has_special_tokens:
        raise OptionError(
            "pass one list of ids with already_has_special_tokens=True, or call the tokenizer "
            "with return_special_tokens_mask=True"
        )
    special = {*self.all_special_ids}
    return [int(id in special) for id in items(token_ids_0, "token_ids_0", "a list of ints")]


def get_added_vocab(self: AutoTokenizer) -> dict[str, int]:
    """The id of each added token."""
    return {token.content: id for id, token in self.get_added_tokens_decoder().items()}


def add_tokens(
    self: AutoTokenizer,
    tokens: str | AddedToken | Iterable[str | AddedToken],
    special_tokens: bool = False,
) -> int:
    """Add a token or several, to be matched ahead of the model. Returns how many were new."""
    listed: Any = [tokens] if _is_token(tokens) else tokens
    if flag(special_tokens, "special_tokens"):
        return Tokenizer.add_special_tokens(self, listed)
    return Tokenizer.add_tokens(self, listed)


def add_special_tokens(
    self: AutoTokenizer,
    tokens: Mapping[str, Any] | Iterable[str | AddedToken],
    replace_extra_special_tokens: bool = True,
    *,
    replace_additional_special_tokens: bool = True,
) -> int:
    """Add control tokens. Returns how many were new.

    Args:
        tokens: A list, or a dict that gives each a name, as `{"pad_token": "<pad>"}` does. Its key
            `additional_special_tokens` or `extra_special_tokens` takes a list.
        replace_extra_special_tokens: Whether that list takes the place of the config's.
        replace_additional_special_tokens: The same, by its name in transformers 4.
    """
    if not isinstance(tokens, Mapping):
        return Tokenizer.add_special_tokens(self, tokens)
    replace = replace_extra_special_tokens and replace_additional_special_tokens
    return _add_named(self, tokens, replace)


def _add_named(tokenizer: AutoTokenizer, named: Mapping[str, Any], replace: bool) -> int:
    """Add special tokens, and give each the name that it is listed under."""
    changes: dict[str, Any] = {}
    tokens: list[Any] = []
    for key, value in named.items():
        if not key.endswith(("_token", *_LISTS)):
            raise OptionError(f"{key} is no name for a token: use one such as pad_token")
        listed = items(value, key, "a list of tokens") if key in _LISTS else [value]
        for token in listed:
            if not _is_token(token):
                raise wrong_type(token, key, "a str or an AddedToken")
        tokens += listed
        if key not in _LISTS:
            changes[key] = value
        elif listed:
            kept = [] if replace else tokenizer.additional_special_tokens
            changes[_LISTS[0]] = [*dict.fromkeys([*kept, *map(str, listed)])]
    checked = settings_json(changes)
    count = Tokenizer.add_special_tokens(tokenizer, tokens)
    tokenizer._apply(checked)
    return count
