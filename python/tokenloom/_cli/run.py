"""`tokenloom run`: an unchanged Python program, with transformers on Tokenloom."""

from __future__ import annotations

import os
import subprocess
import sys

import click

from .._integrations import startup


class Launcher(click.Command):
    """Options after the program's name are the program's."""

    allow_interspersed_args = False


@click.command(cls=Launcher)
@click.option("-m", "is_module", is_flag=True, help="PROGRAM is a module, as for python -m.")
@click.argument("program")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(is_module: bool, program: str, arguments: tuple[str, ...]) -> None:
    """Run a Python program with transformers' tokenizers on Tokenloom.

    This is as if the program, and each Python process that it starts, began with
    tokenloom.patch_transformers(). ARGUMENTS go to the program, and its exit status is ours.

    \b
    Examples:
      tokenloom run train.py config.yaml
      tokenloom run -m pytest tests
    """
    command = [sys.executable, "-m" if is_module else "--", program, *arguments]
    folders = [*startup.__path__, os.environ.get("PYTHONPATH")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
    if sys.platform == "win32":  # There, exec starts a second process and leaves it behind.
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)
