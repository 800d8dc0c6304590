"""Finds and loads the tokenizer that `-t` names, in whichever format it is."""

from __future__ import annotations

import errno
import json
import os
from pathlib import Path

import click

from .._checks import arguments
from .._native import objects
from .._pretrained.auto import AutoTokenizer
from .._tokenizer.tokenizer import Tokenizer
from ..models import Unigram

_SUFFIXES = (".json", ".model", ".gguf", ".loom", ".tiktoken", ".txt")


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


def load_as_saved(source: str, with_config: bool = False) -> Tokenizer:
    """The tokenizer in a file, in a folder, or on the Hub as `NAME` or `NAME@REVISION`.

    A model and a compiled file come with their config. Any other file does `with_config`.
    """
    path = Path(os.path.expanduser(source))
    if not source:
        raise click.ClickException("the tokenizer's name is empty")
    if path.is_dir():
        return _from_model(path)
    if path.exists():
        file = arguments.path(path)
        kind = AutoTokenizer if with_config or objects.is_compiled_file(file) else Tokenizer
        return kind._from_loaded(objects.load_file(file))
    # A mistyped path is not worth a question to the Hub.
    if source.lower().endswith(_SUFFIXES) or source.startswith((".", "~")) or path.is_absolute():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), source)
    name, _, revision = source.partition("@")
    return _from_model(name, revision or None)


def is_other_than_ranks(source: str) -> bool:
    """Whether `source` is a folder, or a file that is not tiktoken's. A pipe may be anything."""
    path = Path(source)
    return path.is_dir() or (path.is_file() and not objects.is_rank_file(arguments.path(path)))


def _from_model(name: str | Path, revision: str | None = None) -> Tokenizer:
    return AutoTokenizer.from_pretrained(name, strict=False, revision=revision)


def unknown_id(tokenizer: Tokenizer) -> int | None:
    """The id that stands for text outside the vocabulary, if the model has one."""
    model = tokenizer.model
    if isinstance(model, Unigram):
        id: int | None = json.loads(model.__getstate__())["unk_id"]
        return id
    token = getattr(model, "unk_token", None)
    return None if token is None else tokenizer.token_to_id(token)
