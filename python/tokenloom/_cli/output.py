"""What the commands print: results, notes and errors, as plain lines."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable

import click

from .._view.printable import HIDDEN, printable


def complain(level: str, problem: object) -> None:
    """Print an error or a warning, on one line."""
    if isinstance(problem, OSError) and problem.strerror:
        place = f"{os.fsdecode(problem.filename)}: " if problem.filename else ""
        problem = place + problem.strerror
    colour = None if os.environ.get("NO_COLOR") else "red" if level == "error" else "yellow"
    label = click.style(f"{level}:", colour, bold=True) if sys.stderr.isatty() else f"{level}:"
    print(label, printable(str(problem)), file=sys.stderr)


def skipped(record: object) -> None:
    complain("warning", f"skipped {record}")


def note(message: str) -> None:
    """Tell the user something that is not part of the result."""
    print(printable(message), file=sys.stderr)


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a mistyped word: a question, or nothing."""
    import difflib

    return "".join(f"; did you mean {m!r}?" for m in difflib.get_close_matches(word, [*choices], 1))


def quantity(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def json_text(value: object, indent: int | None = None) -> str:
    """JSON that a person can read too: only hidden characters are escaped."""
    return escape_json(json.dumps(value, ensure_ascii=False, indent=indent))


def escape_json(text: str) -> str:
    """The same JSON, with hidden characters escaped. Inside its strings, line feeds already are."""
    return HIDDEN.sub(lambda found: "\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def print_json(value: object) -> None:
    print(json_text(value, indent=2))
