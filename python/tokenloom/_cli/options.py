"""The options that several commands have."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from .._reader.charsets import codec_of
from .._reader.files import INPUT_FORMATS
from ..errors import OptionError
from .inputs import Inputs

Command: TypeAlias = Callable[..., None]

#: Any text, which a shell completes as a path.
PATH = click.Path(readable=False)
TOKENIZER_HELP = "A tokenizer's file, a model's folder, or its name on the Hugging Face Hub."


def tokenizer_as(name: str, **settings: Any) -> Callable[[Command], Command]:
    """The option `-t`, for the parameter `name`. The `settings` are those of `click.option`."""
    return click.option("-t", "--tokenizer", name, type=PATH, metavar="TOKENIZER", **settings)


def page(what: str) -> Callable[[Command], Command]:
    """The option `--html`, for a page with `what`."""
    help = f"Write a page with {what}, to FILE or to standard output."
    return click.option(
        "--html", "page", is_flag=False, flag_value="-", metavar="[FILE]", help=help
    )


tokenizer = tokenizer_as(
    "source",
    envvar="TOKENLOOM_TOKENIZER",
    required=True,
    help=TOKENIZER_HELP,
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
add_special = click.option(
    "--no-special",
    "add_special",
    is_flag=True,
    callback=lambda context, option, given: not given,
    help="Leave out the tokens that the tokenizer adds, such as [CLS].",
)
special_as_text = click.option(
    "--special-as-text",
    is_flag=True,
    help="Encode special tokens in the input, such as <|endoftext|>, as ordinary text.",
)
tokenizer_output = click.option(
    "-o",
    "--output",
    "destination",
    type=PATH,
    metavar="FILE",
    help="Where to save it, or - for standard output.  [default: tokenizer.json]",
)


def ray(what: str) -> Callable[[Command], Command]:
    """`--ray [ADDRESS]`, which gives None, "" or the address."""

    def check(context: click.Context, option: click.Parameter, address: str | None) -> str | None:
        # In `--ray corpus.jsonl`, Click takes the file for the address.
        if address and not re.fullmatch(r"auto|local|\w+://.+|[^/]+:\d+", address):
            raise click.BadParameter(
                f"{address!r} is not HOST:PORT or auto. Put files before --ray"
            )
        return address

    return click.option(
        "--ray",
        is_flag=False,
        flag_value="",
        metavar="[ADDRESS]",
        callback=check,
        help=f"{what} on a Ray cluster. The default is RAY_ADDRESS, or else a new local Ray.",
    )


def amount(context: click.Context, option: click.Parameter, given: str) -> int:
    """Reads a whole number above zero, as in 30000, 30_000, 30k or 1.5B."""
    from decimal import Decimal

    if found := re.fullmatch(r"(\d{1,15}(?:\.\d+)?)([kmbg]?)", given.lower().replace("_", "")):
        number = Decimal(found[1]).scaleb({"": 0, "k": 3, "m": 6}.get(found[2], 9))
        if number > 0 and number == int(number):
            return int(number)
    raise click.BadParameter(f"{given!r} is not a whole number above 0, such as 30000 or 30k")


def _check_encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        codec_of(name)
    except (OptionError, UnicodeError):
        raise click.BadParameter(f"{name!r} is not a text encoding, such as utf-16") from None
    return name


_INPUT_OPTIONS = {
    "names": click.argument("names", nargs=-1, metavar="[FILES]...", type=PATH),
    "texts": click.option(
        "--text", "texts", multiple=True, help="Take this text in place of a file. Repeatable."
    ),
    "lines": click.option(
        "-l", "--lines", is_flag=True, help="Take each line of a text file as a document."
    ),
    "field": click.option(
        "--field",
        default="text",
        metavar="NAME",
        show_default=True,
        help="The key of JSON, or the column of a table, that holds the text.",
    ),
    "input_format": click.option(
        "--input-format",
        type=click.Choice(INPUT_FORMATS),
        help="What the files hold, if their names do not say.",
    ),
    "encoding": click.option(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        show_default=True,
        callback=_check_encoding,
        help="How the files are encoded.",
    ),
    "skip_bad": click.option(
        "--skip-bad", is_flag=True, help="List the records that cannot be read, and go on."
    ),
}


def inputs(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """FILES and the options for reading them, which reach the command as one `inputs`."""
    names = [name for name in _INPUT_OPTIONS if name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**given: Any) -> None:
            command(inputs=Inputs(**{name: given.pop(name) for name in names}), **given)

        decorated: Command = gather
        for name in reversed(names):
            decorated = _INPUT_OPTIONS[name](decorated)
        return decorated

    return decorate
