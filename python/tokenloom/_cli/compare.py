"""`tokenloom compare`: how well each of several tokenizers suits each of several files."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from .._native import objects
from .._tokenizer.tokenizer import Tokenizer
from .._view import chart
from . import loading, options, output, saving
from .inputs import Inputs
from .output import quantity
from .scores import Scores, count_words
from .screen import Screen

_COLUMNS = (
    "tokenizer",
    ">tokens",
    ">bytes per token",
    ">tokens per word",
    ">unknown",
    ">unused vocabulary",
    "round trip",
)


@click.command()
@options.tokenizer_as(
    "sources",
    multiple=True,
    required=True,
    help=f"{options.TOKENIZER_HELP} Repeatable.",
)
@options.page("a chart")
@options.as_json
@options.special_as_text
@options.inputs()
def compare(
    sources: tuple[str, ...], inputs: Inputs, page: str | None, as_json: bool, special_as_text: bool
) -> None:
    """Measure several tokenizers on several files.

    Gives a table for each file, and one for all of them. A word is what lies between white space.
    The tokens that a tokenizer adds, such as [CLS], are not counted.

    \b
    Examples:
      tokenloom compare -t gpt2 -t bert-base-cased -t tokenizer.json english.txt hindi.txt
      tokenloom compare -t old.json -t new.json languages/ --html report.html
    """
    if page is not None and as_json:
        raise click.UsageError("give --html or --json, not both")
    if page not in (None, "-"):
        saving.check_page(Path(page), [*sources, *inputs.files])
    report = _measure(sources, [loading.load(each, special_as_text) for each in sources], inputs)
    if not report["total"]["bytes"]:
        raise click.ClickException(
            "there is no text to compare them on: name a file, or use --text"
        )
    if as_json:
        output.print_json(report)
    elif page is None:
        _print_tables(Screen(), report)
    elif page == "-":
        sys.stdout.write(_page(report))
    else:
        objects.write_file(os.fsencode(page), _page(report).encode())
        output.note(f"Wrote {page}")


def _measure(
    sources: Sequence[str], tokenizers: Sequence[Tokenizer], inputs: Inputs
) -> dict[str, Any]:
    """Each file is read once, so it may be a pipe."""

    def summary(scores: list[Scores], words: int) -> dict[str, Any]:
        named = zip(sources, scores, strict=True)
        return {
            "documents": scores[0].documents,
            "bytes": scores[0].bytes,
            "words": words,
            "tokenizers": [{"tokenizer": name, **each.summary(words)} for name, each in named],
        }

    files, totals = [], [*map(Scores, tokenizers)]
    for name, batches in inputs.each("Comparing"):
        scores, words = [*map(Scores, tokenizers)], 0
        for batch in batches:
            words += sum(map(count_words, batch.texts))
            for each in scores:
                each.add(batch)
        files.append({"file": name, **summary(scores, words)})
        for total, each in zip(totals, scores, strict=True):
            total.include(each)
    return {"files": files, "total": summary(totals, sum(file["words"] for file in files))}


def _tables(report: dict[str, Any]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Each table's title and rows."""
    named = [(file["file"], file) for file in report["files"]]
    for name, file in named + [("All files", report["total"])] * (len(named) > 1):
        size = f"{quantity(file['bytes'], 'byte')}, {quantity(file['words'], 'word')}"
        yield f"{'standard input' if name == '-' else name}: {size}", file["tokenizers"]


def _cells(row: dict[str, Any]) -> list[str]:
    def shown(key: str, style: str) -> str:
        return "" if row[key] is None else format(row[key], style)

    changes = f"changes {row['changed_documents']:,} of {quantity(row['documents'], 'document')}"
    return [
        row["tokenizer"],
        shown("tokens", ","),
        shown("bytes_per_token", ".2f"),
        shown("tokens_per_word", ".2f"),
        f"{100 * row['unknown_rate']:.3g}%" if row["unknown_tokens"] else "none",
        f"{row['unused_tokens']:,} of {row['vocab_size']:,}",
        "exact" if row["round_trip"] else changes if row["documents"] > 1 else "changes the text",
    ]


def _print_tables(screen: Screen, report: dict[str, Any]) -> None:
    for index, (title, rows) in enumerate(_tables(report)):
        screen.heading(title, is_first=not index)
        table: list[list[str | Text]] = []
        for row in rows:
            *cells, round_trip = _cells(row)
            table.append([*cells, Text(round_trip, "green" if row["round_trip"] else "yellow")])
        screen.table(_COLUMNS, table)


def _page(report: dict[str, Any]) -> str:
    tables = [
        chart.Table(title, [chart.Row(_cells(row), row["bytes_per_token"] or 0) for row in rows])
        for title, rows in _tables(report)
    ]
    legend = (
        "The bars show bytes per token. A longer bar means fewer tokens for the same text, which "
        "is a gain only where little is unknown and the round trip is exact."
    )
    return chart.page("Tokenizers compared", legend, _COLUMNS, tables)
