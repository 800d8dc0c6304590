"""Shows a part of `tokenizer.json` as a constructor call, in the form that `tokenizers` prints."""

import itertools
from collections.abc import Iterable
from typing import Any

#: Fields whose values are names rather than text.
NAMES = {"behavior", "direction", "prepend_scheme", "strategy"}
TUPLES = {"cls", "sep"}
#: Objects that carry no `type`.
RECORDS = {"padding": "PaddingParams", "truncation": "TruncationParams"}


class _Printer:
    def __init__(self, brief: bool) -> None:
        self.most_items = 5 if brief else 99
        self.most_characters = 100 if brief else None

    def items(self, shown: Iterable[str]) -> str:
        first = list(itertools.islice(shown, self.most_items + 1))
        return ", ".join(first[: self.most_items] + ["..."] * (len(first) > self.most_items))

    def call(self, name: str, fields: dict[str, Any]) -> str:
        shown = (
            f"{key}={value if (name, key) == ('Sequence', 'id') else self.field(key, value)}"
            for key, value in fields.items()
            if key != "type"
        )
        return f"{name}({', '.join(shown)})"

    def table(self, entries: Iterable[tuple[str, str]]) -> str:
        return "{" + self.items(f"{self.value(key)}:{shown}" for key, shown in entries) + "}"

    def field(self, key: str, value: Any) -> str:
        if key in NAMES and isinstance(value, str):
            return value
        if key in TUPLES:
            return self.value(tuple(value))
        if key in RECORDS and value:
            return self.call(RECORDS[key], value)
        if key == "special_tokens":
            return self.table((name, self.call("SpecialToken", v)) for name, v in value.items())
        if key == "vocab" and isinstance(value, dict):
            return self.table((token, str(id)) for token, id in value.items())
        if key in ("vocab", "merges"):
            return f"[{self.items(self.value(tuple(pair)) for pair in value)}]"
        return self.value(value)

    def value(self, value: Any) -> str:
        match value:
            case str():
                kept = value[: self.most_characters]
                return f'"{kept}"' if kept == value else f'"{kept}..."'
            case float() if value.is_integer():
                return str(int(value))
            case list():
                return f"[{self.items(map(self.value, value))}]"
            case tuple():
                return f"({self.items(map(self.value, value))})"
            case {"type": name}:
                return self.call(name, value)
            case dict() if len(value) == 1:
                ((name, inner),) = value.items()
                is_record = isinstance(inner, dict)
                return self.call(name, inner) if is_record else f"{name}({self.value(inner)})"
            case dict():
                return self.table((key, self.value(inner)) for key, inner in value.items())
        return str(value)


def describe(name: str, fields: dict[str, Any], brief: bool) -> str:
    """`name(field=value, ...)`. Long lists are cut, and with `brief` sooner, as are strings."""
    return _Printer(brief).call(name, fields)
