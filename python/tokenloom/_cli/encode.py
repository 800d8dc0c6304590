"""`tokenloom encode`: text to ids."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import click

from .._tokenizer.tokenizer import Tokenizer
from .._view.printable import printable
from . import loading, options, output
from .inputs import Inputs

#: As a string, an id takes 15 times the memory, so a long line is written in parts.
_IDS_AT_ONCE = 1 << 16


@click.command()
@options.tokenizer
@click.option("--tokens", "spelled", is_flag=True, help="Print the tokens in place of their ids.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print ids, tokens and offsets as JSON Lines."
)
@options.add_special
@options.special_as_text
@options.inputs()
def encode(
    source: str,
    inputs: Inputs,
    spelled: bool,
    as_json: bool,
    add_special: bool,
    special_as_text: bool,
) -> None:
    """Turn text into ids.

    Prints one line for each document: a text file, standard input, or a record of JSON, CSV, TSV,
    Parquet or Arrow. With --lines, each line of a pipe is answered as it comes.

    \b
    Examples:
      tokenloom encode -t gpt2 --text "Hello world"
      tokenloom encode -t bert-base-cased --lines --json sentences.txt
      tokenloom encode -t gpt2 notes.txt | tokenloom decode -t gpt2
    """
    tokenizer = loading.load(source, special_as_text)
    lines = _json_lines if as_json else _token_lines if spelled else _id_lines
    # A bar would get in the way of ids on the same screen.
    for batch in inputs.batches(None if sys.stdout.isatty() else "Encoding"):
        sys.stdout.writelines(lines(tokenizer, batch.texts, add_special))
        sys.stdout.flush()


def _id_lines(tokenizer: Tokenizer, texts: list[str], add_special: bool) -> Iterator[str]:
    for ids in tokenizer.encode_flat(texts, add_special):
        while len(ids) > _IDS_AT_ONCE:
            yield " ".join(map(str, ids[:_IDS_AT_ONCE].tolist())) + " "
            ids = ids[_IDS_AT_ONCE:]
        yield " ".join(map(str, ids.tolist())) + "\n"


def _token_lines(tokenizer: Tokenizer, texts: list[str], add_special: bool) -> Iterator[str]:
    for encoding in tokenizer.encode_batch(texts, add_special_tokens=add_special):
        yield printable(" ".join(token.replace(" ", "␠") for token in encoding.tokens)) + "\n"


def _json_lines(tokenizer: Tokenizer, texts: list[str], add_special: bool) -> Iterator[str]:
    for each in tokenizer.encode_batch(texts, add_special_tokens=add_special):
        record = {"ids": each.ids, "tokens": each.tokens, "offsets": each.offsets}
        yield output.json_text(record) + "\n"
