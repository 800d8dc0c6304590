"""From files to documents, whatever their format."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .. import errors
from . import arrow, json_records, parquet, tables, text_lines
from .files import Inputs, find_files
from .records import BadRecord, Chunk, LineCounter, Reading, Span

_READERS = {
    "jsonl": json_records.chunks,
    "json": json_records.chunks,
    "csv": tables.chunks,
    "tsv": tables.chunks,
    "parquet": parquet.chunks,
    "arrow": arrow.chunks,
}
#: The formats whose files can be entered midway.
_CUTTERS = {
    "text": text_lines.cuts,
    "jsonl": json_records.cuts,
    "json": json_records.cuts,
    "parquet": parquet.cuts,
}


def read_documents(
    inputs: Inputs,
    *,
    field: str = "text",
    input_format: str | None = None,
    split: str = "file",
    encoding: str = "utf-8",
    on_bad: Callable[[BadRecord], None] | None = None,
    progress: Callable[[int], None] | None = None,
) -> Iterator[list[str]]:
    """The documents of a corpus, in order, in lists of a few megabytes.

    An `encoding` is a label of the WHATWG Encoding Standard, such as "shift_jis", or a name of
    Python's, though "latin-1" and "ascii" mean just what they say. It is never guessed. A
    byte-order mark is dropped, and JSON Lines may have CRLF and blank lines.

    In a table, the first row that is not blank is the header. The separator is the comma,
    semicolon, tab or `|` that makes `field` a column, unless a first line such as `sep=^` names it.
    Blank rows and repeats of the header are skipped. A cell is taken as it is, even if it is empty,
    and a row with the wrong number of cells is a bad record. Quotes work as in spreadsheets, but a
    TSV row whose quotes cannot be read that way keeps them as text. A table with a UTF-16
    byte-order mark needs no `encoding`.

    Damage raises `CorpusError` even with `on_bad`. That covers an archive that is empty or cut
    short, a Parquet page with a wrong checksum, a broken JSON array, a quote that is never closed,
    and a file of records that is really UTF-16, a tar archive or a Git LFS pointer.

    Args:
        inputs: Files, folders or globs, as for `find_files`.
        field: The key of a JSON object, or the column of a table, that holds the text. If none
            is spelled so, one in another case serves.
        input_format: "text", "jsonl", "json" (an array, or JSON Lines), "csv", "tsv", "parquet"
            or "arrow". By default each file's name tells. Gzip, Zstandard, xz and bzip2 are known
            by their first bytes.
        split: What a document of a text file is: the "file", or each "line" with its ending.
            In a file with no line feed, carriage returns end the lines. With "line_feed" they
            never do, as in `Tokenizer.train`.
        encoding: How text, JSON, CSV and TSV are encoded.
        on_bad: Gets each record that holds no document. By default, the first raises `CorpusError`.
        progress: Gets the number of bytes on disk behind each list.
    """
    reading = Reading(field, input_format, split, encoding)
    spans = [Span(index, path) for index, path in enumerate(find_files(inputs, input_format))]
    return _documents(spans, reading, LineCounter(on_bad), progress)


def opened_spans(inputs: list[bytes], input_format: str | None) -> tuple[list[Span], int]:
    """A span for each file, once all have opened; and their size, or zero if one is a pipe."""
    files = find_files([*map(os.fsdecode, inputs)], input_format) if inputs else []
    sizes = []
    try:
        for path in files:
            # Opening a pipe would use up its writer.
            if (name := str(path)) != "-" and stat.S_ISREG((status := os.stat(name)).st_mode):
                os.close(os.open(name, os.O_RDONLY))
                sizes.append(status.st_size)
    except OSError as error:
        raise errors.file_error(error) from None
    spans = [Span(index, path) for index, path in enumerate(files)]
    return spans, sum(sizes) if len(sizes) == len(files) else 0


def _documents(
    spans: list[Span], reading: Reading, lines: LineCounter, progress: Callable[[int], None] | None
) -> Iterator[list[str]]:
    for chunk in chunks(spans, reading):
        parsed = chunk.parse()
        lines.advance(chunk.span, parsed.lines, parsed.faults)
        if texts := parsed.strings():
            yield texts
        if progress:
            progress(len(chunk.extent))


@contextlib.contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Make the system's errors ours. One that names no file gets `path`."""
    try:
        yield
    except errors.TokenloomError:
        raise
    except OSError as error:
        error.filename = error.filename or str(path)
        raise errors.file_error(error) from None


def chunks(spans: Iterable[Span], reading: Reading, whole_lines: bool = True) -> Iterator[Chunk]:
    """The chunks of each span in turn. Without `whole_lines`, those of text may end in a line."""
    for span in spans:
        read = _READERS.get(reading.format_of(span.path))
        with file_errors(span.path):
            yield from (
                read(span, reading) if read else text_lines.chunks(span, reading, whole_lines)
            )


def divide(spans: Iterable[Span], reading: Reading, size: int) -> Iterator[list[Span]]:
    """Spans that run to their file's end, cut and gathered into shares of about `size` bytes."""
    share: list[Span] = []
    held = 0
    for span in spans:
        cuts = _CUTTERS.get(reading.format_of(span.path), lambda *_: [0])
        with file_errors(span.path):
            if not span.path.is_file():
                raise errors.OptionError(f"{span.path} is no file that other processes can read")
            later = [start for start in cuts(span.path, reading, size) if start > span.start]
            held += span.path.stat().st_size
        start = span.start
        for stop in later:
            yield [*share, span._replace(start=start, stop=stop)]
            share, start = [], stop
        share.append(span._replace(start=start))
        if later or held >= size:
            yield share
            share, held = [], 0
    if share:
        yield share
