"""Colours and tables, through Rich.

Importing it takes longer than a small count does, so only commands that draw use this module.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._view.printable import printable

#: A program that reads the output wants each line whole.
_UNLIMITED_WIDTH = 1 << 16


class Screen(Console):
    """A console that takes text as it is, with no markup. By default, a terminal gets colours."""

    def __init__(self, *, stderr: bool = False, colour: bool | None = None) -> None:
        super().__init__(
            stderr=stderr,
            markup=False,
            emoji=False,
            highlight=False,
            force_terminal=colour or None,
            color_system="auto" if colour is None else "256" if colour else None,
            no_color=False if colour else None,
            width=None if (sys.stderr if stderr else sys.stdout).isatty() else _UNLIMITED_WIDTH,
        )

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with status 1.

    @property
    def has_colour(self) -> bool:
        return self.color_system is not None and not self.no_color

    def heading(self, title: str, *, is_first: bool = False) -> None:
        self.print(Text("\n" * (not is_first) + printable(title), "bold"))

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
        """An indented table with no rules. A column whose name has ">" is set to the right."""
        names = [name.lstrip(">") for name in columns]
        table = Table(box=None, show_header=any(names), header_style="dim", padding=(0, 0, 0, 2))
        for name, column in zip(names, columns, strict=True):
            table.add_column(name, justify="right" if ">" in column else "left", overflow="fold")
        for label, *cells in rows:
            shown = (cell if isinstance(cell, Text) else printable(cell) for cell in cells)
            table.add_row(Text(printable(label), "cyan"), *shown)
        for segments in self.render_lines(table, pad=False):
            line = Text.assemble(*((part.text, part.style or "") for part in segments))
            line.rstrip()
            self.print(line)

    def facts(self, rows: Mapping[str, str | Text | None]) -> None:
        """A table of names and values, without those that have none."""
        self.table(("", ""), [(name, value) for name, value in rows.items() if value])
