"""What the readers of every format share: their options, their unit of work, and their result."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeAlias

from .. import errors
from .._checks import arguments
from .._checks.wording import either, option
from . import files
from .charsets import UTF8, codec_of

#: Large enough to keep the engine's threads busy, and small enough to stay in the CPU's cache.
CHUNK_BYTES = 2 << 20
#: The longest line, row or compressed document. A file of a few kilobytes can unpack to more.
MAX_RECORD_BYTES = 1 << 30
#: What a `str` takes beside its text.
_STRING_BYTES = 64

#: The line that a record starts on, and its document or why it has none.
Record: TypeAlias = tuple[int, str | errors.CorpusError]


@dataclass(frozen=True)
class Reading:
    """How files become documents. `read_documents` describes the options."""

    field: str
    input_format: str | None
    split: str
    encoding: str
    #: Whether a document is the JSON of a whole record, and not the text under `field`.
    whole_records: ClassVar[bool] = False

    def __post_init__(self) -> None:
        arguments.text(self.field, "field")
        arguments.choice(self.split, "split", ("file", "line", "line_feed"))
        if self.input_format is not None:
            arguments.choice(self.input_format, "input_format", files.INPUT_FORMATS)
        codec_of(arguments.text(self.encoding, "encoding"))

    def format_of(self, path: Path) -> str:
        return self.input_format or files.format_of(path)

    def is_one_document(self, path: Path) -> bool:
        return self.split == "file" and self.format_of(path) == "text"


class Span(NamedTuple):
    """The records of one file that start from `start` on, and before `stop`.

    These count bytes of UTF-8 after decompression in text and JSON Lines, and otherwise records.
    """

    input: int
    path: Path
    start: int = 0
    stop: int | None = None


class BadRecord(NamedTuple):
    """A record that holds no document. `line` counts from 1, and in Parquet and Arrow, rows."""

    path: str
    line: int
    reason: str

    def __str__(self) -> str:
        place = "standard input, line " if self.path == "-" else f"{self.path}:"
        return f"{place}{self.line}: {self.reason}"


BadRecord.__module__ = "tokenloom.corpus"


class Parsed(NamedTuple):
    """The documents of a chunk, in a form that `encode_flat` takes."""

    texts: Any
    lines: int
    #: The bad records: each one's line, counted from 0 in this chunk, and what is wrong with it.
    faults: list[tuple[int, str]]
    #: If records are not one to a line: each text's line, and its record's number in the file.
    places: list[tuple[int, int]] | None = None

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
    #: If the documents are lines of text, those end to end. They may not be valid UTF-8.
    lines: bytes | None = None


class LineCounter:
    """Follows chunks in their order, to tell which line of its file each one starts on."""

    def __init__(self, on_bad: Callable[[BadRecord], None] | None, input: int = 0, line: int = 1):
        self.on_bad, self.input, self.line = on_bad, input, line

    def advance(self, span: Span, lines: int, faults: list[tuple[int, str]]) -> int:
        """Report the next chunk's bad records, and return its first line."""
        first = self.line if span.input == self.input else 1
        self.input, self.line = span.input, first + lines
        for line, reason in faults:
            record = BadRecord(str(span.path), first + line, str(reason))
            if self.on_bad is None:
                is_undecodable = isinstance(reason, _Undecodable)
                raise (errors.CorpusTextError if is_undecodable else errors.CorpusError)(
                    str(record)
                )
            self.on_bad(record)
        return first


def gathered(span: Span, records: Iterable[Record], reached: Callable[[], int]) -> Iterator[Chunk]:
    """The chunks of a span that runs to the end of a file, from all of that file's records."""
    texts: list[str] = []
    faults: list[tuple[int, str]] = []
    places: list[tuple[int, int]] = []
    offset, size, before = span.start, 0, 0
    first_line = line = 1

    def chunk() -> Chunk:
        parsed = functools.partial(Parsed, texts, line - first_line, faults, places)
        return Chunk(span, offset, range(before, reached()), parsed)

    for index, (line, record) in itertools.islice(enumerate(records), span.start, None):
        if size >= CHUNK_BYTES:
            yield chunk()
            texts, faults, places, offset, size, before = [], [], [], index, 0, reached()
        if index == offset > 0:
            first_line = line
        if isinstance(record, str):
            texts.append(record)
            places.append((line - first_line, index))
            size += len(record)
        else:
            faults.append((line - first_line, record.args[0]))
        size += _STRING_BYTES
    if size:
        yield chunk()


class _Undecodable(str):
    """The reason for a bad record whose bytes do not fit the encoding."""


def undecodable(byte: int, encoding: str) -> str:
    if codec_of(encoding) != UTF8:
        return _Undecodable(f"the line is not valid {encoding}")
    advice = f"name the file's {option('encoding')} if it has another"
    return _Undecodable(f"byte {byte:#04x} is not UTF-8; {advice}")


def checked(text: str, encoding: str) -> str:
    """The same text, unless it has a lone surrogate, as `Source.text` makes of a bad byte."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        if 0xDC80 <= (code := ord(text[error.start])) <= 0xDCFF:
            raise errors.CorpusError(undecodable(code & 0xFF, encoding)) from None
        raise errors.CorpusError(f"the text has a lone surrogate, U+{code:04X}") from None
    return text


def too_long(path: Path, limit: int) -> errors.LimitError:
    return errors.LimitError(
        f"{path}: one record is past the limit of {limit} bytes; "
        "put each document on a line of its own, and if the file is text, "
        + either("split it by line", "pass --lines")
    )


def is_field(field: str, name: str) -> bool:
    """Whether the two are the same, but for their case and the spaces around them."""
    return name.strip().casefold() == field.strip().casefold()


def field_index(field: str, names: list[str]) -> int:
    """Which of `names` is `field`. Its exact spelling goes before any other."""
    found = [index for index, name in enumerate(names) if name == field]
    found = found or [index for index, name in enumerate(names) if is_field(field, name)]
    if not found:
        raise errors.CorpusError(missing_field(field, names))
    if len(found) > 1:
        shown = " and ".join(repr(names[index]) for index in found[:2])
        raise errors.CorpusError(f"the fields {shown} could both be {field!r}; rename one")
    return found[0]


def missing_field(field: str, fields: list[str]) -> str:
    shown = ", ".join(repr(name[:80]) for name in fields[:20]) + ", ..." * (len(fields) > 20)
    return f"there is no field {field!r}; the fields are {shown or 'none'}"
