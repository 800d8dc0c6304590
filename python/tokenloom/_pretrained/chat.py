"""Carries conversations to the library as JSON, and shapes the ids that come back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from types import FunctionType, MethodType
from typing import Any

from .. import errors
from .._checks.arguments import choice, flag, items, natural, text
from .._native import objects
from ..errors import LimitError, OptionError

Rows = list[list[int]]

#: The only key of an object that stands for what JSON lacks: a tuple, or a dict with any keys.
_TAGS = frozenset(("$tuple", "$dict"))
_ONLY_STR = frozenset((str,))


def conversations(
    messages: Iterable[Any],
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
    """The lengths that a call asks for its rows to be cut and padded to."""

    def __init__(
        self,
        model_max_length: int | None,
        padding: bool | str,
        truncation: bool,
        max_length: int | None,
    ) -> None:
        if isinstance(padding, str):
            choice(padding, "padding", ("longest", "max_length"))
        self.pads = isinstance(padding, str) or flag(padding, "padding")
        cuts, is_fixed = flag(truncation, "truncation"), padding == "max_length"
        if max_length is not None and not (cuts or is_fixed):
            raise OptionError("max_length needs truncation=True or padding='max_length'")
        length = model_max_length if max_length is None else natural(max_length, "max_length")
        if is_fixed and length is None:
            raise OptionError("padding='max_length' needs a max_length")
        self.cut_to = length if cuts else None
        self.pad_to = length if is_fixed else None


def encode(
    native: Any,
    config: Any,
    chats: list[str],
    options: Any,
    sanitize: bool,
    with_masks: bool,
    shape: Shape,
) -> dict[str, Rows]:
    """The ids and masks of some conversations, under the names that models take them by."""
    encoding = objects.ChatEncodeOptions(
        sanitize_control_tokens=flag(sanitize, "sanitize_control_tokens"),
        max_length=shape.cut_to,
        assistant_mask=with_masks,
    )
    if shape.pads:
        encoded = config.encode_padded_chats(native, chats, options, encoding, shape.pad_to)
    else:
        encoded = [config.encode_chat(native, chat, options, encoding) for chat in chats]
    for warning in encoded[0].warnings:
        errors.warn(warning)
    columns = {
        "input_ids": [memoryview(chat.ids).cast("I").tolist() for chat in encoded],
        "attention_mask": [list(chat.attention_mask) for chat in encoded],
    }
    if with_masks:
        columns["assistant_masks"] = [list(chat.assistant_mask) for chat in encoded]
    return columns


def pack(rows: Rows, is_batch: bool, kind: str | None) -> Any:
    """Rows as the caller wants them: lists, the only list, or an array."""
    if kind is None:
        return rows if is_batch else rows[0]
    if kind != "np":
        raise OptionError(
            f"return_tensors must be 'np', not {kind!r}; torch.from_numpy takes those"
        )
    if len({len(row) for row in rows}) > 1:
        raise OptionError("conversations of different lengths make no array: pass padding=True")
    import numpy

    return numpy.array(rows, numpy.int64)
