"""What the readers of every format share: their options, their unit of work, and their result."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .. import _arguments, errors
from . import _files

#: Large enough to keep the engine's threads busy, and small enough to stay in the CPU's cache.
CHUNK_BYTES = 2 << 20


@dataclass(frozen=True)
class Reading:
    """How files become documents. `read_documents` describes the options."""

    field: str
    input_format: str | None
    split: str
    encoding: str

    def __post_init__(self) -> None:
        _arguments.text(self.field, "field")
        _arguments.choice(self.split, "split", ("file", "line", "line_feed"))
        if self.input_format is not None:
            _arguments.choice(self.input_format, "input_format", _files.INPUT_FORMATS)
        try:
            io.TextIOWrapper(io.BytesIO(), _arguments.text(self.encoding, "encoding"))
        except LookupError:
            raise errors.OptionError(f"{self.encoding!r} is not a text encoding") from None

    def format_of(self, path: Path) -> str:
        return self.input_format or _files.format_of(path)

    def is_one_document(self, path: Path) -> bool:
        return self.split == "file" and self.format_of(path) == "text"


class Span(NamedTuple):
    """The records of one file that start from `start` on, and before `stop`.

    These count rows in Parquet, and otherwise bytes of UTF-8 after decompression.
    """

    input: int
    path: Path
    start: int = 0
    stop: int | None = None


class BadRecord(NamedTuple):
    """A record that holds no document. `line` counts from 1, and in Parquet counts rows."""

    path: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.reason}"


class Parsed(NamedTuple):
    """The documents of a chunk, in a form that `encode_flat` takes."""

    texts: Any
    lines: int
    #: The bad records: each one's line, counted from 0 in this chunk, and what is wrong with it.
    faults: list[tuple[int, str]]

    def strings(self) -> list[str]:
        return self.texts if isinstance(self.texts, list) else list(self.texts.to_pylist())


class Chunk(NamedTuple):
    """Consecutive records of a span. Any thread may parse them."""

    span: Span
    #: Where a span would start that starts with this chunk.
    offset: int
    #: How far into the file on disk the chunk reaches, and how far the one before it did.
    extent: range
    parse: Callable[[], Parsed]


class LineCounter:
    """Follows chunks in their order, to tell which line of its file each one starts on."""

    def __init__(self, on_bad: Callable[[BadRecord], None] | None, input: int = 0, line: int = 1):
        self.on_bad, self.input, self.line = on_bad, input, line

    def advance(self, span: Span, lines: int, faults: list[tuple[int, str]]) -> int:
        """Report the next chunk's bad records, and return its first line."""
        first = self.line if span.input == self.input else 1
        self.input, self.line = span.input, first + lines
        for line, reason in faults:
            record = BadRecord(str(span.path), first + line, reason)
            if self.on_bad is None:
                raise errors.CorpusError(str(record))
            self.on_bad(record)
        return first


def missing_field(field: str, fields: list[str]) -> str:
    shown = ", ".join(map(repr, fields[:20])) + ", ..." * (len(fields) > 20)
    return f"there is no field {field!r}; the fields are {shown or 'none'}"
