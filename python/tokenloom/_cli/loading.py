"""Finds and loads the tokenizer that `-t` names, in whichever format it is."""

from __future__ import annotations

import errno
import json
import os
import re
from pathlib import Path

import click

from .._auto import AutoTokenizer
from .._tokenizer import Tokenizer
from ..errors import OptionError
from ..models import Unigram

_SUFFIXES = (".json", ".model", ".gguf", ".tiktoken", ".txt")
#: How the two files of a BPE vocabulary end. Both endings are as long.
_HALVES = ("vocab.json", "merges.txt")
#: What describes a bare vocabulary that lies beside it.
_CONFIGS = ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")


def load(source: str, special_as_text: bool = False) -> Tokenizer:
    """The tokenizer, set to give every token of a text: nothing is truncated or padded."""
    tokenizer = load_as_saved(source)
    keep_whole(tokenizer)
    if special_as_text:
        tokenizer.encode_special_tokens = True
    return tokenizer


def keep_whole(tokenizer: Tokenizer) -> None:
    """Switch off the truncation and padding that a file may store."""
    tokenizer.no_truncation()
    tokenizer.no_padding()


def load_as_saved(source: str) -> Tokenizer:
    """The tokenizer in a file, in a folder, or on the Hub as `NAME` or `NAME@REVISION`."""
    path = Path(os.path.expanduser(source))
    if not source:
        raise click.ClickException("the tokenizer's name is empty")
    if path.is_dir():
        return _from_model(path)
    if path.exists():
        return _from_file(path)
    # A mistyped path is not worth a question to the Hub.
    if source.lower().endswith(_SUFFIXES) or source.startswith((".", "~")) or path.is_absolute():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), source)
    name, _, revision = source.partition("@")
    return _from_model(name, revision or None)


def _from_model(name: str | Path, revision: str | None = None) -> Tokenizer:
    return AutoTokenizer.from_pretrained(name, strict=False, revision=revision)


def _from_file(path: Path) -> Tokenizer:
    name = path.name.lower()
    if name.endswith(".gguf"):
        return Tokenizer.from_gguf(path)
    if _is_rank_file(path):
        try:
            return Tokenizer.from_tiktoken(path)
        except OptionError:
            raise click.ClickException(
                f"{path} is a tiktoken file, which does not say how text is split: "
                "run `tokenloom convert` on it with --pattern"
            ) from None
    if name.endswith(".model"):
        return Tokenizer.from_sentencepiece(path)
    if name.endswith(_HALVES):
        return _from_vocabulary({half: _half(path, half) for half in _HALVES})
    if "vocab" in name and name.endswith(".txt"):
        return _from_vocabulary({"vocab.txt": path})
    return Tokenizer.from_file(path)


def _half(given: Path, ending: str) -> Path:
    """The half of a BPE vocabulary that has this ending, in any case, and goes with `given`."""
    if given.name.lower().endswith(ending):
        return given
    wanted = given.with_name(given.name[: -len(ending)] + ending)
    alike = (path for path in given.parent.iterdir() if path.name.lower() == wanted.name.lower())
    return wanted if wanted.exists() else next(alike, wanted)


def _is_rank_file(path: Path) -> bool:
    """Whether it is tiktoken's. Llama 3 names such a file as SentencePiece names its own."""
    if path.suffix.lower() != ".model":
        return path.suffix.lower() == ".tiktoken"
    with path.open("rb") as file:
        return re.search(rb"^\W{0,3}[\w+/]+=* \d+\s*$", file.readline(80)) is not None


def _from_vocabulary(files: dict[str, Path]) -> Tokenizer:
    """Load these files as a model's folder that has no other vocabulary to prefer."""
    import shutil
    import tempfile

    home = next(iter(files.values())).parent
    configs = {name: home / name for name in _CONFIGS if (home / name).is_file()}
    with tempfile.TemporaryDirectory() as folder:
        for name, path in (files | configs).items():
            shutil.copyfile(path, Path(folder, name))
        try:
            return _from_model(Path(folder))
        except ValueError as error:
            raise click.ClickException(str(error).replace(folder, str(home))) from error


def unknown_id(tokenizer: Tokenizer) -> int | None:
    """The id that stands for text outside the vocabulary, if the model has one."""
    model = tokenizer.model
    if isinstance(model, Unigram):
        id: int | None = json.loads(model.__getstate__())["unk_id"]
        return id
    token = getattr(model, "unk_token", None)
    return None if token is None else tokenizer.token_to_id(token)
