"""`tokenloom diff`: how two tokenizers differ, in their parts and on a corpus."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from .._view import terminal
from .._view.pieces import Token, pieces_between
from .._view.printable import printable
from . import loading, options, output
from .cause import Cause, causes_of, code_points
from .comparison import Comparison, Difference
from .inputs import Inputs
from .screen import Screen
from .structure import Mismatch, mismatches

#: The characters shown on each side of a difference, and the most tokens shown of one.
_CONTEXT, _LONGEST = 16, 24
#: Values no longer than this stand side by side.
_NARROW = 32
#: The categories of characters that take no room of their own.
_NO_WIDTH = ("Mn", "Me", "Cf")


@click.command()
@options.tokenizer_as(
    "sources",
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
@click.option(
    "--exit-code",
    is_flag=True,
    help="Exit with status 1 if any ids differ or, without text, if any part does.",
)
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
    """Say how two tokenizers differ, and why.

    Without text, lists what differs in their vocabularies, stages, special tokens and templates.
    With text, prints how many tokens each needs, and the first places where they cut it
    differently, or else give it other ids, each with the first stage that differs there.

    \b
    Examples:
      tokenloom diff -t old.json -t new.json
      tokenloom diff -t gpt2 -t bert-base-cased notes.txt
      tokenloom diff -t old.json -t new.json --exit-code corpus.jsonl
    """
    if len(sources) != 2:
        raise click.UsageError("name two tokenizers, as in: -t gpt2 -t tokenizer.json")
    first, second = map(loading.load_as_saved, sources)
    structure = mismatches(first, second)
    for tokenizer in (first, second):
        loading.keep_whole(tokenizer)
        tokenizer.encode_special_tokens |= special_as_text
    comparison = Comparison(first, second, limit)
    for batch in inputs.batches("Comparing") if inputs.is_given else ():
        comparison.add(batch)
    if not comparison.bytes and (inputs.names or inputs.texts):
        raise click.ClickException("there is no text to compare them on: the input is empty")
    differences = comparison.cuts or comparison.ids
    explained = [*zip(differences, causes_of((first, second), differences), strict=True)]
    report = _report(sources, comparison, add_special)
    report["causes"] = [cause._asdict() for _, cause in explained]
    report["structure"] = [each._asdict() for each in structure]
    if not comparison.bytes:
        report["identical"] = not structure
    if as_json:
        output.print_json(report)
    else:
        screen, labels = Screen(), _labels(sources)
        if comparison.bytes:
            _print_totals(screen, report)
        for difference, cause in explained:
            _print_difference(screen, labels, difference, cause, with_ids=not comparison.cuts)
        _print_structure(screen, labels, structure, after_text=bool(comparison.bytes))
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
        screen.print(f"The special tokens that their post-processors add differ: {added}.")


def _labels(sources: tuple[str, ...]) -> Sequence[str]:
    """The least of each name that tells the two apart."""
    parts = [Path(source).parts for source in sources]
    differing = (pair for pair in zip(*map(reversed, parts), strict=False) if pair[0] != pair[1])
    return next(differing, sources)


def _print_difference(
    screen: Screen, labels: Sequence[str], difference: Difference, cause: Cause, with_ids: bool
) -> None:
    place, document, start, end, sides = difference
    line, column = document.count("\n", 0, start) + 1, start - document.rfind("\n", 0, start)
    position = [place, f"line {line}" if "\n" in document else "", f"column {column}"]
    before, after = document[max(start - _CONTEXT, 0) : start], document[end : end + _CONTEXT]

    def draw(tokens: list[Token], ids: bool) -> Text:
        stop, rest = (tokens[_LONGEST].start, "…") if len(tokens) > _LONGEST else (end, after)
        pieces = pieces_between(document, tokens[:_LONGEST], start, stop)
        drawn = terminal.line(pieces, colour=screen.has_colour, ids=ids)
        return Text.assemble((printable(before), "dim"), drawn, (printable(rest), "dim"))

    look_alike = len({_appearance(tokens, document, start, end) for tokens in sides}) == 1
    rows = [
        (label, draw(tokens, with_ids or look_alike), "" if tokens else "(no token)")
        for label, tokens in zip(labels, sides, strict=True)
    ]
    screen.heading(", ".join(filter(None, position)))
    screen.table(("", "", ""), rows)
    if look_alike and not document[start:end].isascii():
        screen.print(f"  The text is {code_points(document[start:end])}.")
    _print_cause(screen, labels, cause)


def _appearance(tokens: list[Token], document: str, start: int, end: int) -> tuple[str, ...]:
    """What the eye sees of a row. A mark is drawn on its letter, whichever token has it."""
    pieces = pieces_between(document, tokens[:_LONGEST], start, end)
    return tuple(filter(None, (_visible(piece.text) for piece in pieces)))


def _visible(text: str) -> str:
    return "".join(each for each in text if unicodedata.category(each) not in _NO_WIDTH)


def _print_cause(screen: Screen, labels: Sequence[str], cause: Cause) -> None:
    screen.print(f"  The first stage that differs: {cause.stage}")
    if cause.outputs[0] != cause.outputs[1]:
        shown = (" ".join(map(output.json_text, own[:_LONGEST])) or "none" for own in cause.outputs)
        screen.table(("", "", ""), zip(labels, shown, cause.code_points or ("", ""), strict=True))


def _told_apart(*texts: str) -> Sequence[str]:
    """Values that would look alike are spelled in ASCII, with escapes for the rest."""
    if len({_visible(unicodedata.normalize("NFKD", text)) for text in texts}) > 1:
        return texts
    return [text.encode("ascii", "backslashreplace").decode() for text in texts]


def _print_structure(
    screen: Screen, labels: Sequence[str], structure: list[Mismatch], after_text: bool
) -> None:
    if not structure:
        screen.print("\n" * after_text + "The two are made of the same parts.")
    if after_text:
        if parts := dict.fromkeys(each.part for each in structure if not each.is_of_config):
            screen.print(f"\nParts that differ: {', '.join(parts)}.")
        structure = [each for each in structure if each.is_of_config]
    for index, (part, group) in enumerate(itertools.groupby(structure, lambda each: each.part)):
        screen.heading(part.capitalize(), is_first=not (after_text or index))
        rows = [(what, *_told_apart(a or "none", b or "none")) for _, what, a, b in group]
        if all(len(cell) <= _NARROW for row in rows for cell in row):
            screen.table(("", *labels), rows)
        else:
            pairs = (zip((what, ""), labels, sides, strict=True) for what, *sides in rows)
            screen.table(("", "", ""), itertools.chain.from_iterable(pairs))
