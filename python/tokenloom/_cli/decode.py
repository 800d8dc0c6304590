"""`tokenloom decode`: ids to text."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from .. import corpus
from .._reader.files import MANIFEST, SHARD_NAME, holds_a_pack
from .._tokenizer.decode import Unknown
from .._tokenizer.tokenizer import Tokenizer
from .._view.printable import printable_lines
from ..errors import CorpusError, UnknownIdError
from . import loading, options, output
from .inputs import Inputs
from .spelling import spelled

_ID = re.compile(r"-?[0-9]{1,18}")
_INNERMOST_LIST = re.compile(r"\[([^\[\]]*)\]")


@click.command()
@options.tokenizer_as(
    "source",
    envvar="TOKENLOOM_TOKENIZER",
    help=f"{options.TOKENIZER_HELP} A pack has its own.",
)
@click.option("--ids", "given", metavar="IDS", help="Take these ids in place of a file.")
@click.option("--keep-special", is_flag=True, help="Keep special tokens, such as [CLS].")
@click.option(
    "--unknown",
    type=click.Choice(["warn", "skip", "error"]),
    default="warn",
    show_default=True,
    help="What to do about an id outside the vocabulary.",
)
@click.option(
    "-l", "--lines", "end_lines", is_flag=True, help="End even a lone text with a newline."
)
@click.option("--json", "as_json", is_flag=True, help='Print {"text": ...} as JSON Lines.')
@options.inputs(without=("texts", "lines", "field", "input_format", "skip_bad"))
def decode(
    source: str | None,
    inputs: Inputs,
    given: str | None,
    keep_special: bool,
    unknown: Unknown,
    end_lines: bool,
    as_json: bool,
) -> None:
    """Turn ids back into text.

    Reads what `encode` prints, one line for each text, or lists such as [15496, 995]. A lone text
    comes out exactly as it is. Of several, each ends with a newline.

    FILES may also be shards that `pack` wrote, or their folder, which stands for its training
    shards. Those need no tokenizer.

    \b
    Examples:
      tokenloom decode -t gpt2 --ids "15496 995"
      tokenloom encode -t gpt2 notes.txt | tokenloom decode -t gpt2
      tokenloom decode out/shard-000000.bin --keep-special | head
    """
    if given is not None and inputs.names:
        raise click.UsageError("give --ids or files, not both")
    chosen = None if source is None else loading.load(source)
    if packed := [*filter(_is_packed, inputs.names)]:
        if len(packed) < len(inputs.names):
            raise click.UsageError("give shards or files of text, not both")
        documents = _from_packs(packed, chosen)
    elif chosen is None:
        raise click.UsageError("Missing option '-t' / '--tokenizer'.")
    else:
        inputs.lines, inputs.input_format = True, "text"
        lines = _lines(inputs) if given is None else [("--ids", given)]
        documents = ((chosen, place, ids) for place, ids in _documents(lines))
    on_screen, is_line_open = sys.stdout.isatty(), False
    for index, (tokenizer, place, ids) in enumerate(documents):
        try:
            text = spelled(tokenizer, ids, keep_special, unknown)
        except UnknownIdError as error:
            raise click.ClickException(f"{place}: {error}") from error
        if as_json:
            print(output.json_text({"text": text}))
        elif on_screen:
            print(printable_lines(text).removesuffix("\n"))
        else:
            sys.stdout.write("\n" * is_line_open + text)
            is_line_open = index == 0 and not end_lines
            sys.stdout.write("\n" * (not is_line_open))


def _is_packed(name: str) -> bool:
    """Whether this is a pack's folder, or is named as a shard is."""
    return bool(SHARD_NAME.fullmatch(Path(name).name)) or holds_a_pack(Path(name))


def _from_packs(
    names: list[str], chosen: Tokenizer | None
) -> Iterator[tuple[Tokenizer, str, Iterable[int]]]:
    """Each text's ids, with their tokenizer and their shard."""

    @functools.cache
    def opened(folder: Path, split: str) -> tuple[corpus.Pack, Tokenizer]:
        pack = corpus.open(folder, split)
        return pack, _tokenizer_for(pack, chosen)

    # A glob names both files of a shard for Megatron.
    for name in dict.fromkeys(re.sub(r"\.idx$", ".bin", name) for name in names):
        if is_folder := (path := Path(os.path.abspath(name))).is_dir():
            pack, tokenizer = opened(path, "train")
        elif path.stat() and not (path.parent / MANIFEST).exists():
            raise click.ClickException(f"{name} needs the {MANIFEST} of a finished job beside it")
        else:
            split = "validation" if path.name.startswith("validation") else "train"
            pack, tokenizer = opened(path.parent, split)
        if not (shards := [shard for shard in pack.shards if is_folder or path in shard.files]):
            raise click.ClickException(f"{name} is none of the shards in the {MANIFEST} beside it")
        for shard in shards:
            yield from ((tokenizer, str(shard.files[0]), ids) for ids in pack._texts(shard))


def _tokenizer_for(pack: corpus.Pack, chosen: Tokenizer | None) -> Tokenizer:
    if chosen is None:
        if pack.tokenizer is None:
            raise click.UsageError(f"{pack.folder} holds no tokenizer: name it with -t")
        return pack.tokenizer
    with contextlib.suppress(CorpusError):  # The copy may be lost, and is not needed.
        if pack.tokenizer is not None and pack.tokenizer.get_vocab() != chosen.get_vocab():
            output.complain("warning", f"{pack.folder} was packed with another vocabulary")
    return chosen


def _lines(inputs: Inputs) -> Iterator[tuple[str, str]]:
    """Each line with its place. What is decoded goes out before the wait for more."""
    for batch in inputs.batches(None):
        yield from ((batch.place(index), line) for index, line in enumerate(batch.texts))
        sys.stdout.flush()


def _documents(lines: Iterable[tuple[str, str]]) -> Iterator[tuple[str, list[int]]]:
    """Each text's ids, with the place where they start. An open bracket carries over a line."""
    held: list[str] = []
    start, depth = "", 0
    for place, line in lines:
        if not held and line.lstrip().startswith("{"):
            yield place, _from_json(place, line)
            continue
        start = start if held else place
        held.append(line)
        depth += line.count("[") - line.count("]")
        if depth <= 0:
            yield from ((start, ids) for ids in _from_text(start, " ".join(held)))
            held, depth = [], 0
    if held:
        raise click.ClickException(f"{start}: this list has no closing bracket")


def _from_text(place: str, text: str) -> list[list[int]]:
    lists = _INNERMOST_LIST.findall(text)
    if lists and (stray := re.search(r"[^\s,\[\]]+", _INNERMOST_LIST.sub(" ", text))):
        raise click.ClickException(f"{place}: {stray[0][:40]!r} is outside the list of ids")
    rows = [row.replace(",", " ").split() for row in lists or [text]]
    for word in (word for row in rows for word in row if not _ID.fullmatch(word)):
        raise click.ClickException(f"{place}: {word[:40]!r} is not an id, such as 15496")
    return [[*map(int, row)] for row in rows]


def _from_json(place: str, line: str) -> list[int]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise click.ClickException(f"{place}: this line is not a whole JSON object") from None
    ids = record.get("ids", record.get("input_ids"))
    if not isinstance(ids, list) or any(type(id) is not int for id in ids):
        raise click.ClickException(f'{place}: this object has no list of whole numbers in "ids"')
    return ids
