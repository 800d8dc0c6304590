"""A model's config, as an `AutoTokenizer` holds it and shows it."""

from __future__ import annotations

import copy
import json
from typing import Any, Generic, Protocol, TypeVar, overload

from .._native import objects

T = TypeVar("T")


class Config:
    """The library's config, and its fields as Python values. Neither ever changes."""

    def __init__(self, native: Any = None) -> None:
        self.native = native or objects.Config.from_json("{}")
        fields = self.native.fields()
        templates = {template.name: template.source for template in fields.chat_templates}
        self.class_name: str | None = fields.class_name
        self.tokens: dict[str, str] = {named.name: named.token for named in fields.named_tokens}
        self.is_speech: bool = fields.is_speech
        self.settings: dict[str, Any] = {
            "model_input_names": ["input_ids", "attention_mask"],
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


class _Owner(Protocol):
    _config: Config

    def _configure(self, name: str, value: object) -> None: ...


class Setting(Generic[T]):
    """One key of the config, as an attribute of the tokenizer."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, owner: None, kind: type) -> Setting[T]: ...
    @overload
    def __get__(self, owner: _Owner, kind: type) -> T: ...
    def __get__(self, owner: _Owner | None, kind: type) -> Any:
        return self if owner is None else copy.copy(owner._config.settings.get(self.name))

    def __set__(self, owner: _Owner, value: T) -> None:
        owner._configure(self.name, value)
