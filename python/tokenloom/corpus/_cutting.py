"""Cuts the stream of a corpus's documents into shards.

Shards are cut by the documents' lengths alone. So neither the size of a chunk, nor who encodes it,
nor where an earlier run stopped can change a byte of them.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .._reader.records import BadRecord, LineCounter, Span
from ._chunk_encoder import Summary
from ._shards import Part


class Position(NamedTuple):
    """A document of the corpus: the one after `skip` others, from an offset and line of a file."""

    input: int = 0
    offset: int = 0
    line: int = 1
    skip: int = 0
    #: The number of documents in the file before `offset`.
    passed: int = 0
    #: How many of its tokens are in earlier shards. Only rows of one length divide a document.
    taken: int = 0

    @property
    def document(self) -> int:
        """Its number in its file, counted from 0."""
        return self.passed + self.skip

    def spans(self, files: list[Path]) -> list[Span]:
        """The corpus from here on."""
        rest = enumerate(files[self.input :], self.input)
        return [Span(at, path, self.offset if at == self.input else 0) for at, path in rest]


class TooLong(BadRecord):
    """A conversation that no row has room for. It is listed, and never stops a job."""


class Cut(NamedTuple):
    """The stretch of the corpus that goes into one shard."""

    #: How many end in it.
    documents: int
    #: Of their text, and of the next document's, which ends the shard by not fitting in it. None
    #: in what version 0.1.0 recorded.
    checksum: str | None
    #: Where the next shard starts. After the last one, this is past the last input.
    following: Position
    #: The records up to that position's line that are in no shard.
    left_out: list[BadRecord]

    @property
    def skipped(self) -> list[BadRecord]:
        return [record for record in self.left_out if not isinstance(record, TooLong)]

    @property
    def too_long(self) -> list[BadRecord]:
        return [BadRecord(*record) for record in self.left_out if isinstance(record, TooLong)]


def cut(
    chunks: Iterable[tuple[Summary, Any]],
    start: Position,
    sizes: Iterable[int],
    end: Position,
    skip_bad: bool,
    divides: bool,
) -> Iterator[Part | Cut]:
    """For each of `sizes`, the parts of a shard of at most that size, and then its `Cut`.

    `chunks` go from `start` to `end`. If they hold no document, there is one empty `Cut`. If it
    `divides` documents, every shard but the last has exactly its size.
    """
    left_out: list[BadRecord] = []
    lines = LineCounter(left_out.append if skip_bad else None, start.input, start.line)
    input, skip, passed, taken = start.input, start.skip, start.passed, start.taken
    sizes = iter(sizes)
    room, documents, digest = next(sizes), 0, hashlib.sha256()
    for summary, chunk in chunks:
        # A later run reads this chunk again, and finds its bad records again.
        earlier = len(left_out)
        line = lines.advance(summary.span, summary.lines, summary.faults)
        left_out += (TooLong(str(summary.span.path), line + n, why) for n, why in summary.too_long)
        if summary.span.input != input:
            input, passed = summary.span.input, 0
        ends = summary.lengths.cumsum()
        done = min(skip, len(ends))
        skip -= done
        while done < len(ends):
            before = (int(ends[done - 1]) if done else 0) + taken
            fitting = int(ends.searchsorted(before + room, "right"))
            if fitting <= done and (documents or divides):
                if divides and room:
                    yield Part(chunk, slice(done, done), slice(before, before + room))
                    taken += room
                digest.update(summary.checksums[done : done + 1].data)
                following = Position(input, summary.offset, line, done, passed, taken)
                yield Cut(documents, digest.hexdigest(), following, left_out[:earlier])
                del left_out[:earlier]
                if (room := next(sizes, -1)) < 0:
                    return
                documents, digest, earlier = 0, hashlib.sha256(), 0
                continue
            stop = max(fitting, done + 1)
            size = int(ends[stop - 1]) - before
            digest.update(summary.checksums[done:stop].data)
            yield Part(chunk, slice(done, stop), slice(before, before + size))
            room, documents, done, taken = room - size, documents + stop - done, stop, 0
        passed += len(ends)
    yield Cut(documents, digest.hexdigest(), end, left_out)
