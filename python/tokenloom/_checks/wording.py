"""How a message names an option: as a Python program gives it, or as the command line does.

A message is worded where it is made. It may hold the user's own words, so it is never edited later.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

_is_command_line = False


@contextlib.contextmanager
def for_command_line() -> Iterator[None]:
    """Word every message of the process for the command line, whichever thread makes it."""
    global _is_command_line
    before, _is_command_line = _is_command_line, True
    try:
        yield
    finally:
        _is_command_line = before


def either(in_python: str, on_command_line: str) -> str:
    """Whichever of the two the user would understand."""
    return on_command_line if _is_command_line else in_python


def option(name: str, value: str | None = None) -> str:
    """`input_format="text"` or `--input-format text`. Without a value, just the name."""
    flag = "--" + name.replace("_", "-")
    return either(name, flag) if value is None else either(f'{name}="{value}"', f"{flag} {value}")
