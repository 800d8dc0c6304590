"""`tokenloom show`: text with its tokens coloured."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from rich.segment import Segments

from .._printable import printable
from .._tokenizer import Tokenizer
from .._view import html, terminal
from .._view.pieces import Piece, caption, pieces_of
from . import loading, options, output, saving
from .inputs import Inputs
from .screen import Screen


@click.command()
@options.tokenizer
@click.option("--ids", is_flag=True, help="Follow each token with its id.")
@click.option(
    "--html",
    "page",
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Write a page with ids and offsets on hover, to FILE or to standard output.",
)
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
        _check_page(Path(page), inputs)
    views = _views(loading.load(source, special_as_text), inputs, add_special, limit)
    title = "/".join(Path(source).parts[-2:])  # A page is passed around, and needs no whole path.
    if page is None:
        _draw(views, {"always": True, "never": False}.get(color), ids)
    elif page == "-":
        sys.stdout.write(html.page(title, views))
    else:
        Path(page).write_bytes(html.page(title, views).encode())
        output.note(f"Wrote {page}")


def _check_page(path: Path, inputs: Inputs) -> None:
    # In `--html notes.txt`, Click takes the input for the page.
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"--html would replace {path}. To show that file, put it first")
    saving.check_destination(path, inputs.files)


def _views(
    tokenizer: Tokenizer, inputs: Inputs, add_special: bool, limit: int
) -> Iterator[tuple[str, list[Piece]]]:
    """Each document's caption and pieces."""
    unknown_id = loading.unknown_id(tokenizer)
    for place, text in inputs.documents():
        if (tokens := tokenizer.count(text, add_special)) > limit:
            part = f"{limit:,} of the {tokens:,} tokens of {place or 'the text'}"
            output.complain("warning", f"showing {part}; --max-tokens shows more")
        cut = limit if tokens > limit else None
        encoding = tokenizer.encode(text, add_special_tokens=add_special, truncation=cut)
        sizes = caption(tokens, [text], limit)
        yield f"{place}: {sizes}" if place else sizes, pieces_of(encoding, [text], unknown_id)


def _draw(views: Iterable[tuple[str, list[Piece]]], colour: bool | None, ids: bool) -> None:
    screen, aside = Screen(colour=colour), Screen(stderr=True)
    for sizes, pieces in views:
        segments = terminal.segments(pieces, colour=screen.has_colour, ids=ids)
        screen.print(Segments(segments), soft_wrap=True)
        if sys.stdout.isatty():
            aside.print(printable(sizes), style="dim")
