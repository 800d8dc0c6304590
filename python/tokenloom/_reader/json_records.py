"""Reads JSON: an object on each line, or one array of them, which is never held whole."""

from __future__ import annotations

import functools
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import errors
from .._checks.wording import option
from .._native import batch, check, ffi, lib
from .._native.buffers import read_object
from . import text_lines
from .records import (
    CHUNK_BYTES,
    MAX_RECORD_BYTES,
    Chunk,
    Parsed,
    Reading,
    Record,
    Span,
    checked,
    field_index,
    gathered,
    too_long,
    undecodable,
)
from .source import Source, opened

_DECODER = json.JSONDecoder(strict=False, parse_int=float)
#: pandas writes NaN for a value that is missing.
_EXACT_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_TYPES = {dict: "an object", list: "an array", str: "a string", float: "a number"}
#: Files that were joined with `cat` have their byte-order marks in the middle.
_BLANK = " \t\r\n\ufeff"
#: What a blank line holds.
_NOTHING = object()
_NOT_BLANK = re.compile(f"[^{_BLANK}]")


def _if_array() -> str:
    return f"if the file is one JSON array, pass {option('input_format', 'json')}"


def _unfinished(line: str, reading: Reading) -> str | None:
    """What is wrong with a line that only opens a value."""
    as_text = f"to read the file as plain text, pass {option('input_format', 'text')}"
    fault = "a JSON value goes on past this line, but JSON Lines has one object on each"
    of_object = fault if reading.whole_records else f"{fault}; {as_text}"
    return {"{": of_object, "[": f"{fault}; {_if_array()}"}.get(line)


def cuts(path: Path, reading: Reading, size: int) -> list[int]:
    """Where spans of about `size` bytes start. An array cannot be entered midway."""
    with opened(path, reading.encoding) as source:
        return [0] if _is_array(source, reading) else text_lines.cuts(path, reading, size)


def chunks(span: Span, reading: Reading) -> Iterator[Chunk]:
    """The span's records, a few megabytes at a time."""
    with opened(span.path, reading.encoding) as source:
        if _is_array(source, reading):
            with source.text() as text:
                yield from gathered(span, _items(_Window(text, span.path), reading), source.reached)
            return
        parse = _whole_lines if reading.whole_records else _parse_lines
        for offset, extent, data in text_lines.lines(span, source):
            yield Chunk(span, offset, extent, functools.partial(parse, data, reading))


def _is_array(source: Source, reading: Reading) -> bool:
    if reading.format_of(source.path) != "json":
        return False
    source.check_is_text()
    return source.head.decode(source.codec, "ignore").lstrip(_BLANK).startswith("[")


def _whole_lines(data: bytes, _: Reading) -> Parsed:
    """Each line as it lies. Whoever takes one that is not strict JSON has `strict_json` for it."""
    bounds = [0]
    while bounds[-1] < len(data):
        bounds.append(data.find(b"\n", bounds[-1]) + 1 or len(data))
    places = ffi.new("uint64_t[]", bounds)
    lines = batch.Joined(len(bounds) - 1, ffi.from_buffer(data), places, data)
    return Parsed(lines, lines.size, [])


def _parse_lines(data: bytes, reading: Reading) -> Parsed:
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
            faults.append((view.lines, fault.args[0]))
            add(b"\n")
        at = end
    return Parsed(batch.Joined(view.count, view.data, view.bounds, texts), view.lines, faults)


def _plain_line(line: bytes, reading: Reading) -> bytes:
    """The same record without what Python's JSON allows and the engine's does not, such as NaN."""
    if (record := _decoded(line, reading, _DECODER)) is _NOTHING:
        return b"\n"
    if not isinstance(record, dict):
        hint = f"; {_if_array()}" if isinstance(record, list) else ""
        raise errors.CorpusError(f"a line must be one JSON object, not {_type_of(record)}{hint}")
    return _spelled({reading.field: _text_of(record, reading)})


def strict_json(line: bytes, reading: Reading) -> bytes:
    """As `_plain_line`, for the whole of a record."""
    record = _decoded(line, reading, _EXACT_DECODER)
    return b"" if record is _NOTHING else _spelled(record)


def _decoded(line: bytes, reading: Reading, decoder: json.JSONDecoder) -> object:
    try:
        source = line.decode().removeprefix("\ufeff").rstrip()
        return decoder.decode(source) if source else _NOTHING
    except UnicodeDecodeError as error:
        raise errors.CorpusError(undecodable(line[error.start], reading.encoding)) from None
    except json.JSONDecodeError as error:
        fault = f"the line is not JSON: {_cause(error)} at column {error.colno}"
        if "}\r{" in source:
            fault = "lines end in a bare carriage return, and JSON Lines needs newlines"
        raise errors.CorpusError(_unfinished(source, reading) or fault) from None
    except ValueError:
        raise errors.CorpusError("the line has a number of too many digits") from None
    except RecursionError:
        raise errors.CorpusError("the line's JSON is nested too deeply") from None


def _spelled(record: object) -> bytes:
    try:
        return json.dumps(record, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        surrogate = f"U+{ord(error.object[error.start]):04X}"
        raise errors.CorpusError(f"the text has a lone surrogate, {surrogate}") from None


def _text_of(record: dict[str, Any], reading: Reading) -> str:
    if (key := reading.field) not in record:
        key = [*record][field_index(key, [*record])]
    if not isinstance(text := record[key], str):
        raise errors.CorpusError(f"field {key!r} is {_type_of(text)}, not a string")
    return text


def _type_of(value: object) -> str:
    return _TYPES.get(type(value)) or json.dumps(value)


def _cause(error: json.JSONDecodeError) -> str:
    strays = {"//": "A comment", "/*": "A comment", "``": "A Markdown code fence"}
    return strays.get(error.doc[error.pos : error.pos + 2], error.msg.removesuffix(" at"))


def _items(window: _Window, reading: Reading) -> Iterator[Record]:
    """The items of an array, and of any that were joined to it."""
    number = 0
    while window.take("["):
        while not window.take("]"):
            line, number = window.line, number + 1
            item = window.value(as_written=reading.whole_records)
            yield line, _document(item, number, reading)
            if not window.take(",") and window.peek() != "]":
                raise window.damage(f"no comma follows item {number}")
    if window.peek():
        raise window.damage("more follows the end of the array")


def _document(item: object, number: int, reading: Reading) -> str | errors.CorpusError:
    try:
        if isinstance(item, dict):
            item = _text_of(item, reading)
        elif not isinstance(item, str):
            raise errors.CorpusError(f"it must be an object or a string, not {_type_of(item)}")
        return checked(item, reading.encoding)
    except errors.CorpusError as fault:
        return errors.CorpusError(f"item {number}: {fault}")


class _Window:
    """The part of a JSON text that is being read."""

    #: A number, a word or an escape that is cut off shows within this many characters of the cut.
    _MARGIN = 16

    def __init__(self, stream: io.TextIOWrapper, path: Path) -> None:
        self._stream, self._path = stream, path
        self._text, self._at, self.line = "", 0, 1

    def peek(self) -> str:
        """Goes to the next character that is not blank, and returns it, if there is one."""
        while not (found := _NOT_BLANK.search(self._text, self._at)):
            self._advance(len(self._text))
            if not self._read_more():
                return ""
        self._advance(found.start())
        return found[0]

    def take(self, mark: str) -> bool:
        """Passes `mark`, if that is next."""
        is_next = self.peek() == mark
        self._at += is_next
        return is_next

    def value(self, as_written: bool) -> object:
        """Passes the value that starts here, and gives it or its JSON."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or self._is_near_end(error.pos)
                if is_cut and self._read_more():
                    continue
                self._advance(error.pos)
                raise self.damage(_cause(error)) from None
            except RecursionError:
                raise self.damage("it is nested too deeply") from None
            if not (self._is_near_end(end) and self._read_more()):
                value = self._text[self._at : end] if as_written else value
                self._advance(end)
                return value

    def damage(self, cause: str) -> errors.CorpusError:
        """There is no telling where the next item starts, so this is more than a bad record."""
        line, cause = self.line, cause if self.peek() else "it has no closing bracket"
        return errors.CorpusError(
            f"{self._path}:{line}: the JSON array is damaged, or cut short: {cause}"
        )

    def _is_near_end(self, at: int) -> bool:
        return at + self._MARGIN > len(self._text)

    def _advance(self, to: int) -> None:
        self.line, self._at = self.line + self._text.count("\n", self._at, to), to

    def _read_more(self) -> bool:
        if (held := len(self._text) - self._at) > MAX_RECORD_BYTES:
            raise too_long(self._path, MAX_RECORD_BYTES)
        # Doubling keeps the time linear for a long item, which is parsed again after each read.
        if more := self._stream.read(max(held, CHUNK_BYTES)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
