"""Reaching the library's tokenizer from whatever a caller gives for one."""

from __future__ import annotations

from typing import Any

from .._checks import arguments
from . import objects


def native_tokenizer(value: object, name: str) -> Any:
    """That of a `Tokenizer`, or of a preset, which wraps one."""
    native = getattr(getattr(value, "_tokenizer", value), "_native", None)
    if not isinstance(native, objects.Tokenizer):
        raise arguments.wrong_type(value, name, "a tokenloom.Tokenizer")
    return native
