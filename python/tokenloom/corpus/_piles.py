"""Piles: encoded documents on disk, filed by section, from which they come back in another order.

A pile is written in runs of a few megabytes, and each run is sorted by section. So memory holds one
run at a time, and a range of sections is read with two reads from each run.

    run:   facts of section 0, 1, ... │ ids of section 0, 1, ...
    pile:  run │ run │ ... │ table │ the number of runs

The table has int64 offsets, by section, then by run, then for the facts and the ids.
"""

from __future__ import annotations

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from .. import errors
from .._native import check, ffi, lib
from .._reader.documents import file_errors

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: Each split has a section for every value of one digit of a key, which has this many bits.
DIGIT_BITS = 10
SECTIONS_OF_A_SPLIT = 1 << DIGIT_BITS
SECTIONS = 2 * SECTIONS_OF_A_SPLIT
#: The columns of `Batch.facts`.
KEY, CHECKSUM, LENGTH = range(3)
FACT_BYTES = 3 * 8
RUN_BYTES = 8 << 20


class Batch(NamedTuple):
    """Documents: their ids end to end, and a row of uint64 for each."""

    facts: NDArray[Any]
    ids: NDArray[Any]

    @classmethod
    def joined(cls, batches: Iterable[Batch]) -> Batch:
        import numpy

        return cls(*map(numpy.concatenate, zip(*batches, strict=True)))

    def take(self, order: NDArray[Any]) -> Batch:
        """The documents with these numbers, in this order."""
        import numpy

        sizes = self.facts[:, LENGTH] * numpy.uint64(self.ids.itemsize)
        starts, sizes = (sizes.cumsum() - sizes).take(order), sizes.take(order)
        ids = numpy.empty(int(sizes.sum()) // self.ids.itemsize, self.ids.dtype)
        source, target = (ffi.from_buffer("uint8_t[]", each) for each in (self.ids, ids))
        stretches = (ffi.from_buffer("uint64_t[]", each) for each in (starts, sizes))
        check(lib.tl_gather(source, len(source), *stretches, len(order), target, len(target)))
        return Batch(self.facts.take(order, axis=0), ids)


def write(file: BinaryIO, filed: Iterable[tuple[Batch, NDArray[Any]]]) -> None:
    """Write a pile of batches, each of which comes with the section of each of its documents."""
    import numpy

    runs: list[NDArray[Any]] = []
    held: list[tuple[Batch, NDArray[Any]]] = []
    size = 0
    for batch, sections in filed:
        held.append((batch, sections))
        size += batch.facts.nbytes + batch.ids.nbytes
        if size >= RUN_BYTES:
            runs.append(_write_run(file, held))
            size = 0
    if held:
        runs.append(_write_run(file, held))
    file.write(numpy.stack(runs, axis=1).astype("<i8").tobytes() + len(runs).to_bytes(8, "little"))


def _write_run(file: BinaryIO, held: list[tuple[Batch, NDArray[Any]]]) -> NDArray[Any]:
    """Empties `held`, and returns the run's part of the table."""
    import numpy

    # NumPy sorts 16 bits by radix.
    sections = numpy.concatenate([sections.astype("uint16") for _, sections in held])
    batch = Batch.joined(batch for batch, _ in held)
    held.clear()
    facts, ids = batch.take(sections.argsort(kind="stable"))
    documents = numpy.append(0, numpy.bincount(sections, minlength=SECTIONS).cumsum())
    tokens = numpy.append(0, facts[:, LENGTH].cumsum(dtype="int64"))[documents]
    start = file.tell()
    file.write(facts.ravel().data)
    file.write(ids.data)
    places = documents * FACT_BYTES, facts.nbytes + tokens * ids.itemsize
    return numpy.stack([start + each for each in places], axis=1)


def sizes(piles: Iterable[Path]) -> NDArray[Any]:
    """For each section, the bytes of its facts and of its ids in all of `piles`."""
    import numpy

    ends = numpy.zeros((SECTIONS + 1, 2), "int64")
    for path in piles:
        with file_errors(path), path.open("rb") as file:
            ends += _table(file, 0, SECTIONS + 1).sum(axis=1)
    return numpy.diff(ends, axis=0)


def read(piles: list[Path], sections: range, dtype: str) -> Batch:
    """All that `piles` have in these sections."""
    import numpy

    stretches = [_stretches(path, sections) for path in piles]
    totals = sum((lengths.sum(axis=0) for _, lengths in stretches), numpy.zeros(2, "int64"))
    facts, ids = (numpy.empty(total, "uint8") for total in totals)
    unfilled = [facts.data, ids.data]
    for path, (starts, lengths) in zip(piles, stretches, strict=True):
        with file_errors(path), io.FileIO(path) as file:
            for run, kind in zip(*(each.tolist() for each in lengths.nonzero()), strict=True):
                room, length = unfilled[kind], lengths.item(run, kind)
                _fill(room[:length], file, starts.item(run, kind))
                unfilled[kind] = room[length:]
    return Batch(facts.view("<u8").reshape(-1, 3), ids.view(numpy.dtype(dtype).newbyteorder("<")))


def _fill(room: memoryview, file: io.FileIO, offset: int) -> None:
    while room:
        if hasattr(os, "preadv"):  # There are very many reads, and this one call does each.
            count = os.preadv(file.fileno(), [room], offset)
        else:
            file.seek(offset)
            count = file.readinto(room)
        if not count:
            raise errors.CorpusError(f"{file.name} changed while the job ran")
        room, offset = room[count:], offset + count


def _stretches(path: Path, sections: range) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where these sections start in each run of a pile, and how many bytes they have."""
    with file_errors(path), path.open("rb") as file:
        starts, stops = (_table(file, at, 1)[0] for at in (sections.start, sections.stop))
    return starts, stops - starts


def _table(file: BinaryIO, first: int, count: int) -> NDArray[Any]:
    """Where `count` sections start in each run."""
    import numpy

    file.seek(-8, os.SEEK_END)
    row_bytes = 16 * int.from_bytes(file.read(8), "little")
    file.seek(-8 - (SECTIONS + 1 - first) * row_bytes, os.SEEK_END)
    return numpy.frombuffer(file.read(count * row_bytes), "<i8").reshape(count, -1, 2)
