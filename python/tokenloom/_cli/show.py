"""`tokenloom show`: text with its tokens coloured."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from rich.segment import Segments

from .._native import objects
from .._reader.documents import chunks
from .._reader.files import STANDARD_INPUT, format_of
from .._reader.records import LineCounter, Reading, Span
from .._results.encoding import Encoding
from .._tokenizer.tokenizer import Tokenizer
from .._view import html, terminal
from .._view.pieces import Piece, caption, pieces_of
from .._view.printable import printable
from . import loading, options, output, saving
from .inputs import Inputs
from .screen import Screen
from .sections import SECTION, sections


@click.command()
@options.tokenizer
@click.option("--ids", is_flag=True, help="Follow each token with its id.")
@options.page("ids and offsets on hover")
@click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"]),
    default="auto",
    show_default=True,
    help="Without colours, bars stand between tokens.",
)
@click.option(
    "--max-tokens",
    "limit",
    metavar="NUMBER",
    callback=options.amount,
    default="100k",
    show_default=True,
    help="The most to show of one document.",
)
@options.add_special
@options.special_as_text
@options.inputs()
def show(
    source: str,
    inputs: Inputs,
    ids: bool,
    page: str | None,
    color: str,
    limit: int,
    add_special: bool,
    special_as_text: bool,
) -> None:
    """Show text with each token coloured.

    A character that takes several tokens is followed by their number, as in 雨₃. Red text is
    unknown to the vocabulary. A grey label is a token that the tokenizer added.

    \b
    Examples:
      tokenloom show -t gpt2 --text "Hello, 世界!"
      tokenloom show -t bert-base-cased notes.txt --html tokens.html
      tokenloom show -t gpt2 --color always notes.txt | less -R
    """
    if page not in (None, "-"):
        saving.check_page(Path(page), inputs.files)
    views = _views(loading.load(source, special_as_text), inputs, add_special, limit)
    title = "/".join(Path(source).parts[-2:])  # A page is passed around, and needs no whole path.
    if page is None:
        _draw(views, {"always": True, "never": False}.get(color), ids)
    elif page == "-":
        sys.stdout.write(html.page(title, views))
    else:
        if not (shown := [*views]):
            raise click.ClickException(f"there is no document to show, so {page} is not written")
        objects.write_file(os.fsencode(page), html.page(title, shown).encode())
        output.note(f"Wrote {page}")


def _views(
    tokenizer: Tokenizer, inputs: Inputs, add_special: bool, limit: int
) -> Iterator[tuple[str, list[Piece]]]:
    """Each document's caption and pieces."""
    unknown_id = loading.unknown_id(tokenizer)
    for place, document in _documents(inputs):
        head, tokens, characters = _measure(tokenizer, document, add_special, limit)
        if tokens > limit:
            part = f"{limit:,} of the {tokens:,} tokens of {place or 'the text'}"
            output.complain("warning", f"showing {part}; --max-tokens shows more")
            encoding = _first_tokens(tokenizer, head, add_special, limit)
        else:
            encoding = tokenizer.encode(head, add_special_tokens=add_special)
        sizes = caption(tokens, characters, limit)
        yield f"{place}: {sizes}" if place else sizes, pieces_of(encoding, [head], unknown_id)


def _documents(inputs: Inputs) -> Iterator[tuple[str, Iterable[str]]]:
    """Each document's place and text. A file that is one document comes as it is read."""
    are_files_whole = not (inputs.texts or inputs.lines or inputs.skip_bad)
    for name, batches in inputs.each(None):
        if are_files_whole and (inputs.input_format or format_of(Path(name))) == "text":
            yield "" if Path(name) == STANDARD_INPUT else name, _as_it_is_read(Path(name), inputs)
            continue
        for batch in batches:
            yield from ((batch.place(index), [text]) for index, text in enumerate(batch.texts))


def _as_it_is_read(file: Path, inputs: Inputs) -> Iterator[str]:
    reading, lines = Reading(split="line_feed", **inputs.reading), LineCounter(on_bad=None)
    for chunk in chunks([Span(0, file)], reading, whole_lines=False):
        parsed = chunk.parse()
        text = "".join(parsed.strings())
        lines.advance(chunk.span, text.count("\n"), parsed.faults)
        yield text


def _measure(
    tokenizer: Tokenizer, document: Iterable[str], add_special: bool, limit: int
) -> tuple[str, int, int]:
    """A start that goes well past `limit` tokens, and the tokens and characters of the whole."""
    head: list[str] = []
    tokens = characters = 0
    has_enough = False
    for section in sections([tokenizer], document):
        if not has_enough:
            head.append(section.text)
        has_enough = tokens > limit
        tokens += section.size(tokenizer, add_special)
        characters += len(section.text)
    return "".join(head), tokens, characters


def _first_tokens(tokenizer: Tokenizer, text: str, add_special: bool, limit: int) -> Encoding:
    """The start of a text's encoding.

    Offsets take far more memory than ids, so they come from a start that has the text's own ids.
    """

    def first(count: int) -> dict[str, object]:
        return {"max_length": count, "direction": "right"}

    def ids_of(start: str) -> list[int]:
        return tokenizer.encode_ids(start, False, truncation=first(limit + 1))

    if (reach := 4 * SECTION) < len(text):
        ids = ids_of(text)
        while reach < len(text) and ids_of(text[:reach]) != ids:
            reach *= 2
    return tokenizer.encode(text[:reach], add_special_tokens=add_special, truncation=first(limit))


def _draw(views: Iterable[tuple[str, list[Piece]]], colour: bool | None, ids: bool) -> None:
    screen, aside = Screen(colour=colour), Screen(stderr=True)
    for sizes, pieces in views:
        segments = terminal.segments(pieces, colour=screen.has_colour, ids=ids)
        screen.print(Segments(segments), soft_wrap=True)
        if sys.stdout.isatty():
            aside.print(printable(sizes), style="dim")
