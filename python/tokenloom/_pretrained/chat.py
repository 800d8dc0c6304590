"""Carries conversations to the library as JSON, and shapes the ids that come back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from .. import errors
from .._checks.arguments import choice, flag, items, text
from .._native import objects
from ..errors import LimitError, OptionError
from . import lengths
from .batch_encoding import BatchEncoding
from .padding import fill_up

if TYPE_CHECKING:
    from .auto import AutoTokenizer

#: A conversation of fewer characters is not worth a call to ask for memory.
_LONG = 1 << 20
#: The arguments of a call that a chat takes in `tokenizer_kwargs`.
_CALL_OPTIONS = (
    "pad_to_multiple_of",
    "padding_side",
    "return_attention_mask",
    "return_token_type_ids",
)
#: The only key of an object that stands for what JSON lacks: a tuple, or a dict with any keys.
_TAGS = frozenset(("$tuple", "$dict"))
_ONLY_STR = frozenset((str,))


def conversations(
    messages: Iterable[Any] | None,
    tools: Iterable[Any] | None,
    documents: Iterable[Any] | None,
    context: Mapping[str, Any],
) -> tuple[bool, list[str]]:
    """Whether `messages` is a batch, and each conversation as JSON."""
    listed = items(messages, "messages", "a list of dicts")
    is_batch = bool(listed) and isinstance(listed[0], (list, tuple))
    shared: dict[str, Any] = {"context": context}
    if tools is not None:
        shared["tools"] = [*map(_schema, items(tools, "tools", "a list of schemas or functions"))]
    if documents is not None:
        shared["documents"] = items(documents, "documents", "a list of dicts")
    chats = (
        [[*chat] if isinstance(chat, tuple) else chat for chat in listed] if is_batch else [listed]
    )
    return is_batch, [_to_json({"messages": chat, **shared}) for chat in chats]


def _schema(tool: object) -> object:
    if not isinstance(tool, FunctionType | MethodType):
        return tool
    from .tool_schemas import describe

    return describe(tool)


def _to_json(conversation: dict[str, Any]) -> str:
    try:
        tagged = _tagged(conversation) | {"tagged": True}
        spelled = json.dumps(tagged, ensure_ascii=False, check_circular=False, allow_nan=False)
    except RecursionError:
        raise LimitError("the conversation is nested too deeply, or holds itself") from None
    except (TypeError, ValueError) as error:
        raise OptionError(f"the conversation cannot be written as JSON: {error}") from None
    if len(spelled) > _LONG:
        objects.check_chat_memory(len(spelled))
    return text(spelled, "the conversation, as JSON,")


def _tagged(value: Any) -> Any:
    """`value` in JSON's types. Left to itself, `json` makes lists of tuples and strings of keys."""
    if isinstance(value, dict):
        if _ONLY_STR.issuperset(map(type, value)) and (len(value) > 1 or _TAGS.isdisjoint(value)):
            return {key: v if type(v) is str else _tagged(v) for key, v in value.items()}
        return {"$dict": [_tagged(each) for pair in value.items() for each in pair]}
    if isinstance(value, list):
        return [_tagged(item) for item in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, tuple):
        return {"$tuple": [_tagged(item) for item in value]}
    return _tagged(_plain(value))


def _plain(value: Any) -> object:
    """What a template sees of an object. Of an image or the like, that is only its type's name."""
    if isinstance(value, Mapping):
        return dict(value)
    if fields := getattr(type(value), "__dataclass_fields__", None):
        return {name: getattr(value, name) for name in fields}
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if getattr(value, "shape", None) == ():
        return value.item()
    return f"<{type(value).__name__}>"


def options(template: str | None, add_generation_prompt: bool, continued: bool | str) -> Any:
    """The library's options for rendering."""
    if isinstance(continued, str):
        field = text(continued, "continue_final_message") or None
    else:
        field = "content" if flag(continued, "continue_final_message") else None
    return objects.ChatOptions(
        template=None if template is None else text(template, "chat_template"),
        add_generation_prompt=flag(add_generation_prompt, "add_generation_prompt"),
        continue_field=field,
    )


class Shape:
    """How a call asks for its rows to be cut and padded."""

    def __init__(
        self,
        tokenizer: AutoTokenizer,
        padding: bool | str,
        truncation: bool | str | None,
        max_length: int | None,
        options: Mapping[str, Any],
    ) -> None:
        for name in options:
            choice(name, "a key of tokenizer_kwargs", _CALL_OPTIONS)
        cut = lengths.truncation_of(tokenizer, truncation or False, False, max_length, 0)
        if cut and cut["strategy"] == "only_second":
            raise OptionError("a chat is one text, so truncation cannot be 'only_second'")
        if max_length is not None and not (cut or padding == "max_length"):
            raise OptionError("max_length needs truncation=True or padding='max_length'")
        multiple, side = options.get("pad_to_multiple_of"), options.get("padding_side")
        self.fill = lengths.padding_of(tokenizer, padding, max_length, multiple, side)
        if padding == "max_length" and not self.fill:
            raise OptionError("padding='max_length' needs a max_length")
        lengths.check_agree(self.fill, cut)
        self.cut_to = min(cut["max_length"], (1 << 32) - 1) if cut else None
        self.has_attention_mask = options.get("return_attention_mask") is not False
        wish = options.get("return_token_type_ids")
        is_usual = "token_type_ids" in tokenizer.model_input_names
        self.has_type_ids = is_usual if wish is None else flag(wish, "return_token_type_ids")


def encode(
    tokenizer: AutoTokenizer,
    chats: list[str],
    options: Any,
    sanitize: bool,
    with_masks: bool,
    shape: Shape,
) -> dict[str, Any]:
    """The ids and masks of some conversations, under the names that models take them by."""
    encoding = objects.ChatEncodeOptions(
        sanitize_control_tokens=flag(sanitize, "sanitize_control_tokens"),
        max_length=shape.cut_to,
        assistant_mask=with_masks,
    )
    config = tokenizer._config.native
    encoded = [config.encode_chat(tokenizer._native, chat, options, encoding) for chat in chats]
    for warning in encoded[0].warnings:
        errors.warn(warning)
    columns: dict[str, Any] = {"input_ids": [memoryview(c.ids).cast("I").tolist() for c in encoded]}
    if shape.has_type_ids:
        columns["token_type_ids"] = [[0] * len(row) for row in columns["input_ids"]]
    if shape.has_attention_mask:
        columns["attention_mask"] = [[1] * len(row) for row in columns["input_ids"]]
    if with_masks:
        columns["assistant_masks"] = [list(chat.assistant_mask) for chat in encoded]
    if shape.fill:
        fill_up(columns, "input_ids", shape.fill, assistant_masks=0)
    return columns


def as_result(columns: dict[str, Any], is_batch: bool, tensors: str | None) -> BatchEncoding:
    """Rows as the caller wants them: lists, the only list, or arrays."""
    if tensors is None:
        return BatchEncoding(columns if is_batch else {key: it[0] for key, it in columns.items()})
    if len({*map(len, columns["input_ids"])}) > 1:
        raise OptionError("conversations of different lengths make no array: pass padding=True")
    return BatchEncoding(columns).convert_to_tensors(tensors)
