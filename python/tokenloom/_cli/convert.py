"""`tokenloom convert`: any vocabulary format to `tokenizer.json`, or to the compiled form."""

from __future__ import annotations

import click

from .._tokenizer.tokenizer import Tokenizer
from . import loading, options, saving


def _numbered(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, int]:
    tokens = {}
    for pair in pairs:
        token, _, id = pair.rpartition("=")
        if not token or not id.isdecimal():
            raise click.BadParameter(f"{pair!r} is not TOKEN=ID, as in '<|endoftext|>=100257'")
        tokens[token] = int(id)
    return tokens


def _new_names(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not OLD=NEW, as in '<|reserved_0|>=<|tool|>'")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command()
@click.argument("argument", metavar="[TOKENIZER]", required=False, type=options.PATH)
@options.tokenizer_as(
    "option",
    help="The same as the argument.",
)
@options.tokenizer_output
@click.option(
    "--pattern",
    metavar="REGEX",
    help="For tiktoken: how text is split, or an encoding such as o200k_harmony or llama3.",
)
@click.option(
    "--special-token",
    "special_tokens",
    metavar="TOKEN=ID",
    multiple=True,
    callback=_numbered,
    help="For tiktoken: a special token. Repeatable.",
)
@click.option(
    "--rename",
    "new_names",
    metavar="OLD=NEW",
    multiple=True,
    callback=_new_names,
    help="Rename an added token, which keeps its id. With a model, -o may be a folder. Repeatable.",
)
@options.as_json
def convert(
    argument: str | None,
    option: str | None,
    destination: str | None,
    pattern: str | None,
    special_tokens: dict[str, int],
    new_names: dict[str, str],
    as_json: bool,
) -> None:
    """Save a tokenizer of any format as tokenizer.json, or compiled.

    Reads a SentencePiece .model, a .tiktoken rank file, a tekken.json, a .gguf model, a vocab.txt,
    a vocab.json with its merges.txt, a model's folder, or a name on the Hugging Face Hub.

    A name that ends in .loom gets the compiled form, which loads in a moment and keeps the config
    and the chat templates.

    \b
    Examples:
      tokenloom convert spiece.model -o tokenizer.json
      tokenloom convert model.gguf -o tokenizer.json
      tokenloom convert gpt2 -o gpt2.loom
      tokenloom convert ranks.tiktoken --pattern llama3 --special-token '<|end|>=50000'
    """
    source = argument or option
    if source is None or (argument and option):
        raise click.UsageError("name one tokenizer to convert, and its new file with -o")
    path = saving.tokenizer_destination(destination, [source])
    if pattern is None and not special_tokens:
        tokenizer = loading.load_as_saved(source, with_config=saving.is_compiled(path))
    elif loading.is_other_than_ranks(source):
        raise click.UsageError("--pattern and --special-token are for tiktoken files alone")
    else:
        tokenizer = Tokenizer.from_tiktoken(source, pattern=pattern, special_tokens=special_tokens)
    if new_names:
        tokenizer.rename_tokens(new_names)
        # The config names tokens too, so it must change along.
        if folder := saving.folder_destination(destination, tokenizer, [source]):
            saving.save_folder(tokenizer, folder, as_json)
            return
    saving.save(tokenizer, path, as_json)
