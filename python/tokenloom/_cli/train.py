"""`tokenloom train`: a working tokenizer from one command."""

from __future__ import annotations

import time
from typing import Any

import click

from .. import models, normalizers, processors, trainers
from .._components.added_token import AddedToken
from .._pretrained.auto import AutoTokenizer
from .._tokenizer.tokenizer import Tokenizer
from . import loading, options, output, saving
from .inputs import Inputs
from .presets import PRESETS
from .progress import Progress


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
@click.option("--lowercase", is_flag=True, help="Lower the case of all text first.")
@click.option(
    "--special-token",
    "extra_tokens",
    metavar="TOKEN",
    multiple=True,
    help="A special token beside the usual ones. Repeatable.",
)
@click.option(
    "--min-frequency",
    type=click.IntRange(min=0),
    metavar="NUMBER",
    help="Merge no pair that occurs less often.",
)
@click.option(
    "-t",
    "--tokenizer",
    "source",
    type=options.PATH,
    metavar="TOKENIZER",
    help="Take this tokenizer's stages and special tokens, in place of a preset.",
)
@click.option("--extend", is_flag=True, help="With -t: keep its ids, and learn more merges.")
@options.ray("Count the words")
@options.as_json
@options.inputs(without=("texts", "lines"))
def train(
    inputs: Inputs,
    destination: str | None,
    vocab_size: int,
    preset: str | None,
    lowercase: bool,
    extra_tokens: tuple[str, ...],
    min_frequency: int | None,
    source: str | None,
    extend: bool,
    ray: str | None,
    as_json: bool,
) -> None:
    """Learn a tokenizer from a corpus.

    FILES are text, JSON, CSV, TSV, Parquet or Arrow, folders or globs. With none, reads standard
    input. When -t names a model and -o a folder, the model's config and chat template are written
    too.

    \b
    Presets:
      gpt      byte-level BPE: encodes any text, and gives it back exactly
      bert     WordPiece, with [CLS] and [SEP]
      llama    BPE on characters, with bytes for those that it lacks
      unigram  Unigram, as in T5

    \b
    Examples:
      tokenloom train corpus.txt --vocab-size 30000 -o tokenizer.json
      tokenloom train data/ --preset bert --lowercase -o bert.json
      tokenloom train medical.jsonl -t gpt2 --extend --vocab-size 55000 -o medical.json
    """
    if source is not None and (preset or lowercase):
        raise click.UsageError("-t brings its own stages, so --preset and --lowercase do not apply")
    if extend and source is None:
        raise click.UsageError("--extend needs the tokenizer to extend: name it with -t")
    style = PRESETS[preset or "gpt"]
    usual: list[str | AddedToken]
    if source is None:
        tokenizer, usual = style.build(), [*style.special_tokens]
    else:
        tokenizer = loading.load_as_saved(source)
        usual = [token for token in tokenizer.get_added_tokens_decoder().values() if token.special]
    folder = saving.folder_destination(destination, tokenizer, inputs.files)
    path = None if folder else saving.tokenizer_destination(destination, inputs.files)
    if lowercase:
        steps = [normalizers.Lowercase(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])

    trainer = _trainer(tokenizer, min_frequency)
    trainer.vocab_size = vocab_size
    trainer.special_tokens = [*usual, *(t for t in extra_tokens if t not in map(str, usual))]
    start = time.perf_counter()
    _learn(tokenizer, trainer, inputs, extend, ray)
    if source is None and style.template:
        tokenizer.post_processor = processors.TemplateProcessing(
            *style.template,
            special_tokens=[
                (token, id)
                for id, token in enumerate(style.special_tokens)
                if token in style.template[1]
            ],
        )

    if not as_json:
        words = output.quantity(trainer.get_word_count(), "distinct word")
        output.note(f"Learned from {words} in {time.perf_counter() - start:.1f} s")
    if (size := tokenizer.get_vocab_size()) < vocab_size:
        output.complain(
            "warning", f"the corpus gave {size:,} of the {vocab_size:,} tokens asked for"
        )
    if folder:
        saving.save_folder(tokenizer, folder, as_json)
        return
    saving.save(tokenizer, path, as_json)
    if isinstance(tokenizer, AutoTokenizer) and path and not as_json:
        output.note("To keep the model's config and chat template too, name a folder with -o")


def _learn(
    tokenizer: Tokenizer, trainer: trainers.Trainer, inputs: Inputs, extend: bool, ray: str | None
) -> None:
    reading: dict[str, Any] = inputs.reading | {"on_bad": inputs.on_bad}
    if ray is None:
        tokenizer.train(inputs.files, trainer, extend=extend, **reading)
        return
    from ..ray import count_words

    with Progress("Count words", inputs.size) as bar:
        counts = count_words(
            tokenizer, inputs.files, trainer, address=ray or None, progress=bar.advance, **reading
        )
    tokenizer.train_from_counts(counts, trainer, extend=extend)


def _trainer(tokenizer: Tokenizer, min_frequency: int | None) -> trainers.Trainer:
    """A trainer that keeps the model's way of marking tokens."""
    model = tokenizer.model
    if isinstance(model, models.Unigram):
        if min_frequency is not None:
            raise click.UsageError("Unigram merges no pairs, so --min-frequency does not apply")
        id = loading.unknown_id(tokenizer)
        return trainers.UnigramTrainer(
            unk_token="<unk>" if id is None else tokenizer.id_to_token(id)
        )
    trainer = model.get_trainer()
    settings = {
        "min_frequency": min_frequency,
        "continuing_subword_prefix": getattr(model, "continuing_subword_prefix", None),
        "end_of_word_suffix": getattr(model, "end_of_word_suffix", None),
    }
    for name, value in settings.items():
        if value:
            setattr(trainer, name, value)
    return trainer
