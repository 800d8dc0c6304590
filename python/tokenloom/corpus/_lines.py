"""Reads the formats that are made of lines: text and JSON Lines, plain or compressed."""

from __future__ import annotations

import codecs
import contextlib
import functools
import io
import json
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

from .. import _batch, errors
from .._buffers import read_object
from .._native import check, ffi, lib
from ._files import STANDARD_INPUT, compression_of
from ._records import CHUNK_BYTES, BadRecord, Chunk, Parsed, Reading, Span, missing_field
from ._signatures import why_not_text

_JSON_TYPES = {dict: "an object", list: "an array", str: "a string", float: "a number"}
_ONE_VALUE = (
    "a JSON value goes on past this line, but JSON Lines has one object on each; "
    'to read the file as plain text, pass input_format="text"'
)
#: Windows of up to 2 GB, as `zstd --long=31` makes for some well-known corpora.
_ZSTD_WINDOW_LOG = 31
#: The longest line, or compressed document. A file of a few kilobytes can unpack to more.
MAX_RECORD_BYTES = 1 << 30

# Bytes that another encoding cannot decode become bytes that UTF-8 cannot either, and so are
# reported in the same way, with their line.
_MARK = "tokenloom.mark"
codecs.register_error(_MARK, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def _can_seek(path: Path, reading: Reading) -> bool:
    return not compression_of(path) and _is_utf8(reading.encoding)


def cuts(path: Path, reading: Reading, size: int) -> list[int]:
    """Where spans of about `size` bytes start. Only a file that can be entered midway has two."""
    can_cut = _can_seek(path, reading) and not reading.is_one_document(path)
    return [0, *range(size, path.stat().st_size if can_cut else 0, size)]


def chunks(span: Span, reading: Reading) -> Iterator[Chunk]:
    """The span's lines, a few megabytes at a time."""
    whole = reading.is_one_document(span.path)
    with _open(span.path) as file, _decompressed(file, span.path) as stream:
        offset = 0
        if span.start and _can_seek(span.path, reading):
            stream.seek(span.start - 1)
            offset = span.start - 1 + len(stream.readline())
        reached = span.start if offset else 0
        stop = sys.maxsize if span.stop is None else span.stop
        reader = _Reader(stream, span.path, reading.encoding)
        while offset < stop:
            data = reader.lines(-1 if whole else min(stop - offset, CHUNK_BYTES))
            if not data:
                break
            start, offset = max(offset, span.start), offset + len(data)
            if start >= offset:  # A stream that cannot be entered midway is read up to the span.
                continue
            content = data[start - offset :] if start else data.removeprefix(codecs.BOM_UTF8)
            before, reached = reached, min(file.tell(), stop) if file.seekable() else 0
            work = _parser(content, span.path, reading, starts_file=start == 0)
            yield Chunk(span, start, range(before, reached), work)


def _parser(data: bytes, path: Path, reading: Reading, starts_file: bool) -> Callable[[], Parsed]:
    """The work of finding the documents in a chunk."""
    if starts_file and _is_utf8(reading.encoding) and (fault := why_not_text(data)):
        if reading.is_one_document(path):
            return lambda: Parsed([], 1, [(0, fault)])
        # Skipping its bad lines would keep the others, which are no text either.
        raise errors.CorpusError(str(BadRecord(str(path), 1, fault)))
    if reading.format_of(path) == "jsonl":
        return functools.partial(_parse_json, data, reading)
    # A chunk ends with a line feed or with its file, so only a whole file has none.
    by_cr = reading.split == "line" and starts_file and b"\n" not in data
    return functools.partial(_parse_text, data, reading, by_cr)


def _open(path: Path) -> contextlib.AbstractContextManager[BinaryIO]:
    return contextlib.nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb")


@contextlib.contextmanager
def _decompressed(file: BinaryIO, path: Path) -> Iterator[Any]:
    """The file's content. Damage that shows while it is read becomes an error with its name."""
    damage: tuple[type[Exception], ...] = ()
    stream: Any = file
    match compression_of(path):
        case "gzip":
            import gzip

            stream = gzip.GzipFile(fileobj=file)
            damage += (EOFError, gzip.BadGzipFile, zlib.error)
        case "zstd":
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd

            window = zstd.DecompressionParameter.window_log_max
            stream = zstd.ZstdFile(file, options={window: _ZSTD_WINDOW_LOG})
            damage += (EOFError, zstd.ZstdError)
    try:
        yield stream
    except damage as error:
        raise errors.CorpusError(f"{path} is damaged, or cut short: {error}") from None
    except UnicodeError as error:  # As when "utf-16" finds no byte-order mark.
        raise errors.CorpusError(f"{path} does not have the encoding named: {error}") from None


class _Reader:
    """Gives a stream's text as UTF-8, whatever it is encoded in."""

    def __init__(self, stream: Any, path: Path, encoding: str) -> None:
        self.path, self.recodes = path, not _is_utf8(encoding)
        self.stream = io.TextIOWrapper(stream, encoding, _MARK, "\n") if self.recodes else stream
        self.has_ended = False

    def lines(self, size: int) -> bytes:
        """About `size` bytes, up to the end of a line. With -1, all that is left."""
        if self.has_ended:
            return b""
        if size < 0 and compression_of(self.path):
            return self._record(self.stream.read, ends=lambda part: not part)
        read = self.stream.read(size)
        # A terminal ends once for each Ctrl-D, and would wait for more if it were asked again.
        self.has_ended = size < 0 or len(read) < size
        data = self._as_utf8(read)
        if not self.has_ended and not data.endswith(b"\n"):
            data += self._record(self.stream.readline, ends=lambda part: part[-1:] in (b"\n", b""))
        return data

    def _record(self, read: Callable[[int], Any], ends: Callable[[bytes], bool]) -> bytes:
        parts, size = [], 0
        while size <= MAX_RECORD_BYTES:
            parts.append(part := self._as_utf8(read(CHUNK_BYTES)))
            if ends(part):
                return b"".join(parts)
            size += len(part)
        raise errors.LimitError(
            f"{self.path}: one record is past the limit of {MAX_RECORD_BYTES} bytes; "
            "put each document on a line of its own, and if the file is text, split it by line"
        )

    def _as_utf8(self, data: Any) -> bytes:
        return bytes(data.encode(errors="surrogatepass") if self.recodes else data)


def _undecodable(data: bytes, at: int, encoding: str) -> str:
    if _is_utf8(encoding):
        return f"byte {data[at]:#04x} is not UTF-8; name the file's encoding if it has another"
    return f"the line is not valid {encoding}"


def _parse_text(data: bytes, reading: Reading, by_cr: bool) -> Parsed:
    if data and reading.split == "file":
        records = [data]
    else:
        records = data.splitlines(keepends=True) if by_cr else io.BytesIO(data).readlines()
    texts, faults = [], []
    for index, record in enumerate(records):
        try:
            texts.append(record.decode())
        except UnicodeDecodeError as error:
            line = index + record.count(b"\n", 0, error.start)
            faults.append((line, _undecodable(record, error.start, reading.encoding)))
    return Parsed(texts, len(records), faults)


def _parse_json(data: bytes, reading: Reading) -> Parsed:
    """The engine reads the ordinary lines. Each of the others is put right for it, or blanked."""
    field, faults = reading.field.encode(), []
    texts = read_object("json_lines", lib.tl_json_lines_new, field, len(field))
    view, taken = ffi.new("tl_json_lines_view *"), ffi.new("size_t *")

    def add(lines: bytes | memoryview) -> int:
        check(lib.tl_json_lines_add(texts, ffi.from_buffer(lines), len(lines), taken))
        check(lib.tl_json_lines_read(texts, view))
        return int(taken[0])

    at = 0
    while (at := at + add(memoryview(data)[at:])) < len(data):
        end = data.find(b"\n", at) + 1 or len(data)
        try:
            add(_plain_line(data[at:end], reading))
        except errors.CorpusError as fault:
            faults.append((view.lines, str(fault)))
            add(b"\n")
        at = end
    return Parsed(_batch.Joined(view.count, view.data, view.bounds, texts), view.lines, faults)


def _plain_line(line: bytes, reading: Reading) -> bytes:
    """The same record without what Python's JSON allows and the engine's does not, such as NaN."""
    try:
        # Files that were joined with `cat` have their byte-order marks in the middle.
        source = line.decode().removeprefix("\ufeff").rstrip()
        if not source:
            return b"\n"
        record = json.loads(source, strict=False, parse_int=float)
    except UnicodeDecodeError as error:
        raise errors.CorpusError(_undecodable(line, error.start, reading.encoding)) from None
    except json.JSONDecodeError as error:
        fault = f"the line is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        if "}\r{" in source:
            fault = "lines end in a bare carriage return, and JSON Lines needs newlines"
        raise errors.CorpusError(_ONE_VALUE if source in ("{", "[") else fault) from None
    except RecursionError:
        raise errors.CorpusError("the line's JSON is nested too deeply") from None
    if not isinstance(record, dict):
        raise errors.CorpusError(f"a line must be one JSON object, not {_json_type(record)}")
    if reading.field not in record:
        raise errors.CorpusError(missing_field(reading.field, list(record)))
    if not isinstance(text := record[reading.field], str):
        raise errors.CorpusError(f"field {reading.field!r} is {_json_type(text)}, not a string")
    try:
        return json.dumps({reading.field: text}, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        surrogate = f"U+{ord(error.object[error.start]):04X}"
        raise errors.CorpusError(f"the text has a lone surrogate, {surrogate}") from None


def _json_type(value: object) -> str:
    return _JSON_TYPES.get(type(value)) or json.dumps(value)
