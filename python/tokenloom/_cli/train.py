"""`tokenloom train`: a working tokenizer from one command."""

from __future__ import annotations

import copy
import dataclasses
import math
import time
import warnings
from pathlib import Path
from typing import Any

import click

from .. import trainers
from .._pretrained.auto import AutoTokenizer
from .._tokenizer import training_input
from .._tokenizer.recipes import PRESETS, recipe
from .._tokenizer.tokenizer import Tokenizer
from . import extension, loading, options, output, saving
from .inputs import Inputs
from .model_settings import model_settings
from .progress import Progress


def _weights(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, float]:
    weights = {}
    for pair in pairs:
        name, _, number = pair.rpartition("=")
        try:
            weights[name] = float(number)
        except ValueError:
            weights[name] = math.nan
        if not name or not 0 <= weights[name] < math.inf:
            raise click.BadParameter(f"{pair!r} is not FILES=NUMBER, as in hindi.txt=2.5")
    return weights


@click.command()
@options.tokenizer_output
@click.option(
    "--vocab-size",
    metavar="NUMBER",
    callback=options.amount,
    default="30000",
    show_default=True,
    help="The most tokens to have.",
)
@click.option(
    "--preset",
    "--style",
    type=click.Choice(list(PRESETS), case_sensitive=False),
    help="The kind of tokenizer.  [default: gpt]",
)
@click.option(
    "--pattern",
    metavar="NAME|REGEX",
    help="How gpt splits words: o200k, gpt2, llama3, qwen, qwen3.5, tekken, or your own.  "
    "[default: o200k]",
)
@click.option(
    "--digits",
    type=click.IntRange(1, 100),
    metavar="NUMBER",
    help="The most digits in a token, in place of the named pattern's own number.",
)
@click.option("--lowercase", is_flag=True, help="Lower the case of all text first.")
@click.option(
    "--special-token",
    "extra_tokens",
    metavar="TOKEN",
    multiple=True,
    help="A special token beside the usual ones. Repeatable.",
)
@click.option(
    "--reserved-tokens",
    type=click.IntRange(0, 2**32),
    metavar="NUMBER",
    help="Spare special tokens, for `convert --rename` to put to use later.",
)
@model_settings
@click.option(
    "--weight",
    "weights",
    metavar="FILES=NUMBER",
    multiple=True,
    callback=_weights,
    help="Count this file, folder or glob so many times. Repeatable.",
)
@click.option(
    "--min-frequency",
    type=click.IntRange(min=0),
    metavar="NUMBER",
    help="Merge no pair that occurs less often.",
)
@options.tokenizer_as(
    "source",
    help="Take this tokenizer's stages and special tokens, in place of a preset.",
)
@click.option("--extend", is_flag=True, help="With -t: keep its ids, and learn more merges.")
@click.option(
    "--script",
    "--scripts",
    "scripts",
    metavar="NAME",
    multiple=True,
    help="With --extend: learn only tokens with a letter of this Unicode script. Repeatable.",
)
@click.option(
    "--other-text",
    type=options.PATH,
    metavar="FILES",
    multiple=True,
    help="With --extend: report how the ids of this text change. Repeatable.  "
    "[default: a sample of English]",
)
@click.option(
    "--origins",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="With -t: write each new token's ids in the old vocabulary, as JSON.",
)
@options.ray("Count the words")
@options.as_json
@options.inputs(without=("texts", "lines"))
def train(
    inputs: Inputs,
    destination: str | None,
    vocab_size: int,
    extra_tokens: tuple[str, ...],
    reserved_tokens: int | None,
    settings: dict[str, str],
    weights: dict[str, float],
    min_frequency: int | None,
    source: str | None,
    extend: bool,
    scripts: tuple[str, ...],
    other_text: tuple[str, ...],
    origins: Path | None,
    ray: str | None,
    as_json: bool,
    **style: Any,
) -> None:
    """Learn a tokenizer from a corpus.

    FILES are text, JSON, CSV, TSV, Parquet or Arrow, folders or globs. With none, reads standard
    input. When -o names a folder, a config and a chat template are written too, from options such
    as --eos-token or from the model that -t names.

    \b
    Presets:
      gpt      byte-level BPE: suits every script, and gives any text back exactly
      bert     WordPiece, with [CLS] and [SEP]
      llama    BPE on characters, with bytes for those that it lacks
      unigram  Unigram, as in T5

    \b
    Examples:
      tokenloom train corpus.txt --vocab-size 30000 -o tokenizer.json
      tokenloom train data/ --preset bert --lowercase -o bert.json
      tokenloom train data/ --weight data/hindi.txt=3 --eos-token '<|endoftext|>' -o model
      tokenloom train uk.txt -t gpt2 --extend --script Cyrillic --vocab-size 55000 -o uk.json
    """
    style = {
        name: value for name, value in style.items() if value is not None and value is not False
    }
    if source is not None and style:
        raise click.UsageError(f"-t brings its own stages, so --{min(style)} does not apply")
    if extend and source is None:
        raise click.UsageError("--extend needs the tokenizer to extend: name it with -t")
    if (scripts or other_text) and not extend:
        raise click.UsageError(f"--{'script' if scripts else 'other-text'} needs --extend")
    if origins and source is None:
        raise click.UsageError("--origins needs the old tokenizer: name it with -t")

    tokenizer, trainer = recipe(**style) if source is None else _like(source)
    base = copy.copy(tokenizer)
    named = [token for name, token in settings.items() if name.endswith("_token")]
    _set_options(trainer, vocab_size, [*extra_tokens, *named], reserved_tokens, min_frequency)
    others = dataclasses.replace(inputs, names=other_text, lines=True) if other_text else None
    corpus = _corpus(inputs, weights) if weights else inputs.files
    read = [*corpus, *(others.files if others else ())]
    # A bad template must not cost the training.
    preview = _check_settings(tokenizer, trainer, settings) if settings else tokenizer
    folder = saving.folder_destination(destination, preview, read)
    if settings and not folder:
        option = "--" + min(settings).replace("_", "-")
        raise click.UsageError(f"{option} is saved beside the tokenizer: name a folder with -o")
    path = None if folder else saving.tokenizer_destination(destination, read)
    if origins:
        saving.check_destination(origins, [*read, source or ""])

    start = time.perf_counter()
    wanted = [name for names in scripts for name in names.split(",")] or None
    _learn(tokenizer, trainer, corpus, inputs, ray, extend=extend, scripts=wanted)
    if not as_json:
        words = output.quantity(trainer.get_word_count(), "distinct word")
        output.note(f"Learned from {words} in {time.perf_counter() - start:.1f} s")
    if settings:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The preview gave them.
            tokenizer = AutoTokenizer.from_tokenizer(tokenizer, **settings)

    more: dict[str, Any] = {}
    try:
        if origins:
            origins.write_text(output.json_text(tokenizer.origins(base)) + "\n", encoding="utf-8")
        if extend:
            more["other_text"] = _report_changes(base, tokenizer, others, bool(scripts), as_json)
    finally:  # Nor must a bad record in the other text.
        if folder:
            saving.save_folder(tokenizer, folder, as_json, **more)
        else:
            saving.save(tokenizer, path, as_json, **more)
    if isinstance(tokenizer, AutoTokenizer) and path and not (as_json or saving.is_compiled(path)):
        output.note("To keep the model's config and chat template too, name a folder with -o")


def _like(source: str) -> tuple[Tokenizer, trainers.Trainer]:
    """The tokenizer that `-t` names, and a trainer that keeps its special tokens and its marks."""
    tokenizer = loading.load_as_saved(source)
    model = tokenizer.model
    trainer = model.get_trainer()
    if isinstance(trainer, trainers.UnigramTrainer):
        id = loading.unknown_id(tokenizer)
        trainer.unk_token = "<unk>" if id is None else tokenizer.id_to_token(id)
    for name in ("continuing_subword_prefix", "end_of_word_suffix"):
        if mark := getattr(model, name, None):
            setattr(trainer, name, mark)
    added = tokenizer.get_added_tokens_decoder().values()
    trainer.special_tokens = [token for token in added if token.special]
    return tokenizer, trainer


def _set_options(
    trainer: trainers.Trainer,
    vocab_size: int,
    extra_tokens: list[str],
    reserved_tokens: int | None,
    min_frequency: int | None,
) -> None:
    usual = trainer.special_tokens
    new = (token for token in dict.fromkeys(extra_tokens) if token not in map(str, usual))
    trainer.special_tokens = [*usual, *new]
    trainer.vocab_size, trainer.reserved_tokens = vocab_size, reserved_tokens
    if min_frequency is None:
        return
    if not hasattr(trainer, "min_frequency"):
        raise click.UsageError("Unigram merges no pairs, so --min-frequency does not apply")
    trainer.min_frequency = min_frequency


def _corpus(inputs: Inputs, weights: dict[str, float]) -> dict[Path, float]:
    """The weight of each file. One that `--weight` names need not be among FILES."""
    weighted = training_input.file_weights(weights, inputs.input_format)
    named = {file.resolve() for file in weighted}
    others = inputs.files if inputs.names else []
    return {file: 1 for file in others if file.resolve() not in named} | weighted


def _check_settings(
    tokenizer: Tokenizer, trainer: trainers.Trainer, settings: dict[str, str]
) -> Tokenizer:
    """The untrained tokenizer as a model's, with the special tokens that it will have."""
    preview = copy.copy(tokenizer)
    preview.add_special_tokens(trainer.special_tokens)
    return AutoTokenizer.from_tokenizer(preview, **settings)


def _learn(
    tokenizer: Tokenizer,
    trainer: trainers.Trainer,
    corpus: list[Path] | dict[Path, float],
    inputs: Inputs,
    ray: str | None,
    **extending: Any,
) -> None:
    reading: dict[str, Any] = inputs.reading | {"on_bad": inputs.on_bad}
    if ray is None:
        tokenizer.train(corpus, trainer, **extending, **reading)
        return
    from ..ray import count_words

    size = dataclasses.replace(inputs, names=[*map(str, corpus)]).size
    with Progress("Count words", size) as bar:
        counts = count_words(
            tokenizer, corpus, trainer, address=ray or None, progress=bar.advance, **reading
        )
    tokenizer.train_from_counts(counts, trainer, **extending)


def _report_changes(
    base: Tokenizer, extended: Tokenizer, others: Inputs | None, is_limited: bool, as_json: bool
) -> list[dict[str, Any]]:
    changes = extension.changes(base, extended, others)
    if not as_json:
        for change in changes:
            output.note(str(change))
        if not is_limited and any(change.changed_documents for change in changes):
            output.note("To leave the text of other scripts as it was, name yours with --script")
    return [*map(dataclasses.asdict, changes)]
