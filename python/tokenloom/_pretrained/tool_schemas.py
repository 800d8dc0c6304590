"""Describes a Python function to a model, with the JSON schema that transformers would write."""

from __future__ import annotations

import enum
import inspect
import json
import re
import types
import typing
from collections.abc import Callable
from typing import Any

from ..errors import OptionError

Schema = dict[str, Any]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_TYPES = _SCALARS | {list: "array", tuple: "array", dict: "object"}
_HEADING = re.compile(r"(Args|Returns|Raises):")
_PARAMETER = re.compile(r"(\w+) *(?:\([^()]*\))?:(.*)")
_CHOICES = re.compile(r"\s*\(choices:(.*)\)$", re.IGNORECASE)


def describe(function: Callable[..., object]) -> Schema:
    """The schema of a function that has type hints and a docstring in Google's style."""
    try:
        return {"type": "function", "function": _function(function)}
    except (NameError, TypeError, ValueError) as error:
        advice = "fix that, or give its JSON schema"
        raise OptionError(f"the tool {function.__name__}: {error}; {advice}") from None


def _function(function: Callable[..., object]) -> Schema:
    summary, *rest = _HEADING.split(inspect.getdoc(function) or "")
    if not summary and not rest:
        raise ValueError("it has no docstring")
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    notes = _notes(sections.get("Args", ""))

    hints, properties, required = typing.get_type_hints(function), {}, []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in ("self", "cls") and name not in hints:
            continue
        if name not in hints or name not in notes:
            raise ValueError(f"{name} needs a type hint, and a line under Args in the docstring")
        properties[name] = _parameter(hints[name], notes[name])
        if parameter.default is parameter.empty:
            required.append(name)
    parameters = {"type": "object", "properties": properties}
    schema = {
        "name": function.__name__,
        "description": summary.strip(),
        "parameters": parameters | ({"required": required} if required else {}),
    }
    try:
        result = _type(hints["return"])
    except (KeyError, ValueError):  # The model never writes a result, so this part is optional.
        return schema
    note = {"description": sections["Returns"].strip()} if "Returns" in sections else {}
    return schema | {"return": result | note}


def _notes(section: str) -> dict[str, str]:
    """What is said of each name. That goes on until another name is indented no further."""
    notes: dict[str, list[str]] = {}
    lines: list[str] = []
    margin = len(section)
    for line in section.splitlines():
        indent, words = len(line) - len(line.lstrip()), line.strip()
        if indent <= margin and (entry := _PARAMETER.fullmatch(words)):
            margin, words = indent, entry[2].strip()
            lines = notes[entry[1]] = []
        lines.append(words)
    return {name: " ".join(filter(None, lines)) for name, lines in notes.items()}


def _parameter(hint: object, note: str) -> Schema:
    schema = _type(hint)
    if choices := _CHOICES.search(note):
        schema["enum"] = [c.strip() if isinstance(c, str) else c for c in json.loads(choices[1])]
    return schema | {"description": _CHOICES.sub("", note)}


def _type(hint: Any) -> Schema:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint is Any:
        return {}
    if origin is typing.Literal:
        return _choice([*parts])
    if isinstance(hint, enum.EnumMeta):
        return _choice([member.value for member in typing.cast("type[enum.Enum]", hint)])
    if origin in (typing.Union, types.UnionType):
        union = _union([_type(part) for part in parts if part is not type(None)])
        return union | ({"nullable": True} if type(None) in parts else {})
    if origin not in _TYPES or ... in parts:
        raise ValueError(f"JSON has no type for {hint}")
    schema: Schema = {"type": _TYPES[origin]}
    if parts and origin is tuple:
        schema["prefixItems"] = [*map(_type, parts)]
    elif parts:
        schema["items" if origin is list else "additionalProperties"] = _type(parts[-1])
    return schema


def _union(members: list[Schema]) -> Schema:
    if len(members) == 1:
        return members[0]
    if all([*member] == ["type"] and isinstance(member["type"], str) for member in members):
        return _one_of(sorted(member["type"] for member in members))
    return {"anyOf": members}


def _choice(values: list[object]) -> Schema:
    if not values or any(type(value) not in _SCALARS for value in values):
        raise ValueError(f"JSON cannot list the choices {values}")
    return _one_of([_SCALARS[type(value)] for value in values]) | {"enum": values}


def _one_of(names: list[str]) -> Schema:
    first, *others = dict.fromkeys(names)
    return {"type": [first, *others] if others else first}
