"""A page of tables with a bar in each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .document import document, safe

#: Red and green are never neighbours.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_STYLE = """
body { max-width: 80rem; margin: 2rem auto 6rem; padding: 0 1.5rem; font: 15px/1.5 system-ui; }
h2 { font-size: 1rem; margin: 1.6rem 0 0; overflow-wrap: anywhere; }
p, [scope=col] { font-size: .85rem; opacity: .7; }
section { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .6rem; text-align: left; font-weight: normal; }
td { border-top: 1px solid #8884; white-space: nowrap; }
td:first-child { min-width: 8rem; white-space: normal; overflow-wrap: anywhere; }
.number { text-align: right; }
svg { display: block; width: 13rem; height: 1rem; }
"""


class Row(NamedTuple):
    """Cells, of which the first names the row, and the value that its bar shows."""

    cells: Sequence[str]
    value: float


class Table(NamedTuple):
    title: str
    rows: Sequence[Row]


def page(title: str, legend: str, columns: Sequence[str], tables: Sequence[Table]) -> str:
    """All bars have one scale and one origin. A column whose name has ">" is set to the right."""
    longest = max(row.value for table in tables for row in table.rows) or 1
    head = _line("th", columns, [name.lstrip(">") for name in columns], "")
    sections = []
    for table in tables:
        lines = (
            _line("td", columns, row.cells, _bar(row.value, longest, _COLOURS[at % len(_COLOURS)]))
            for at, row in enumerate(table.rows)
        )
        sections.append(
            f'<tbody><tr><th scope="rowgroup" colspan="{len(columns) + 1}">'
            f"<h2>{safe(table.title)}</h2></th></tr>\n{head}{''.join(lines)}</tbody>\n"
        )
    return document(title, legend, _STYLE, f"<section><table>{''.join(sections)}</table></section>")


def _line(tag: str, columns: Sequence[str], cells: Sequence[str], bar: str) -> str:
    opening = 'th scope="col"' if tag == "th" else tag
    name, *others = (
        f'<{opening} class="{"number" if ">" in column else "text"}">{safe(cell)}</{tag}>'
        for column, cell in zip(columns, cells, strict=True)
    )
    return f"<tr>{name}<{tag}>{bar}</{tag}>{''.join(others)}</tr>\n"


def _bar(value: float, longest: float, colour: str) -> str:
    return (
        f'<svg role="img" aria-label="{value:.2f}">'
        f'<rect width="{value / longest:.1%}" height="100%" rx="2" fill="{colour}"/></svg>'
    )
