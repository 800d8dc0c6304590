"""Reads one column of CSV or TSV, as programs and spreadsheets save them.

The header tells the dialect: its separator is the one that makes the field a column.
"""

from __future__ import annotations

import collections
import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import errors
from .charsets import UTF8, UTF16_MARKS
from .records import (
    MAX_RECORD_BYTES,
    Chunk,
    Reading,
    Record,
    Span,
    checked,
    field_index,
    gathered,
    is_field,
    too_long,
)
from .source import opened

_SEPARATORS = "\t,;|"
#: For a table of one column, whose commas are text. It is a noncharacter.
_NO_SEPARATOR = "\uffff"
#: The first line with which a file tells Excel its separator.
_DECLARATION = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)
#: How far down a header is looked for, to say that it is not on top.
_TITLE_LINES = 20


def chunks(span: Span, reading: Reading) -> Iterator[Chunk]:
    """The span's rows, a few megabytes at a time."""
    # The limit is the whole process's, and by default 128 KB.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    with opened(span.path, reading.encoding) as source:
        if source.codec == UTF8 and source.head.startswith(UTF16_MARKS):
            source.codec = "utf-16"  # What spreadsheets call "Unicode text".
        source.check_is_text()
        encoding = reading.encoding if source.codec != "utf-16" else source.codec
        with source.text() as text:
            lines = _Lines(text, span.path)
            if header := _read_header(lines, reading.field):
                rows = _rows(lines, header, encoding)
                if len(header.names) > 1:
                    rows = _noting_margins(rows, span.path)
                yield from gathered(span, rows, source.reached)


class _Lines:
    """The lines of a file. Those of the row that is being read can be read again."""

    def __init__(self, text: io.TextIOWrapper, path: Path) -> None:
        self._text, self.path = text, path
        #: The lines that were taken for this row, and the number of the first.
        self.taken: list[str] = []
        self.number = 1
        self._again: collections.deque[str] = collections.deque()

    def __iter__(self) -> Iterator[str]:
        again, read = self._again, self._text.readline
        while line := again.popleft() if again else read(MAX_RECORD_BYTES):
            if len(line) == MAX_RECORD_BYTES:
                raise too_long(self.path, MAX_RECORD_BYTES)
            # Files that were joined with `cat` have their byte-order marks in the middle.
            line = line if self.taken else line.removeprefix("\ufeff")
            self.taken.append(line)
            yield line

    def finish_row(self) -> None:
        self.number += len(self.taken)
        self.taken.clear()

    def put_back(self, keep: int = 0) -> None:
        self._again.extendleft(reversed(self.taken[keep:]))
        del self.taken[keep:]

    def error(self, cause: object) -> errors.CorpusError:
        return errors.CorpusError(f"{self.path}:{self.number}: {cause}")


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    #: Whether a space follows each separator.
    is_spaced: bool
    #: Where the text is.
    column: int


def _read_header(lines: _Lines, field: str) -> _Header | None:
    """Reads up to the first row. A file of nothing but blank rows has no header."""
    separators = _SEPARATORS + _NO_SEPARATOR
    for line in lines:
        if declared := _DECLARATION.fullmatch(line):
            separators = declared[1]
        elif line.strip(_SEPARATORS + ' "\r\n'):
            break
        lines.finish_row()
    else:
        return None

    def names(separator: str, skip_spaces: bool = True) -> list[str]:
        lines.put_back()
        try:
            return next(csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces))
        except (csv.Error, ValueError) as error:
            raise lines.error(f"the header cannot be read: {error}") from None

    def fit(separator: str) -> tuple[bool, int, bool]:
        found = names(separator)
        return any(is_field(field, name) for name in found), len(found), separator == _NO_SEPARATOR

    separator = max(separators, key=fit)
    later = names(separator, skip_spaces=False)[1:]
    is_spaced = any(later) and all(name.startswith(" ") for name in later if name)
    found = names(separator)
    while len(found) > 1 and not found[-1]:
        found.pop()
    try:
        column = field_index(field, found)
    except errors.CorpusError as fault:
        raise lines.error(f"{fault}{_header_further_down(lines, field)}") from None
    lines.finish_row()
    return _Header(found, separator, is_spaced, column)


def _header_further_down(lines: _Lines, field: str) -> str:
    """Advice, if a title is in the way. It might also be a row that happens to hold the name."""
    first = lines.number + len(lines.taken)
    for number, line in enumerate(itertools.islice(lines, _TITLE_LINES), first):
        cells = re.split(f"[{_SEPARATORS}]", line.replace('"', ""))
        if any(is_field(field, cell) for cell in cells):
            return f". If line {number} is the header, delete the lines above it"
    return ""


def _rows(lines: _Lines, header: _Header, encoding: str) -> Iterator[Record]:
    width = len(header.names)
    for cells in _cells(lines, header):
        if isinstance(cells, errors.CorpusError):
            yield lines.number, cells
        elif _is_blank(cells, lines) or (width > 1 and cells[:width] == header.names):
            pass  # Joined files repeat the header.
        elif len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip()):
            fault = (
                f"the row has {len(cells)} {'field' if len(cells) == 1 else 'fields'}, and the "
                f"header {width}; a text with {header.separator!r} or a line break in it needs "
                "quotes around it"
            )
            yield lines.number, errors.CorpusError(fault)
        else:
            try:
                yield lines.number, checked(cells[header.column], encoding)
            except errors.CorpusError as error:
                yield lines.number, error
        lines.finish_row()


def _noting_margins(rows: Iterator[Record], path: Path) -> Iterator[Record]:
    """The same rows. A first or last one with no text may be a spreadsheet's units or totals."""

    def note(row: Record, usual: str) -> None:
        if row[1] == "":
            errors.warn(
                f"{path}:{row[0]}: this row has no text, and counts as an empty document; "
                f"if it holds {usual}, delete it"
            )

    last = None
    for first in itertools.islice(rows, 1):
        note(first, "units")
        yield first
    for last in rows:
        yield last
    if last:
        note(last, "totals")


def _is_blank(cells: list[str], lines: _Lines) -> bool:
    """In a table of one column, quotes tell a blank text from a blank row."""
    return not any(map(str.strip, cells)) and not (len(cells) == 1 and '"' in lines.taken[0])


def _cells(lines: _Lines, header: _Header) -> Iterator[list[str] | errors.CorpusError]:
    """Each row's cells, or what is wrong with its quotes."""
    separator, is_spaced = header.separator, header.is_spaced

    def is_whole_row(line: str) -> bool:
        return separator == "\t" and line.count("\t") == len(header.names) - 1

    while True:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)
        with contextlib.suppress(csv.Error):
            for cells in rows:
                # A stray quote in TSV may find another some rows on, and swallow those between.
                if len(lines.taken) > 1 and all(map(is_whole_row, lines.taken)):
                    raise lines.error(
                        f"this line and the next {len(lines.taken) - 1} may be one row with a "
                        "quoted text, or a row each; save the table as CSV or JSON Lines"
                    )
                yield cells
            return
        fault = "a quoted text is not closed, or has a quote inside that is not doubled"
        if is_whole_row(lines.taken[0]):
            # Many programs write TSV with no quoting, so a text may simply start with a quote.
            lines.put_back(keep=1)
            yield lines.taken[0].rstrip("\r\n").split("\t")
        elif len(lines.taken) == 1:
            yield errors.CorpusError(fault)
        else:
            raise lines.error(fault)  # There is no telling where the next row starts.
