"""`tokenloom diff`: two tokenizers on one corpus."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from .._view import terminal
from .._view.pieces import pieces_between
from .._view.printable import printable
from . import loading, options, output
from .comparison import Comparison, Difference
from .inputs import Inputs
from .screen import Screen

#: The characters shown on each side of a difference, and the most tokens shown of one.
_CONTEXT, _LONGEST = 16, 24


@click.command()
@click.option(
    "-t",
    "--tokenizer",
    "sources",
    type=options.PATH,
    metavar="TOKENIZER",
    multiple=True,
    help=f"{options.TOKENIZER_HELP} Give it twice.",
)
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(min=0),
    metavar="NUMBER",
    default=5,
    show_default=True,
    help="How many differences to show.",
)
@click.option("--exit-code", is_flag=True, help="Exit with status 1 if any ids differ.")
@options.as_json
@options.add_special
@options.special_as_text
@options.inputs()
def diff(
    sources: tuple[str, ...],
    inputs: Inputs,
    limit: int,
    exit_code: bool,
    as_json: bool,
    add_special: bool,
    special_as_text: bool,
) -> None:
    """Compare two tokenizers on one corpus.

    Prints how many tokens each needs, and the first places where they cut the text differently.
    If they cut it alike, prints the first places where their ids differ.

    \b
    Examples:
      tokenloom diff -t gpt2 -t bert-base-cased notes.txt
      tokenloom diff -t old.json -t new.json --exit-code corpus.jsonl
    """
    if len(sources) != 2:
        raise click.UsageError("name two tokenizers, as in: -t gpt2 -t tokenizer.json")
    first, second = (loading.load(source, special_as_text) for source in sources)
    comparison = Comparison(first, second, limit)
    for batch in inputs.batches("Comparing"):
        comparison.add(batch)
    if not comparison.bytes:
        raise click.ClickException(
            "there is no text to compare them on: name a file, or use --text"
        )
    report = _report(sources, comparison, add_special)
    if as_json:
        output.print_json(report)
    else:
        screen = Screen()
        _print_totals(screen, report)
        for difference in comparison.cuts or comparison.ids:
            _print_difference(screen, _labels(sources), difference, with_ids=not comparison.cuts)
    if exit_code and not report["identical"]:
        raise click.exceptions.Exit(1)


def _report(sources: tuple[str, ...], comparison: Comparison, add_special: bool) -> dict[str, Any]:
    sides = []
    for source, tokenizer, tokens in zip(
        sources, comparison.tokenizers, comparison.tokens, strict=True
    ):
        added = tokenizer.encode_ids("", add_special)
        tokens += len(added) * comparison.documents
        sides.append(
            {
                "tokenizer": source,
                "vocab_size": tokenizer.get_vocab_size(),
                "tokens": tokens,
                "bytes_per_token": comparison.bytes / tokens if tokens else None,
                "added_ids": added,
            }
        )
    adds_alike = sides[0]["added_ids"] == sides[1]["added_ids"]
    return {
        "identical": adds_alike and not comparison.differing_documents,
        "documents": comparison.documents,
        "differing_documents": comparison.differing_documents,
        "bytes": comparison.bytes,
        "tokenizers": sides,
        "differences": [
            {
                "kind": "cuts" if comparison.cuts else "ids",
                "place": place,
                "start": start,
                "end": end,
                "text": document[start:end],
                "tokens": [[token.spelling for token in side] for side in tokens],
                "ids": [[token.id for token in side] for side in tokens],
            }
            for place, document, start, end, tokens in comparison.cuts or comparison.ids
        ],
    }


def _print_totals(screen: Screen, report: dict[str, Any]) -> None:
    first, second = report["tokenizers"]
    rows = []
    for side in (first, second):
        change = side["tokens"] / first["tokens"] - 1 if first["tokens"] else 0
        ratio = f"{side['bytes_per_token']:.2f}" if side["tokens"] else ""
        remark = Text(f"{change:+.1%}" if change else "", "green" if change < 0 else "yellow")
        sizes = f"{side['vocab_size']:,}", ratio, f"{side['tokens']:,}"
        rows.append((side["tokenizer"], *sizes, remark))
    screen.table(("tokenizer", ">vocabulary", ">bytes per token", ">tokens", ""), rows)

    documents, differing = report["documents"], report["differing_documents"]
    extent = f" in {differing or documents:,} of {documents:,} documents" if documents > 1 else ""
    screen.print(f"\nThe text gets {'different' if differing else 'the same'} ids{extent}.")
    if first["added_ids"] != second["added_ids"]:
        added = " against ".join(str(side["added_ids"] or "none") for side in (first, second))
        screen.print(f"The special tokens that they add differ: {added}.")


def _labels(sources: tuple[str, ...]) -> Sequence[str]:
    """The least of each name that tells the two apart."""
    parts = [Path(source).parts for source in sources]
    differing = (pair for pair in zip(*map(reversed, parts), strict=False) if pair[0] != pair[1])
    return next(differing, sources)


def _print_difference(
    screen: Screen, labels: Sequence[str], difference: Difference, with_ids: bool
) -> None:
    place, document, start, end, sides = difference
    line, column = document.count("\n", 0, start) + 1, start - document.rfind("\n", 0, start)
    position = [place, f"line {line}" if "\n" in document else "", f"column {column}"]
    before, after = document[max(start - _CONTEXT, 0) : start], document[end : end + _CONTEXT]
    rows = []
    for label, tokens in zip(labels, sides, strict=True):
        stop, rest = (tokens[_LONGEST].start, "…") if len(tokens) > _LONGEST else (end, after)
        pieces = pieces_between(document, tokens[:_LONGEST], start, stop)
        drawn = terminal.line(pieces, colour=screen.has_colour, ids=with_ids)
        row = Text.assemble((printable(before), "dim"), drawn, (printable(rest), "dim"))
        rows.append((label, row, "" if tokens else "(no token)"))
    screen.heading(", ".join(filter(None, position)))
    screen.table(("", "", ""), rows)
