"""Checks on arguments, with errors that name the argument and the fault."""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar, cast

from ..errors import ArgumentTypeError, OptionError, TextError

StrPath: TypeAlias = "str | os.PathLike[str]"
F = TypeVar("F", bound=Callable[..., Any])


def wrong_type(value: object, name: str, expected: str) -> ArgumentTypeError:
    """The error for a `value` that is not what `expected` describes."""
    found = "None" if value is None else type(value).__name__
    if isinstance(value, type):  # As when its parentheses were forgotten.
        found = f"the class {value.__name__}"
    return ArgumentTypeError(f"{name} must be {expected}, not {found}")


def utf8(value: object, name: str) -> bytes:
    """A string's bytes."""
    if not isinstance(value, str):
        raise wrong_type(value, name, "a str") from None
    try:
        return str.encode(value)
    except UnicodeEncodeError as error:
        raise TextError(
            f"{name} has a lone surrogate, U+{ord(value[error.start]):04X}, at position "
            f"{error.start}; text.encode(errors='replace').decode() replaces them"
        ) from None


def text(value: object, name: str) -> str:
    """A string that is valid Unicode."""
    if isinstance(value, str) and value.isascii():
        return value
    return utf8(value, name).decode()


def path(value: Any, name: str = "path") -> bytes:
    """A path as the system spells it."""
    try:
        encoded = os.fsencode(value)
    except TypeError:
        raise wrong_type(value, name, "a str or an os.PathLike") from None
    except UnicodeEncodeError as error:
        raise OptionError(f"{name} {value!r} cannot name a file here: {error}") from None
    if b"\0" in encoded:
        raise OptionError(f"{name} {value!r} holds a NUL character")
    return encoded


def items(value: Any, name: str, expected: str) -> list[Any]:
    """The items of a list, array or other iterable.

    A string would give its letters, a mapping or table its names, and a set another order in each
    process. Those are mistakes.
    """
    if type(value) is list:
        return value
    kind = type(value)
    is_mistake = issubclass(kind, (str, bytes, Mapping, set, frozenset)) or hasattr(kind, "columns")
    is_indexed = hasattr(kind, "__getitem__") and hasattr(kind, "__len__")
    if is_mistake or not (is_indexed or isinstance(value, Iterable)):
        raise wrong_type(value, name, expected) from None
    listed = value.tolist() if hasattr(value, "tolist") else list(value)
    if not isinstance(listed, list):  # An array with no dimensions.
        raise wrong_type(listed, name, expected) from None
    return listed


def integer(value: Any, name: str) -> int:
    """An integer, Python's or NumPy's."""
    try:
        return operator.index(value)
    except TypeError:
        raise wrong_type(value, name, "an int") from None


def natural(value: Any, name: str, bits: int = 32) -> int:
    """An integer that fits in so many unsigned bits."""
    number = value if type(value) is int else integer(value, name)
    if number >> bits:
        raise OptionError(f"{name} must be from 0 to {(1 << bits) - 1}, not {number}")
    return number


def flag(value: object, name: str) -> bool:
    """A boolean, Python's or NumPy's."""
    if value is True or value is False:
        return value
    if type(value).__name__ not in ("bool", "bool_"):
        raise wrong_type(value, name, "True or False")
    return bool(value)


def choice(value: object, name: str, options: Collection[str]) -> str:
    """One of a few strings."""
    if isinstance(value, str) and value in options:
        return value
    expected = "one of " + ", ".join(map(repr, options))
    if isinstance(value, str):
        raise OptionError(f"{name} must be {expected}, not {value!r}")
    raise wrong_type(value, name, expected)


def refuse_unknown(call: Callable[..., object], keywords: Mapping[str, object]) -> None:
    """Raise for a keyword that `call` lacks. A saved state may also name its type."""
    if not keywords or not (unknown := [key for key in keywords if key not in ("type", "__type")]):
        return
    import difflib
    import inspect

    parameters = inspect.signature(call).parameters.values()
    known = [it.name for it in parameters if it.kind is not it.VAR_KEYWORD]
    near = difflib.get_close_matches(unknown[0], known, 1)
    hint = f"; did you mean {near[0]!r}?" if near else ""
    raise ArgumentTypeError(
        f"{call.__name__}() got an unexpected keyword argument {unknown[0]!r}{hint}"
    )


def first_also_named(name: str) -> Callable[[F], F]:
    """Lets a method take its first argument by the name that transformers has for it."""

    def decorate(method: F) -> F:
        @functools.wraps(method)
        def call(self: object, /, *arguments: Any, **options: Any) -> Any:
            if name in options and not arguments:
                arguments = (options.pop(name),)
            return method(self, *arguments, **options)

        return cast(F, call)

    return decorate


def token_ids(value: object) -> dict[str, int]:
    """The id of each of some special tokens."""
    if not isinstance(value, Mapping):
        raise wrong_type(value, "special_tokens", "a dict of ids")
    return {text(it, "a special token"): natural(value[it], f"the id of {it}") for it in value}
