"""Cuts a file into chunks of lines, and reads plain text."""

from __future__ import annotations

import codecs
import functools
import io
import sys
from collections.abc import Iterator
from pathlib import Path

from .records import (
    CHUNK_BYTES,
    MAX_RECORD_BYTES,
    Chunk,
    Parsed,
    Reading,
    Span,
    too_long,
    undecodable,
)
from .source import Source, opened, small_and_plain


def cuts(path: Path, reading: Reading, size: int) -> list[int]:
    """Where spans of about `size` bytes start. Only a file that can be entered midway has two."""
    with opened(path, reading.encoding) as source:
        can_cut = source.can_seek and not reading.is_one_document(path)
    return [0, *range(size, path.stat().st_size if can_cut else 0, size)]


def chunks(span: Span, reading: Reading, whole_lines: bool = True) -> Iterator[Chunk]:
    """The span's text. Without `whole_lines`, a very long line is spread over several chunks."""
    is_all = not (whole_lines or span.start) and span.stop is None and reading.split == "line_feed"
    if is_all and (whole := small_and_plain(span.path, reading.encoding)):
        data = whole.removeprefix(codecs.BOM_UTF8)
        work = functools.partial(_parse_lines, data, reading, False)
        yield Chunk(span, 0, range(len(whole)), work, data)
        return
    with opened(span.path, reading.encoding) as source:
        if reading.split == "file":
            yield from _document(span, source, reading)
            return
        for offset, extent, data in lines(span, source, whole_lines):
            # A chunk ends with a line feed or with its file, so only a whole file has none.
            by_cr = reading.split == "line" and offset == 0 and b"\n" not in data
            work = functools.partial(_parse_lines, data, reading, by_cr)
            yield Chunk(span, offset, extent, work, data)


def lines(
    span: Span, source: Source, whole_lines: bool = True
) -> Iterator[tuple[int, range, bytes]]:
    """The span's lines, a few megabytes at a time, with the offset and extent of each chunk."""
    source.check_is_text()
    end = reached = 0
    if span.start and source.can_seek:
        end, reached = source.stream.seek(span.start - 1), span.start
    stop = sys.maxsize if span.stop is None else span.stop
    for data in _aligned(source, whole_lines):
        offset, end = end, end + len(data)
        first, last = (_line_start(data, at - offset) for at in (span.start, stop))
        if first < last:
            before, reached = reached, min(end if source.can_seek else source.reached(), stop)
            data, offset = data[first:last], offset + first
            content = data if offset else data.removeprefix(codecs.BOM_UTF8)
            yield offset, range(before, reached), content
        if end >= stop:
            return


def _line_start(data: bytes, at: int) -> int:
    """The first place from `at` on where a line starts, or else the end."""
    return 0 if at <= 0 else data.find(b"\n", at - 1) + 1 or len(data)


def _aligned(source: Source, whole_lines: bool) -> Iterator[bytes]:
    """The rest of the source, in blocks that end where a line does."""
    held: list[bytes] = []
    size = 0
    for block in source.blocks(CHUNK_BYTES):
        end = block.rfind(b"\n") + 1
        if not end and not whole_lines and size:
            end = _last_character(block)
        if end:
            yield b"".join([*held, memoryview(block)[:end]])
            held, size = [], 0
        held.append(block[end:])
        if (size := size + len(block) - end) > MAX_RECORD_BYTES:
            raise too_long(source.path, MAX_RECORD_BYTES)
    if size:
        yield b"".join(held)


def _last_character(block: bytes) -> int:
    """Where it starts in UTF-8. A block may end before it does."""
    places = reversed(range(len(block))[-4:])
    return next((at for at in places if block[at] & 0xC0 != 0x80), 0)


def _document(span: Span, source: Source, reading: Reading) -> Iterator[Chunk]:
    if fault := source.why_not_text():
        yield Chunk(span, 0, range(source.reached()), lambda: Parsed([], 1, [(0, fault)]))
        return
    is_compressed = source.stream is not source.file
    blocks, size = [], 0
    for block in source.blocks(CHUNK_BYTES if is_compressed else -1):
        blocks.append(block)
        if (size := size + len(block)) > MAX_RECORD_BYTES and is_compressed:
            raise too_long(source.path, MAX_RECORD_BYTES)
    if size:
        data = b"".join(blocks).removeprefix(codecs.BOM_UTF8)
        blocks.clear()
        work = functools.partial(_parse, [data] if data else [], reading)
        yield Chunk(span, 0, range(source.reached()), work)


def _parse_lines(data: bytes, reading: Reading, by_cr: bool) -> Parsed:
    records = data.splitlines(keepends=True) if by_cr else io.BytesIO(data).readlines()
    return _parse(records, reading)


def _parse(records: list[bytes], reading: Reading) -> Parsed:
    texts, faults = [], []
    for index, record in enumerate(records):
        try:
            texts.append(record.decode())
        except UnicodeDecodeError as error:
            line = index + record.count(b"\n", 0, error.start)
            faults.append((line, undecodable(record[error.start], reading.encoding)))
    return Parsed(texts, len(records), faults)
