"""A call's `padding=` and `truncation=`, as the C ABI's options.

The engine fills in what they leave open. Its answers are kept, since calls repeat their options.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from .._checks.arguments import choice, natural, text, wrong_type
from .._native import lib, structs
from ..errors import OptionError

Padding: TypeAlias = "bool | int | Literal['longest', 'max_length'] | Mapping[str, Any] | None"
Truncation: TypeAlias = "bool | int | str | Mapping[str, Any] | None"
#: The settings that a call names, each with its value; or None or False, as they were given.
Changes: TypeAlias = tuple[tuple[str, Any], ...] | Literal[False] | None

_NAMED_LENGTHS = {"longest": "Longest", "max_length": "MaxLength"}


class Options(NamedTuple):
    """A `tl_encode_options`, and whether a batch must cross whole to be padded to its longest."""

    struct: Any
    whole: bool


def _variant(names: Mapping[str, object]) -> Callable[[object, str], str]:
    return lambda value, name: choice(value, name, names).title().replace("_", "")


def _size(value: object, name: str) -> int:
    return natural(value, name, 64)


_TRUNCATION_CHECKS: dict[str, Callable[[Any, str], object]] = {
    "max_length": _size,
    "stride": _size,
    "strategy": _variant(structs.STRATEGIES),
    "direction": _variant(structs.DIRECTIONS),
}
_PADDING_CHECKS: dict[str, Callable[[Any, str], object]] = {
    "direction": _variant(structs.DIRECTIONS),
    "pad_id": natural,
    "pad_type_id": natural,
    "pad_token": text,
    "length": lambda value, name: "Longest" if value is None else _size(value, name),
    "pad_to_multiple_of": lambda value, name: 0 if value is None else _size(value, name),
}


def _checked(given: Mapping[str, Any], name: str, checks: Mapping[str, Any]) -> Changes:
    keys = [choice(key, f"a key of {name}", checks) for key in given]
    return tuple((key, checks[key](given[key], key)) for key in keys)


def truncation_changes(given: Truncation) -> Changes:
    if given is None or isinstance(given, bool):
        return () if given else given
    if hasattr(given, "__index__"):
        return (("max_length", natural(given, "max_length", 64)),)
    if isinstance(given, str):
        return (("strategy", _TRUNCATION_CHECKS["strategy"](given, "truncation")),)
    if isinstance(given, Mapping):
        return _checked(given, "truncation", _TRUNCATION_CHECKS)
    raise wrong_type(given, "truncation", "a bool, a length, a strategy or a dict")


def padding_changes(given: Padding) -> Changes:
    if given is None or isinstance(given, bool):
        return (("length", "Longest"),) if given else given
    if hasattr(given, "__index__"):
        return (("length", natural(given, "length", 64)),)
    if isinstance(given, str):
        return (("length", _NAMED_LENGTHS[choice(given, "padding", _NAMED_LENGTHS)]),)
    if isinstance(given, Mapping):
        return _checked(given, "padding", _PADDING_CHECKS)
    raise wrong_type(given, "padding", "a bool, a length, 'longest', 'max_length' or a dict")


def resolver(native: Any, config: Mapping[str, Any]) -> Callable[..., Options]:
    """`_resolve` for one state of a tokenizer, whose model's config has these defaults."""
    return functools.lru_cache(1024, typed=True)(functools.partial(_resolve, native, config))


def _resolve(
    native: Any,
    config: Mapping[str, Any],
    output: str,
    flags: int,
    padding: Changes,
    truncation: Changes,
    max_length: int | None,
) -> Options:
    if max_length is not None:
        if truncation is False:
            raise OptionError("max_length asks for truncation, but truncation is False")
        truncation = (*(truncation or ()), ("max_length", max_length))
    request = {"output": output, "max_width": max_length, "config": config}
    request |= {"padding": _choice(padding), "truncation": _choice(truncation)}
    lengths = json.loads(native.lengths(json.dumps(request)))
    flags |= lib.TL_ENCODE_NO_PADDING if padding is False else 0
    flags |= lib.TL_ENCODE_NO_TRUNCATION if truncation is False else 0
    chosen = {}
    if cut := lengths["truncation"]:
        chosen["truncation"] = structs.truncation_struct(**structs.truncation_from_json(cut))
    if fill := lengths["padding"]:
        chosen["padding"] = structs.padding_struct(**structs.padding_from_json(fill))
    return Options(structs.options_struct(flags, **chosen), lengths["pads_to_longest"])


def _choice(changes: Changes) -> Any:
    if changes is None or changes is False:
        return "Stored" if changes is None else "Off"
    fields = dict(changes)
    if isinstance(fields.get("length"), int):
        fields["length"] = {"Fixed": fields["length"]}
    return {"With": fields}
