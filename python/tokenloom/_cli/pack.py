"""`tokenloom pack`: a corpus to shards of ids."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

import click

from .. import corpus
from . import loading, options, output
from .inputs import Inputs
from .output import quantity
from .progress import Progress

#: Of the bad records, this many are listed here. The manifest has them all.
_LISTED = 10


@click.command()
@options.tokenizer
@click.option(
    "-o",
    "--output",
    "folder",
    type=options.PATH,
    metavar="FOLDER",
    required=True,
    help="Where shards go.",
)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["raw", "llmc", "megatron", "parquet"]),
    show_default="raw, or parquet with --chat",
    help="The layout of a shard: for nanoGPT, llm.c, Megatron, or any reader of Parquet.",
)
@click.option(
    "--chat", is_flag=True, help="Take each record as a conversation, and write labels too."
)
@click.option(
    "--chat-template",
    metavar="FILE",
    help="A Jinja template to use, or the name of one of the model's.",
)
@click.option(
    "--sequence-length",
    metavar="NUMBER",
    callback=lambda *given: None if given[2] is None else options.amount(*given),
    help="Write rows of this many tokens. Documents are joined and cut; conversations stay whole.",
)
@click.option("--shuffle", is_flag=True, help="Put the documents of all files in a random order.")
@click.option(
    "--seed",
    type=int,
    default=0,
    metavar="NUMBER",
    show_default=True,
    help="Decides that order, and what is set aside.",
)
@click.option(
    "--validation",
    type=float,
    default=0.0,
    metavar="SHARE",
    help="Set about this share of the documents aside, such as 0.01.",
)
@click.option("--bos", metavar="TOKEN", help="A token, or its id, to put before each document.")
@click.option("--eos", metavar="TOKEN", help="A token, or its id, to put after each document.")
@click.option(
    "--shard-tokens",
    "--shard-size",
    metavar="NUMBER",
    callback=options.amount,
    default="100M",
    show_default=True,
    help="The most tokens in a shard. Only rows divide a document.",
)
@click.option(
    "--allow-special",
    is_flag=True,
    help="Let a special token's text in a document become that token.",
)
@click.option(
    "--overwrite", is_flag=True, help="Replace another job's shards, once all new ones are written."
)
@options.ray("Encode and write")
@options.as_json
@options.inputs(without=("texts",))
def pack(
    source: str,
    inputs: Inputs,
    folder: str,
    layout: str | None,
    chat: bool,
    chat_template: str | None,
    sequence_length: int | None,
    shuffle: bool,
    seed: int,
    validation: float,
    bos: str | None,
    eos: str | None,
    shard_tokens: int,
    allow_special: bool,
    overwrite: bool,
    ray: str | None,
    as_json: bool,
) -> None:
    """Turn a corpus into shards of ids for training.

    FILES are text, JSON, CSV, TSV, Parquet or Arrow, folders or globs. Shards keep
    their order, unless you shuffle. If a job is stopped, the same command resumes it.

    \b
    Examples:
      tokenloom pack -t gpt2 data/*.jsonl.zst --format megatron --eos '<|endoftext|>' -o out
      tokenloom pack -t tokenizer.json corpus/ --field content --shard-tokens 1B -o out
      tokenloom pack -t gpt2 corpus/ --eos '<|endoftext|>' --shuffle --validation 0.01 -o out
      tokenloom pack -t Qwen/Qwen3-8B chats.jsonl --chat --sequence-length 4096 -o out
    """
    names = inputs.names or inputs.files  # The job looks into folders itself, to leave its own out.
    tokenizer, start = loading.load(source), time.perf_counter()
    with Progress("Packing") as bar:

        def show(now: corpus.PackProgress) -> None:
            done = f"{quantity(now.tokens, 'token')}, {quantity(now.shards, 'shard')}"
            bar.move_to(now.bytes_done, now.bytes_total or None, done)

        result = corpus.pack(
            tokenizer,
            names,
            folder,
            format=layout,
            chat=chat,
            chat_template=_template(chat_template),
            sequence_length=sequence_length,
            shuffle=shuffle,
            seed=seed,
            validation=validation,
            split="line" if inputs.lines else "file",
            bos=_token(bos),
            eos=_token(eos),
            shard_tokens=shard_tokens,
            allow_special=allow_special,
            skip_bad=inputs.skip_bad,
            overwrite=overwrite,
            tokenizer_name=os.fsencode(source).decode(errors="replace"),
            ray=ray or ray is not None,
            progress=show,
            **inputs.reading,
        )
    if as_json:
        output.print_json(result.to_dict())
        return
    unit = "conversation" if chat else "document"
    _summarize(result, folder, unit, sequence_length, time.perf_counter() - start)
    is_joined = not chat and (sequence_length or layout in (None, "raw", "llmc"))
    if is_joined and bos is None and eos is None and result.documents > 1:
        output.complain("warning", "nothing marks where a document ends; --eos would")


def _token(given: str | None) -> str | int | None:
    """A number is an id, although most vocabularies also have a token that is spelled "2"."""
    return int(given) if given and given.isdecimal() else given


def _template(given: str | None) -> str | None:
    """What the file holds. A bare word that is no file is a template's name."""
    if given is None or (re.fullmatch(r"[\w-]+", given, re.ASCII) and not os.path.exists(given)):
        return given
    try:
        return Path(given).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise click.ClickException(f"{given} is not UTF-8") from None


def _summarize(
    result: corpus.PackResult, folder: str, unit: str, length: int | None, seconds: float
) -> None:
    manifest = os.path.join(folder, result.manifest.name)
    for record in result.skipped[:_LISTED]:
        output.skipped(record)
    if result.skipped:
        output.note(f"Skipped {quantity(len(result.skipped), 'bad record')}, listed in {manifest}")
    if result.resumed_shards:
        output.note(f"Kept {quantity(result.resumed_shards, 'shard')} from an earlier run")
    output.note(
        f"Packed {quantity(result.documents, unit)} as {quantity(result.tokens, 'token')} "
        f"({result.dtype}) in {seconds:.1f} s"
    )
    if length and result.rows:
        padding = 1 - result.tokens / (result.rows * length)
        output.note(f"{quantity(result.rows, 'row')} of {length:,}, with {padding:.1%} padding")
    if aside := result.validation:
        documents, tokens = sum(it.documents for it in aside), sum(it.tokens for it in aside)
        more = f"{quantity(documents, f'more {unit}')}, as {quantity(tokens, 'token')}"
        output.note(f"Set aside {more}, for validation")
    shards = quantity(len(result.shards) + len(aside), "shard")
    output.note(f"{shards} in {folder}, described by {manifest}")
