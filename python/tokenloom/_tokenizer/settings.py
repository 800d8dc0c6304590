"""A model's settings, such as `eos_token`, as a program gives them: by keyword or attribute."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, Protocol, SupportsIndex

from .. import errors
from .._checks.arguments import text, wrong_type
from .._components.added_token import AddedToken, is_added_token
from .._native import objects
from ..errors import OptionError


class Vocabulary(Protocol):
    """What these functions ask of a tokenizer."""

    _native: Any

    def token_to_id(self, token: str) -> int | None: ...
    def id_to_token(self, id: int) -> str | None: ...
    def get_added_tokens_decoder(self) -> dict[int, AddedToken]: ...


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
        raise errors.UnknownSettingError(str(error)) from None
    return text(json.dumps(settings, ensure_ascii=False, default=_spell), "the settings, as JSON,")


def _spell(value: object) -> object:
    if is_added_token(value):
        return value.__getstate__()
    if isinstance(value, SupportsIndex):
        return value.__index__()
    raise wrong_type(value, "a setting", "a str, a number, a bool or an AddedToken")


def token_with_id(tokenizer: Vocabulary, name: str, id: int | None) -> str | None:
    """The token that assigning `id` to an attribute such as `eos_token_id` stands for."""
    token = None if id is None else tokenizer.id_to_token(id)
    if token is None and id is not None:
        raise OptionError(f"{name} cannot be {id}, which is not in the vocabulary")
    return token


def assigned_settings(tokenizer: Vocabulary) -> dict[str, Any]:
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
        elif kind != kinds.OWN_TOKEN or is_added_token(value):
            settings[name] = value
        elif isinstance(value, str):
            # It could be anything, such as a password, which must not join the vocabulary.
            if _is_added(tokenizer, tokenizer.token_to_id(value)):
                settings[name] = value
            else:
                errors.warn(f"{name} is not saved: to make it a token, call add_special_tokens")
    return settings


def renamed_settings(tokenizer: Vocabulary, names: Mapping[str, str]) -> dict[str, str]:
    """The new values of the attributes, such as `eos_token`, that name a renamed token."""
    named = {key: str(value) for key, value in vars(tokenizer).items() if key.endswith("_token")}
    return {key: names[token] for key, token in named.items() if token in names}


def _is_added(tokenizer: Vocabulary, id: object) -> bool:
    return isinstance(id, int) and id in tokenizer.get_added_tokens_decoder()
