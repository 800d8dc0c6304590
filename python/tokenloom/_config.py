"""A model's config, as an `AutoTokenizer` holds it and shows it."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, SupportsIndex, TypeVar, overload

from . import errors
from ._added_token import AddedToken
from ._arguments import text, wrong_type
from ._native import objects
from .errors import ArgumentTypeError, OptionError

if TYPE_CHECKING:
    from ._auto import AutoTokenizer
    from ._tokenizer import Tokenizer

T = TypeVar("T")


class _UnknownSettingError(ArgumentTypeError, OptionError):
    """A misspelt keyword, which is a `TypeError` in Python and a bad option in the library."""


class Config:
    """The library's config, and its fields as Python values. Neither ever changes."""

    def __init__(self, native: Any = None) -> None:
        self.native = native or objects.Config.from_json("{}")
        fields = self.native.fields()
        templates = {template.name: template.source for template in fields.chat_templates}
        self.class_name: str | None = fields.class_name
        self.tokens: dict[str, str] = {named.name: named.token for named in fields.named_tokens}
        self.settings: dict[str, Any] = {
            **json.loads(self.native.to_json()),
            "additional_special_tokens": fields.extra_tokens,
            "extra_special_tokens": fields.extra_tokens,
            "model_max_length": fields.model_max_length,
            "padding_side": "left" if fields.pads_left else "right",
            "truncation_side": "left" if fields.truncates_left else "right",
            "clean_up_tokenization_spaces": fields.clean_up_spaces,
            "chat_template": templates["default"]
            if [*templates] == ["default"]
            else templates or None,
        }

    def __getstate__(self) -> str:
        return str(self.native.to_json())

    def __setstate__(self, state: str) -> None:
        vars(self).update(vars(Config(objects.Config.from_json(state))))


class Setting(Generic[T]):
    """One key of the config, as an attribute of the tokenizer."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, owner: None, kind: type) -> Setting[T]: ...
    @overload
    def __get__(self, owner: AutoTokenizer, kind: type) -> T: ...
    def __get__(self, owner: AutoTokenizer | None, kind: type) -> Any:
        return self if owner is None else copy.copy(owner._config.settings.get(self.name))

    def __set__(self, owner: AutoTokenizer, value: T) -> None:
        owner._configure(self.name, value)


def settings_json(settings: Mapping[str, Any]) -> str:
    """Keyword arguments, as a `tokenizer_config.json` spells them. Their names are checked."""

    # Calls that were written for transformers carry these. Both are true of every tokenizer here.
    settings = {key: value for key, value in settings.items() if key != "use_fast"}
    if settings.pop("trust_remote_code", False):
        raise OptionError(
            "a repository's code is never run: try strict=False for trust_remote_code"
        )
    # An unknown name is the fault to report, even if its value is none that JSON has.
    outline = json.dumps(settings, ensure_ascii=False, default=lambda _: None)
    try:
        objects.check_setting_names(text(outline, "the settings, as JSON,"))
    except OptionError as error:
        raise _UnknownSettingError(str(error)) from None
    return text(json.dumps(settings, ensure_ascii=False, default=_spell), "the settings, as JSON,")


def _spell(value: object) -> object:
    if isinstance(value, AddedToken):
        return value.__getstate__()
    if isinstance(value, SupportsIndex):
        return value.__index__()
    raise wrong_type(value, "a setting", "a str, a number, a bool or an AddedToken")


def token_with_id(tokenizer: Tokenizer, name: str, id: int | None) -> str | None:
    """The token that assigning `id` to an attribute such as `eos_token_id` stands for."""
    token = None if id is None else tokenizer.id_to_token(id)
    if token is None and id is not None:
        raise OptionError(f"{name} cannot be {id}, which is not in the vocabulary")
    return token


def assigned_settings(tokenizer: Tokenizer) -> dict[str, Any]:
    """The settings among the attributes that a program has put on a tokenizer."""
    kinds, settings = objects.SettingKind, {}
    attributes = vars(tokenizer)
    for name, value in attributes.items():
        key = name.removesuffix("_id") if name.endswith("_token_id") else name
        kind = None if name.startswith("_") else tokenizer._native.setting_kind(key)
        # transformers leaves this one on its backend, as a note of what it has done.
        if kind is None or value is None or key == "fix_mistral_regex":
            continue
        if key != name:
            if kind == kinds.OWN_TOKEN and not _is_added(tokenizer, value):
                continue
            if (token := attributes.get(key)) is None:
                settings[key] = token_with_id(tokenizer, name, value)
            elif tokenizer.token_to_id(str(token)) != value:
                raise OptionError(f"{name} is {value}, which is not the id of {key} {token!r}")
        elif kind != kinds.OWN_TOKEN or isinstance(value, AddedToken):
            settings[name] = value
        elif isinstance(value, str):
            # It could be anything, such as a password, which must not join the vocabulary.
            if _is_added(tokenizer, tokenizer.token_to_id(value)):
                settings[name] = value
            else:
                errors.warn(f"{name} is not saved: to make it a token, call add_special_tokens")
    return settings


def _is_added(tokenizer: Tokenizer, id: object) -> bool:
    return isinstance(id, int) and id in tokenizer.get_added_tokens_decoder()
