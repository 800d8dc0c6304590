"""What the `async_` methods share: a call that is fixed now, and runs later on another thread."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from .._checks.arguments import items
from ..errors import ArgumentTypeError

T = TypeVar("T")

#: The deepest input is a batch of pairs of lists of words.
_DEEPEST = 3


def in_background(
    call: Callable[..., T], *arguments: Any, **options: Any
) -> Coroutine[Any, Any, T]:
    """Copy the arguments now, since the caller may refill them before the call runs.

    The engine works without the interpreter's lock, so the event loop stays free.
    """
    import asyncio

    copied = {key: dict(it) if isinstance(it, dict) else it for key, it in options.items()}
    return asyncio.to_thread(call, *(_copy(it, _DEEPEST) for it in arguments), **copied)


def _copy(value: Any, depth: int) -> Any:
    """`value` in lists of its own. Anything else stays as it is, for the call to take or refuse."""
    if depth and not isinstance(value, str | int | None):
        if type(value).__name__ == "ndarray" and value.dtype.kind != "O":
            return value.copy()
        with contextlib.suppress(ArgumentTypeError):
            value = list(items(value, "the input", "a list"))
            if not set(map(type, value)) <= {str, int}:
                value = [_copy(item, depth - 1) for item in value]
    return value
