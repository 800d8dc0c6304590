"""From files to documents, whatever their format."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .. import errors
from . import _lines, _parquet
from ._files import Inputs, find_files
from ._records import BadRecord, Chunk, LineCounter, Reading, Span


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

    Args:
        inputs: Files, folders or globs, as for `find_files`.
        field: The key of a JSON Lines record, or the Parquet column, that holds the text.
        input_format: "text", "jsonl" or "parquet". By default each file's name tells: `.jsonl`,
            `.ndjson` and `.json`, `.parquet`, or else text. It may go on with `.gz` or `.zst`.
        split: What a document of a text file is: the "file", or each "line" with its ending.
            In a file with no line feed, carriage returns end the lines. With "line_feed" they
            never do, as in `Tokenizer.train`.
        encoding: How text and JSON Lines files are encoded.
        on_bad: Gets each record that holds no document. By default, the first raises `CorpusError`.
        progress: Gets the number of bytes on disk behind each list.
    """
    reading = Reading(field, input_format, split, encoding)
    spans = [Span(index, path) for index, path in enumerate(find_files(inputs, input_format))]
    return _documents(spans, reading, LineCounter(on_bad), progress)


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


def chunks(spans: Iterable[Span], reading: Reading) -> Iterator[Chunk]:
    """The chunks of each span in turn."""
    for span in spans:
        read = _parquet.chunks if reading.format_of(span.path) == "parquet" else _lines.chunks
        with file_errors(span.path):
            yield from read(span, reading)


def divide(spans: Iterable[Span], reading: Reading, size: int) -> Iterator[list[Span]]:
    """Spans that run to their file's end, cut and gathered into shares of about `size` bytes."""
    share: list[Span] = []
    held = 0
    for span in spans:
        cuts = _parquet.cuts if reading.format_of(span.path) == "parquet" else _lines.cuts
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
