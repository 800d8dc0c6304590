"""`tokenloom chunk`: documents to passages that fit a model."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import click

from .._checks import wording
from .._results.chunk import Chunk
from .._tokenizer.tokenizer import Tokenizer
from ..errors import OptionError
from . import loading, options, output
from .inputs import Batch, Inputs


@click.command()
@options.tokenizer
@click.option(
    "--max-tokens",
    required=True,
    metavar="N",
    callback=options.amount,
    help="The most tokens in a chunk, with those that the tokenizer adds.",
)
@click.option(
    "--overlap",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Repeat up to so many tokens of the chunk before.",
)
@options.add_special
@options.special_as_text
@options.inputs()
def chunk(
    source: str,
    inputs: Inputs,
    max_tokens: int,
    overlap: int,
    add_special: bool,
    special_as_text: bool,
) -> None:
    """Divide documents into chunks that fit a model.

    A chunk ends at the best boundary that fits: a paragraph, a line, a sentence or a word. Each is
    printed as a line of JSON with its source, its start and end in characters, and its text.

    \b
    Examples:
      tokenloom chunk -t gpt2 notes.txt --max-tokens 512
      tokenloom chunk -t bert-base-cased 'docs/**/*.md' --max-tokens 256 --overlap 32
    """
    tokenizer = loading.load(source, special_as_text)
    sizes = (max_tokens, overlap)
    try:
        tokenizer.chunk("", *sizes, add_special_tokens=add_special)
    except OptionError as error:  # No text could fit.
        raise _reworded(error) from None
    # A bar would get in the way of chunks on the same screen.
    for batch in inputs.batches(None if sys.stdout.isatty() else "Chunking"):
        sys.stdout.writelines(_lines(batch, _chunks(tokenizer, batch, sizes, add_special)))
        sys.stdout.flush()


def _chunks(
    tokenizer: Tokenizer, batch: Batch, sizes: tuple[int, int], add_special: bool
) -> list[list[Chunk]]:
    try:
        return tokenizer.chunk_batch(batch.texts, *sizes, add_special_tokens=add_special)
    except OptionError:
        # That error names an item of the batch, which means nothing to the user.
        for index, text in enumerate(batch.texts):
            try:
                tokenizer.chunk(text, *sizes, add_special_tokens=add_special)
            except OptionError as error:
                raise _reworded(error, batch.place(index)) from None
        raise


def _reworded(error: OptionError, place: str | None = None) -> OptionError:
    """The C ABI gives a message alone, whose first word is the option at fault, if one is."""
    name, _, reason = str(error).partition(" ")
    is_option = name in ("max_tokens", "overlap")
    message = f"{wording.option(name)} {reason}" if is_option else str(error)
    return OptionError(f"{place}: {message}" if place else message)


def _lines(batch: Batch, found: list[list[Chunk]]) -> Iterator[str]:
    for number, chunks in enumerate(found, batch.first):
        source = {"source": batch.name or "-", "document": number}
        for text, start, end, token_count in chunks:
            span = {"start": start, "end": end, "token_count": token_count, "text": text}
            yield output.json_text(source | span) + "\n"
