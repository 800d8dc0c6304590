"""The text that a command is given: files, standard input, or `--text`."""

from __future__ import annotations

import functools
import itertools
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click

from .. import corpus
from .._reader.files import STANDARD_INPUT, format_of
from . import output
from .progress import Progress


class Batch(NamedTuple):
    """Consecutive documents of one file. `unit` is what they are there, unless there is one."""

    name: str
    texts: list[str]
    unit: str | None
    #: The number of the first, counted from 1.
    first: int = 1

    def place(self, index: int) -> str:
        """Where a document is, in words. Empty for the one text that a command was handed."""
        number = f"{self.unit} {self.first + index}" if self.unit else ""
        return ", ".join(filter(None, [self.name, number]))


@dataclass
class Inputs:
    """The FILES argument, and the options that say how to read them."""

    names: Sequence[str] = ()
    texts: Sequence[str] = ()
    lines: bool = False
    field: str = "text"
    input_format: str | None = None
    encoding: str = "utf-8"
    skip_bad: bool = False

    def __post_init__(self) -> None:
        if self.texts and self.names:
            raise click.UsageError("give --text or files, not both. Text with spaces needs quotes")
        # Python keeps an argument's undecodable bytes as lone surrogates.
        if any(re.search("[\ud800-\udfff]", text) for text in self.texts):
            raise click.UsageError(f"--text is not valid {sys.getfilesystemencoding()}")

    @property
    def is_given(self) -> bool:
        """Whether there is an input, counting standard input only if it is a pipe or a file."""
        if self.names or self.texts or sys.stdin is None:
            return bool(self.names or self.texts)
        mode = os.fstat(sys.stdin.fileno()).st_mode
        return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)

    @functools.cached_property
    def files(self) -> list[Path]:
        """Every file, in order. A name that leads to none is an error before any work is done."""
        if self.texts:
            return []
        try:
            files = corpus.find_files(self.names or ["-"], self.input_format)
        except FileNotFoundError as error:
            if " " not in str(error.filename) or os.sep in str(error.filename):
                raise
            raise click.ClickException(
                f"there is no file {error.filename!r}. If that is the text itself, put it after "
                "--text, or pipe it in"
            ) from None
        if STANDARD_INPUT in files:
            if sys.stdin is None:
                raise click.UsageError("name a file, since standard input is closed")
            if sys.stdin.isatty():
                output.note("Reading standard input. End it with Ctrl-D.")
        return files

    @property
    def size(self) -> int | None:
        """The bytes on disk, or None if a pipe is among the files."""
        if all(file != STANDARD_INPUT and file.is_file() for file in self.files):
            return sum(file.stat().st_size for file in self.files)
        return None

    @property
    def reading(self) -> dict[str, Any]:
        """The arguments that all of the library's readers take."""
        return {"field": self.field, "input_format": self.input_format, "encoding": self.encoding}

    @property
    def on_bad(self) -> Callable[[corpus.BadRecord], None] | None:
        return output.skipped if self.skip_bad else None

    def _is_text(self, file: Path) -> bool:
        return (self.input_format or format_of(file)) == "text"

    def each(self, verb: str | None) -> Iterator[tuple[str, Iterator[Batch]]]:
        """Each file's name and documents. With a `verb`, a long read shows its progress."""
        if self.texts:
            yield "--text", iter([Batch("", [*self.texts], "text" if self.texts[1:] else None)])
            return
        with Progress(verb, self.size) as bar:
            for file in self.files:
                yield str(file), self._read(file, bar.advance)

    def batches(self, verb: str | None) -> Iterator[Batch]:
        """The documents of all files."""
        return itertools.chain.from_iterable(batches for _, batches in self.each(verb))

    def documents(self) -> Iterator[tuple[str, str]]:
        """Each document's place and text."""
        for batch in self.batches(None):
            yield from ((batch.place(index), text) for index, text in enumerate(batch.texts))

    def _read(self, file: Path, advance: Callable[[int], None]) -> Iterator[Batch]:
        name = "" if file == STANDARD_INPUT else str(file)
        unit = "record" if not self._is_text(file) else "line" if self.lines else None
        split, first = "line" if self.lines else "file", 1
        for texts in corpus.read_documents(
            file, split=split, on_bad=self.on_bad, progress=advance, **self.reading
        ):
            if unit == "line":
                texts = [text.removesuffix("\n").removesuffix("\r") for text in texts]
            yield Batch(name, texts, unit, first)
            first += len(texts)
        if first == 1 and unit is None and not self.skip_bad:
            yield Batch(name, [""], unit)  # To a corpus, an empty file is no document.
