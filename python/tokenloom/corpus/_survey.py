"""Finds out which shards of an earlier run are still right, without writing anything.

A shard whose inputs are unchanged on disk is right. For the others, the corpus is read, and its
documents are compared with each shard's checksum. Only conversations are encoded for that, since
nothing else tells which of them a job leaves out.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import sys
from collections.abc import Generator
from dataclasses import dataclass
from typing import ClassVar

from .._reader.records import Chunk, Reading
from ._checksums import checksums
from ._chunk_encoder import Summary
from ._cutting import Cut, Position, cut
from ._job import Job
from ._manifest import Entry, Record
from ._workers import Encoder, Workers


@dataclass(frozen=True)
class Survey:
    """Looks at the corpus of `job`."""

    job: Job
    reading: Reading
    workers: Workers
    #: The job's encoder, if it may leave records out.
    sieve: Encoder | None
    #: Whether the job takes its documents out of the corpus's order.
    needs_piles: ClassVar[bool] = False

    def unchanged(self, earlier: Record) -> list[Entry]:
        """The first entries of a record, as far as their inputs need not be read."""
        inputs = self.job.unchanged_inputs(earlier.job)

        def is_unchanged(entry: Entry) -> bool:
            return entry.cut.checksum is not None and entry.cut.following.input < inputs

        return [*itertools.takewhile(is_unchanged, earlier.entries)]

    def still_right(self, earlier: Record) -> list[Entry]:
        """The first entries of a record, as far as they are right, placed in today's corpus."""
        entries = self.unchanged(earlier)
        doubtful = earlier.entries[len(entries) :]
        if not doubtful or self.job.reads_a_pipe:
            return entries
        start = entries[-1].cut.following if entries else Position()
        inputs = self._inputs_read_alike(earlier.job)
        with contextlib.closing(self._cuts(start, [e.cut.documents for e in doubtful])) as cuts:
            for (shard, before), now in zip(doubtful, cuts, strict=False):
                if before.checksum is None:
                    # With no checksum, the same documents of unchanged files are the evidence.
                    is_right = now.following.input < inputs and _ends_alike(now, before)
                else:
                    is_right = now.checksum == before.checksum
                if not is_right:
                    break
                following = now.following._replace(taken=before.following.taken)
                entries.append(Entry(shard, now._replace(following=following)))
        return entries

    def rules_out(self, earlier: Record) -> bool:
        """Whether the record is another job's, by the list of inputs alone."""
        # With fewer, it may be the same job without a file that was damaged.
        return len(self.job.inputs) > len(earlier.job.inputs)

    def inputs_between(self, start: Position, following: Position | None) -> slice:
        """Those that a shard with these ends is made from. None is the end of the corpus."""
        return slice(start.input, following and following.input + 1)

    def _inputs_read_alike(self, earlier: Job) -> int:
        """How many inputs, from the first on, hold the documents that version 0.1.0 found there."""
        if earlier.options["skip_bad"]:
            return 0  # It may have skipped a record that is read now.
        # It took tables for text.
        formats = map(self.reading.format_of, self.job.files)
        tables = (index for index, format in enumerate(formats) if format in ("csv", "tsv"))
        return min(self.job.unchanged_inputs(earlier), next(tables, sys.maxsize))

    def approach(self, position: Position) -> Position:
        """The same document, counted from its chunk. A manifest counts from the file's start."""
        if position.offset or not position.skip:
            return position
        with contextlib.closing(self._cuts(Position(position.input), [position.skip])) as cuts:
            return next(cuts).following._replace(taken=position.taken)

    def _cuts(self, start: Position, documents: list[int]) -> Generator[Cut]:
        """The corpus from `start` on, cut into so many documents at a time."""
        files, skip_bad = self.job.files, self.job.options["skip_bad"]
        summarize = functools.partial(_sift, self.sieve) if self.sieve else _summarize
        summaries = self.workers.encode(start.spans(files), self.reading, summarize)
        start, end = start._replace(taken=0), Position(len(files))
        with contextlib.closing(summaries):
            # No document ends in a shard that lies inside one, and only dividing gives such a cut.
            for step in cut(summaries, start, documents, end, skip_bad, divides=True):
                if isinstance(step, Cut):
                    yield step


def _ends_alike(now: Cut, before: Cut) -> bool:
    """The rest of a position depends on where chunks happened to end."""
    return (now.documents, now.following.input) == (before.documents, before.following.input)


def _summarize(chunk: Chunk) -> tuple[Summary, None]:
    """Stands in for a `ChunkEncoder`, and takes each document to be one token long."""
    import numpy

    texts, lines, faults, _ = chunk.parse()
    sums = checksums(texts)
    lengths = numpy.ones(len(sums), "int64")
    return Summary(chunk.span, chunk.offset, chunk.extent, lines, faults, lengths, sums), None


def _sift(encoder: Encoder, chunk: Chunk) -> tuple[Summary, None]:
    """As `_summarize`, for the documents that `encoder` keeps."""
    summary, _ = encoder(chunk)
    return summary._replace(lengths=summary.lengths.clip(1, 1)), None
