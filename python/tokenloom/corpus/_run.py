"""Writes the shards that a job's ledger lacks."""

from __future__ import annotations

import collections
import contextlib
import itertools
import operator
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .. import errors
from ._chunk_encoder import Summary
from ._cutting import Cut, Position, cut
from ._job import Stamp
from ._ledger import Ledger
from ._manifest import Entry
from ._shards import Layout, Part
from ._workers import Encoder


@dataclass(frozen=True)
class PackProgress:
    """How far a job is, earlier runs included. Bytes are those of the input files on disk."""

    __module__ = "tokenloom.corpus"

    bytes_done: int
    bytes_total: int
    documents: int
    tokens: int
    shards: int


class Run:
    """Takes a job from wherever its ledger stands to its end."""

    def __init__(
        self,
        ledger: Ledger,
        encoder: Encoder,
        layout: Layout,
        progress: Callable[[PackProgress], None],
    ) -> None:
        self.ledger, self.encoder, self.progress = ledger, encoder, progress
        self.job, self.survey = ledger.job, ledger.survey
        self.layout = layout
        self.divides = layout.shape is not None and not layout.is_chat
        self.end = Position(len(self.job.inputs))
        sizes = (input.bytes for input in self.job.inputs)
        self.bytes_before = [*itertools.accumulate(sizes, initial=0)]
        kept = [e.shard for number, e in enumerate(ledger.entries) if number not in ledger.missing]
        self.documents = sum(shard.documents for shard in kept)
        self.tokens = sum(shard.tokens for shard in kept)

    def finish(self) -> None:
        ledger, size = self.ledger, self.job.options["shard_tokens"]
        if self.divides and self.layout.shape:
            size = max(size - size % self.layout.shape.length, self.layout.shape.length)

        def kind(number: int) -> tuple[bool, str]:
            return number in missing, ledger.entries[number].shard.split

        missing = frozenset(ledger.missing)
        for (is_missing, _), run in itertools.groupby(range(len(ledger.entries)), kind):
            if is_missing:
                numbers = [*run]
                start = self.survey.approach(ledger.start_of(numbers[0]))
                last_input = ledger.entries[numbers[-1]].cut.following.input
                self._write(numbers[0], start, last_input, [size] * len(numbers))
        while (start := ledger.start_of(len(ledger.entries))) != self.end:
            self._write(len(ledger.entries), start, self.end.input, itertools.repeat(size))
        for path, before in zip(self.job.files, self.job.inputs, strict=True):
            if before.bytes and not Stamp.of(path).looks_like(before):
                raise errors.CorpusError(f"{path} changed while the job ran")
        ledger.finish(self.layout.dtype)
        self._report(self.bytes_before[-1])

    def _write(self, first: int, start: Position, last_input: int, sizes: Iterable[int]) -> None:
        """Write a shard for each of `sizes`, numbered from `first`, until the corpus ends."""
        spans = start.spans(self.job.files[: last_input + 1])
        chunks = self.survey.workers.encode(spans, self.survey.reading, self.encoder)
        self._write_chunks(chunks, self.layout, first, start, self.end, sizes)

    def _write_chunks(
        self,
        chunks: Generator[tuple[Summary, Any]],
        layout: Layout,
        first: int,
        start: Position,
        end: Position,
        sizes: Iterable[int],
    ) -> None:
        """The same, from `chunks` that go from `start` to `end`."""
        # Those of the shards that are cut, and not yet written.
        cuts: collections.deque[Cut] = collections.deque()
        with contextlib.closing(chunks):
            skip_bad = self.job.options["skip_bad"]
            steps = cut(self._reported(chunks), start, sizes, end, skip_bad, self.divides)
            groups = itertools.groupby(self._parts(steps, first, cuts), operator.itemgetter(0))
            shards = ((number, (part for _, part in parts)) for number, parts in groups)
            for number, shard in enumerate(self.survey.workers.write(layout, shards), first):
                self._commit(number, Entry(shard, cuts.popleft()))

    def _commit(self, number: int, entry: Entry) -> None:
        self.ledger.commit(number, entry)

    def _parts(
        self, steps: Iterable[Part | Cut], number: int, cuts: collections.deque[Cut]
    ) -> Iterator[tuple[int, Part]]:
        """Each part, with the number of the shard that it goes to. The cuts go to `cuts`."""
        document = sum(entry.shard.documents for entry in self.ledger.entries[:number])
        for step in steps:
            if isinstance(step, Part):
                self.documents += (count := step.documents.stop - step.documents.start)
                self.tokens += step.tokens.stop - step.tokens.start
                yield number, step._replace(first=document)
                document += count
            elif step.documents or step.following != self.end:
                cuts.append(step)
                number += 1
            elif step.too_long:
                first = step.too_long[0]
                raise errors.CorpusError(f"every conversation is too long, such as {first}")
            else:
                first_bad = f"; its first record is bad: {step.skipped[0]}" if step.skipped else ""
                raise errors.CorpusError(f"the corpus has no documents{first_bad}")

    def _reported(self, chunks: Iterable[tuple[Summary, Any]]) -> Iterator[tuple[Summary, Any]]:
        for summary, chunk in chunks:
            yield summary, chunk
            self._report(self._reached(summary))

    def _reached(self, summary: Summary) -> int:
        """The bytes of input that are behind the job after this chunk."""
        return self.bytes_before[summary.span.input] + summary.extent.stop

    def _report(self, bytes_done: int) -> None:
        self.progress(self._progress(bytes_done))

    def _progress(self, bytes_done: int) -> PackProgress:
        total, shards = self.bytes_before[-1], len(self.ledger.entries) - len(self.ledger.missing)
        return PackProgress(bytes_done, total, self.documents, self.tokens, shards)
