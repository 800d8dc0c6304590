"""Where a command's result is written, checked before the work so that none is lost."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

import click

from .._pretrained.auto import AutoTokenizer
from .._tokenizer.tokenizer import Tokenizer
from .output import escape_json, note, print_json, quantity


def check_destination(path: Path, inputs: Iterable[str | Path]) -> None:
    """Fail now, rather than after the work, if `path` cannot or must not be written."""
    if not path.parent.is_dir():
        raise click.ClickException(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise click.ClickException(f"cannot write {path}: permission denied")
    if path.is_file() and any(os.path.exists(name) and path.samefile(name) for name in inputs):
        raise click.ClickException(f"{path} is also an input: choose another output")


def check_page(path: Path, inputs: Iterable[str | Path]) -> None:
    """As `check_destination`. In `--html notes.txt`, Click takes the input for the page."""
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"--html would replace {path}. To show that file, put it first")
    check_destination(path, inputs)


def tokenizer_destination(given: str | None, inputs: Iterable[str | Path]) -> Path | None:
    """Where `-o` says to save a tokenizer, or None for standard output."""
    if given == "-":
        return None
    path = Path(given or ".")
    if path.is_dir() or (given or "").endswith(os.sep):
        path /= "tokenizer.json"
    if given is None and path.exists():
        raise click.ClickException(
            f"{path} exists: replace it with -o {path}, or name another file"
        )
    check_destination(path, inputs)
    return path


def is_compiled(path: Path | None) -> bool:
    """Whether a destination's name asks for the compiled form."""
    return path is not None and path.suffix.lower() == ".loom"


def folder_destination(
    given: str | None, tokenizer: Tokenizer, inputs: Iterable[str | Path]
) -> Path | None:
    """The folder that `-o` names, if `tokenizer` has a config to go in one."""
    if given in (None, "-") or not isinstance(tokenizer, AutoTokenizer):
        return None
    folder = Path(given or ".")
    if folder.is_dir():
        check_destination(folder / "tokenizer.json", inputs)
    elif folder.exists() or folder.suffix.lower() == ".json" or is_compiled(folder):
        return None
    else:
        check_destination(folder, inputs)
    return folder


def save_folder(tokenizer: Tokenizer, folder: Path, as_json: bool, **facts: object) -> None:
    """Write a tokenizer with its config and chat templates, and say what was written."""
    path, *others = map(Path, tokenizer.save_pretrained(folder))
    _report(tokenizer, path, as_json, **facts)
    if not as_json:
        note(f"Wrote beside it: {', '.join(str(other.relative_to(folder)) for other in others)}")


def save(tokenizer: Tokenizer, path: Path | None, as_json: bool, **facts: object) -> None:
    """Write a tokenizer to its destination, and say what was written."""
    if path is None:
        print(escape_json(tokenizer.to_str(pretty=True)))
        return
    if is_compiled(path):
        tokenizer.save_compiled(path)
    else:
        tokenizer.save(path)
    _report(tokenizer, path, as_json, **facts)


def _report(tokenizer: Tokenizer, path: Path, as_json: bool, **facts: object) -> None:
    model, size = type(tokenizer.model).__name__, tokenizer.get_vocab_size()
    if as_json:
        print_json({"output": str(path), "model": model, "vocab_size": size, **facts})
    else:
        note(f"Wrote {path}: {model}, {quantity(size, 'token')}")
