"""Checks for components' options. Each gives the value as `tokenizer.json` spells it."""

from __future__ import annotations

import math
import numbers
from enum import Enum
from typing import Any, NoReturn, TypeVar

from .. import errors
from .._checks import arguments
from .._checks.omitted import omitted
from .._native import objects
from .component import Check, Option, comes_from_tokenizers

T = TypeVar("T")


class Regex:
    """A regular expression in Oniguruma's syntax, for `Split` and `Replace`.

    Those take a plain string literally.
    """

    def __init__(self, pattern: str) -> None:
        objects.check_regex(arguments.text(pattern, "pattern"))
        self._pattern = pattern

    def __repr__(self) -> str:
        return f"Regex({self._pattern!r})"


class SplitDelimiterBehavior(Enum):
    """What becomes of a delimiter. Splitters take these or their values."""

    REMOVED = "removed"
    ISOLATED = "isolated"
    MERGED_WITH_PREVIOUS = "merged_with_previous"
    MERGED_WITH_NEXT = "merged_with_next"
    CONTIGUOUS = "contiguous"


def optional(check: Check[T]) -> Check[T | None]:
    return lambda value, name: None if value is None else check(value, name)


def character(value: object, name: str) -> str:
    text = arguments.text(value, name)
    if len(text) != 1:
        raise errors.OptionError(f"{name}: expected a string of length 1, not {text!r}")
    return text


def size(value: object, name: str) -> int:
    return arguments.natural(value, name, bits=64)


optional_size, optional_text = optional(size), optional(arguments.text)


def number(value: object, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise arguments.wrong_type(value, name, "a number")
    if not math.isfinite(value):
        raise errors.OptionError(f"{name} must be finite, not {value}")
    return float(value)


def prepend_scheme(value: object, name: str) -> str:
    return arguments.choice(value, name, ("always", "first", "never"))


def behavior(value: Any, name: str) -> str:
    # The attribute reads back without underscores, and that spelling has to be accepted too.
    choices = {choice.value.replace("_", ""): choice.value for choice in SplitDelimiterBehavior}
    text = arguments.text(value.value if isinstance(value, Enum) else value, name)
    chosen = arguments.choice(choices.get(text, text), name, tuple(choices.values()))
    return chosen.title().replace("_", "")


def pattern(value: object, name: str) -> dict[str, str]:
    if isinstance(value, Regex):
        return {"Regex": value._pattern}
    if comes_from_tokenizers(value, "Regex"):
        raise errors.ArgumentTypeError("a tokenizers.Regex hides its pattern: use tokenloom.Regex")
    if not isinstance(value, str):
        raise arguments.wrong_type(value, name, "a str or a tokenloom.Regex")
    return {"String": arguments.text(value, name)}


class PatternOption(Option[Any]):
    """Given to the constructor only, as in `tokenizers`."""

    def __init__(self) -> None:
        super().__init__(pattern, "What to look for. It shows in `repr`, and cannot be changed.")

    def __get__(self, component: object, owner: type) -> Any:
        return self if component is None else self.__set__(component, None)

    def __set__(self, component: object, value: object) -> NoReturn:
        raise omitted("access to `pattern`", "Read it in the `repr`, or make a new component")
