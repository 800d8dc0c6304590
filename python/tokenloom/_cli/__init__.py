"""The command line. Each command is a module of its name, imported only when it is called for.

Data goes to standard output and everything else to standard error. Whatever goes wrong ends here
as one line.
"""

from __future__ import annotations

import importlib
import io
import os
import sys
import warnings
from collections import Counter
from typing import Any, NoReturn

import click

from .._checks import wording
from .._native import VERSION
from ..errors import TokenloomError
from . import output

COMMANDS = (
    "train",
    "encode",
    "decode",
    "count",
    "chunk",
    "inspect",
    "show",
    "diff",
    "compare",
    "convert",
    "pack",
    "run",
)
FAILED, MISUSED, INTERRUPTED = 1, 2, 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            hint = output.nearest(cmd_name, COMMANDS)
            raise click.UsageError(f"there is no command {cmd_name!r}{hint}", ctx)
        command: click.Command = getattr(
            importlib.import_module(f".{cmd_name}", __name__), cmd_name
        )
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            _refuse_repeats(click.Context(command, ctx, name), rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        # Click would turn both of these into status 1.
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # Whoever reads the output has had enough.
            _leave(0)
        except KeyboardInterrupt:
            _leave(INTERRUPTED)


def _refuse_repeats(context: click.Context, arguments: list[str]) -> None:
    """Click keeps only the last value of an option that takes one, and drops the others."""
    *_, given = context.command.make_parser(context).parse_args([*arguments])
    for option, times in Counter(given).items():
        takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if takes_one and times > 1:
            names = "/".join(option.opts)
            raise click.UsageError(f"{names} is given {times} times, and takes one value", context)


@click.group(
    cls=Commands,
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, "-V", "--version", message="tokenloom %(version)s")
@click.pass_context
def tokenloom(context: click.Context) -> None:
    """Train tokenizers, see what they do to your text, and turn corpora into training shards.

    \b
    Examples:
      tokenloom show -t gpt2 --text "Hello, world!"
      tokenloom count -t gpt2 notes.txt
      tokenloom train corpus.txt --vocab-size 30000 -o tokenizer.json
      tokenloom pack --help
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def main() -> NoReturn:
    """Run the command that `sys.argv` gives, and exit."""
    # One that was closed, as by `>&-`, is None.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    # Ids must not depend on the locale, so neither does text on its way in or out.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    warnings.showwarning = lambda message, *_, **__: output.complain("warning", message)
    try:
        with wording.for_command_line():
            sys.exit(tokenloom.main(prog_name="tokenloom", standalone_mode=False) or 0)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "tokenloom"
        output.complain("error", f"{error.format_message().rstrip('.')} (see `{command} --help`)")
        _leave(MISUSED)
    except (click.ClickException, TokenloomError, OSError) as error:
        output.complain("error", error)
    except MemoryError:
        output.complain("error", "out of memory. If a text file is very large, try --lines")
    _leave(FAILED)


def _leave(status: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
