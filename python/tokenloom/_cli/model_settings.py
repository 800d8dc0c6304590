"""The options that make a tokenizer a model's: its named special tokens and its chat template."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import click

from .options import Command


def _read_template(
    context: click.Context, option: click.Parameter, path: Path | None
) -> str | None:
    try:
        return None if path is None else path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise click.BadParameter(f"{path} is not UTF-8 text: save it as UTF-8") from None


_OPTIONS = {
    "bos_token": click.option("--bos-token", metavar="TOKEN", help="It begins a sequence."),
    "eos_token": click.option("--eos-token", metavar="TOKEN", help="It ends a sequence."),
    "pad_token": click.option("--pad-token", metavar="TOKEN", help="It fills up short rows."),
    "chat_template": click.option(
        "--chat-template",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        callback=_read_template,
        help="A Jinja file that lays conversations out.",
    ),
}


def model_settings(command: Command) -> Command:
    """Adds the options. Those that are given reach the command as one dict, `settings`."""

    @functools.wraps(command)
    def gather(**given: Any) -> None:
        settings = {name: given.pop(name) for name in _OPTIONS}
        command(settings={name: it for name, it in settings.items() if it is not None}, **given)

    decorated: Command = gather
    for option in reversed(_OPTIONS.values()):
        decorated = option(decorated)
    return decorated
