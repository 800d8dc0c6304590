"""An open file or pipe of a corpus, whatever it is compressed with and encoded in."""

from __future__ import annotations

import codecs
import contextlib
import functools
import io
import os
import select
import stat
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import errors
from . import signatures
from .charsets import MARK, UTF8, UTF16_MARKS, codec_of
from .files import STANDARD_INPUT, is_named_compressed

#: Windows of up to 2 GB, as `zstd --long=31` makes for some well-known corpora.
_ZSTD_WINDOW_LOG = 31
#: Up to this size, `opened` takes longer than the reading does.
_SMALL_BYTES = 1 << 16


@dataclass
class Source:
    """`stream` gives what `file` holds, decompressed, and `head` is how that starts."""

    path: Path
    file: io.BufferedReader
    stream: Any
    head: bytes
    codec: str

    @property
    def is_plain_file(self) -> bool:
        """Whether it is neither compressed nor a pipe."""
        return self.stream is self.file and self.file.seekable()

    @property
    def can_seek(self) -> bool:
        """Whether positions in its UTF-8 are positions in the file."""
        return self.is_plain_file and self.codec == UTF8

    def reached(self) -> int:
        """How far the file on disk is read. A pipe has none."""
        return self.file.tell() if self.file.seekable() else 0

    def why_not_text(self) -> str | None:
        """What else the file is, and what to do about it. None if it may well be text."""
        other = signatures.other_format(self.head)
        if self.codec == UTF8:
            other = other or signatures.other_encoding(self.head)
        return other and f"this is {other}"

    def check_is_text(self) -> None:
        """Skipping the bad records of such a file would keep others, which are no text either."""
        if fault := self.why_not_text():
            raise errors.CorpusError(f"{self.path}:1: {fault}")

    def blocks(self, size: int) -> Iterator[bytes]:
        """The rest as UTF-8, about `size` bytes at a time. A pipe gives what it has so far."""
        is_live = self.stream is self.file and not self.file.seekable() and size > 0
        read = functools.partial(self.stream.read1 if is_live else self.stream.read, size)
        if self.codec == UTF8:
            return iter(read, b"")
        texts = codecs.iterdecode(iter(read, b""), self.codec, MARK)
        return (text.encode(errors="surrogatepass") for text in texts)

    @contextlib.contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """The rest as text, with a lone surrogate for each byte that does not decode."""
        handler = "surrogateescape" if self.codec == UTF8 else MARK
        text = io.TextIOWrapper(self.stream, self.codec, handler, newline="")
        try:
            yield text
        finally:
            text.detach()


def small_and_plain(path: Path, encoding: str) -> bytes | None:
    """All of a small file that needs no decompressing or decoding. None for any other."""
    if (name := str(path)) == "-" or codec_of(encoding) != UTF8 or is_named_compressed(path):
        return None
    status = os.stat(name)
    if not (stat.S_ISREG(status.st_mode) and 0 < status.st_size <= _SMALL_BYTES):
        return None
    with open(name, "rb", buffering=0) as file:
        data = file.read(status.st_size + 1)
    is_other = signatures.other_format(data) or signatures.other_encoding(data)
    return None if is_other or len(data) != status.st_size else data


@contextlib.contextmanager
def opened(path: Path, encoding: str = UTF8) -> Iterator[Source]:
    """Opens a file. Damage that shows while it is read becomes an error with the file's name."""
    with _file(path) as (file, head), _decompressed(path, file, head) as stream:
        if stream is not file:
            head = stream.peek(signatures.HEAD_BYTES)
        codec = codec_of(encoding)
        if codec == "utf-16" and not head.startswith(UTF16_MARKS):
            codec = "utf-16-le"
        try:
            yield Source(path, file, stream, head, codec)
        except UnicodeError as error:  # As when "utf-32" finds no byte-order mark.
            raise errors.CorpusError(f"{path} does not have the encoding named: {error}") from None


@contextlib.contextmanager
def _file(path: Path) -> Iterator[tuple[io.BufferedReader, bytes]]:
    """The open file, and its first bytes."""
    with contextlib.nullcontext() if path == STANDARD_INPUT else path.open("rb") as file:
        if file is not None and file.seekable():
            # Bytes left in the buffer would cost a file that is read whole a second copy.
            head = file.raw.read(signatures.HEAD_BYTES)
            file.raw.seek(-len(head), io.SEEK_CUR)
            yield file, head
        else:
            pipe: Any = io.BufferedReader(_Pipe(file or sys.stdin.buffer))
            yield pipe, pipe.peek()


class _Pipe(io.RawIOBase):
    """Gives a fast writer's bytes in large reads, and a slow writer's as soon as it pauses."""

    _PAUSE_SECONDS, _MOST_SECONDS = 0.002, 0.05
    _READ_BYTES = 1 << 18

    def __init__(self, file: Any) -> None:
        self._file, self._has_started = file, False
        #: A terminal ends once for each Ctrl-D, and would wait for more if it were asked again.
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size, deadline = 0, time.monotonic() + self._MOST_SECONDS
        while size < len(buffer) and not self._has_ended:
            data = self._file.read1(min(len(buffer) - size, self._READ_BYTES))
            buffer[size : size + len(data)] = data
            size, self._has_ended = size + len(data), not data
            # The first read must show the compression, unless it is a line of text.
            self._has_started |= size >= signatures.COMPRESSION_BYTES or b"\n" in data
            if self._has_started and not (time.monotonic() < deadline and self._has_more()):
                break
        return size

    def _has_more(self) -> bool:
        try:
            return bool(select.select([self._file], [], [], self._PAUSE_SECONDS)[0])
        except (OSError, ValueError):  # Windows can wait only for sockets.
            return False


@contextlib.contextmanager
def _decompressed(path: Path, file: io.BufferedReader, head: bytes) -> Iterator[Any]:
    def damaged(cause: object) -> errors.CorpusError:
        return errors.CorpusError(f"{path} is damaged, or cut short: {cause}")

    if not (compression := signatures.compression(head)):
        if is_named_compressed(path):
            other = signatures.other_format(head) or ("not compressed" if head else "empty")
            raise damaged(f"it is {other}")
        yield file
        return
    stream, damage = _decompressor(compression, file)
    try:
        yield stream
    except (EOFError, damage) as error:
        raise damaged(error) from None
    except OSError as error:
        # gzip and bz2 raise these for bad data. The system's own have a number.
        raise error if error.errno else damaged(error) from None


def _decompressor(compression: str, file: io.BufferedReader) -> tuple[Any, type[Exception]]:
    """A stream of the file's content, and the library's own error."""
    match compression:
        case "gzip":
            import gzip
            import zlib

            return gzip.GzipFile(fileobj=file), zlib.error
        case "xz":
            import lzma

            return io.BufferedReader(_Streams(file, lzma.LZMADecompressor)), lzma.LZMAError
        case "bzip2":
            import bz2

            return io.BufferedReader(_Streams(file, bz2.BZ2Decompressor)), EOFError
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdFile(file, options={window: _ZSTD_WINDOW_LOG}), zstd.ZstdError


class _Streams(io.RawIOBase):
    """All the streams of an xz or bzip2 file, of which parallel compressors write many.

    `lzma.open` and `bz2.open` take a later stream that starts with damage, or after padding, for
    the file's end, and say nothing.
    """

    def __init__(self, file: io.BufferedReader, start: Any) -> None:
        self._file, self._start, self._stream = file, start, start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            data = b""
            if self._stream.eof:
                data = self._stream.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self._file.read1()):
                        return 0
                self._stream = self._start()
            elif self._stream.needs_input and not (data := self._file.read1(1 << 16)):
                raise EOFError("it ends in the middle of a stream")
            content = self._stream.decompress(data, len(buffer))
        buffer[: len(content)] = content
        return len(content)
