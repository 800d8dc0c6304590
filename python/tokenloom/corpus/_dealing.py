"""Deals documents out: each to a split, and to its place there.

A split is in the order of its documents' keys, and a key depends only on the seed and on the
document's number in the corpus. So no size of a pile, a run or a block can change a byte.
"""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
import tempfile
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .._reader.documents import file_errors
from .._reader.records import Span
from . import _piles
from ._chunk_encoder import Summary
from ._piles import CHECKSUM, DIGIT_BITS, FACT_BYTES, KEY, LENGTH, SECTIONS_OF_A_SPLIT, Batch
from ._shards import Documents, Layout, Shard, ShardFiles
from ._workers import Workers

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: What a stopped job may have to encode again.
PILE_TOKENS = 1 << 25
#: Neighbouring sections are sorted together, up to this size.
_BLOCK_BYTES = 2 << 20
#: A larger section is not sorted in memory, but filed again by the next digit of its keys.
_LARGEST_SECTION = 4 << 20


class Deal(NamedTuple):
    """The options of `pack` that decide where a document goes."""

    shuffle: bool
    seed: int
    validation: float

    def keys(self, first: int, count: int) -> NDArray[Any]:
        """Those of the documents from number `first` on. No two of a corpus are equal."""
        import numpy

        numbers = numpy.arange(first, first + count, dtype="uint64")
        return self._scrambled(numbers, "order") if self.shuffle else numbers

    def is_set_aside(self, checksums: NDArray[Any]) -> NDArray[Any]:
        """It goes by the text, so that no copy of a document for validation is trained on."""
        import numpy

        return self._scrambled(checksums, "split") < numpy.uint64(int(self.validation * 2**64))

    def _scrambled(self, numbers: NDArray[Any], purpose: str) -> NDArray[Any]:
        """SplitMix64, a bijection. NumPy's generators may give other numbers in another version."""
        from numpy import uint64

        salt = hashlib.sha256(f"{purpose} {self.seed}".encode()).digest()
        mixed: NDArray[Any] = numbers * uint64(0x9E3779B97F4A7C15)
        mixed += uint64(int.from_bytes(salt[:8], "little"))
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            mixed ^= mixed >> uint64(shift)
            mixed *= uint64(factor)
        mixed ^= mixed >> uint64(31)
        return mixed


def _digit_of(keys: NDArray[Any], depth: int) -> NDArray[Any]:
    """The most significant digit has depth 0. The last one overlaps the one before it."""
    import numpy

    shifted = keys >> numpy.uint64(max(64 - DIGIT_BITS * (depth + 1), 0))
    return numpy.asarray(shifted & numpy.uint64(SECTIONS_OF_A_SPLIT - 1), "int64")


@dataclass(frozen=True, kw_only=True)
class PileLayout(Layout):
    """Writes piles in the place of shards."""

    deal: Deal

    def write(self, number: int, parts: Iterable[Documents]) -> Shard:
        path = self.folder / f"shard-{number:06}.bin"
        documents = tokens = 0

        def filed() -> Iterator[tuple[Batch, NDArray[Any]]]:
            nonlocal documents, tokens
            for part in parts:
                yield self._filed(part, tokens)
                documents, tokens = documents + len(part.lengths), tokens + len(part.ids)

        # A pile that a power cut spoils fails its checksum, and is written again.
        with ShardFiles(path, is_durable=False) as files:
            _piles.write(files.open(path), filed())
            return Shard((path,), (files.finish()[path],), documents, tokens)

    def _filed(self, part: Documents, tokens_before: int) -> tuple[Batch, NDArray[Any]]:
        import numpy

        keys = self.deal.keys(part.first, len(part.lengths))
        if self.deal.shuffle:
            sections = _digit_of(keys, 0)
        else:
            starts = tokens_before + part.lengths.cumsum(dtype="int64") - part.lengths.astype(int)
            sections = (starts * SECTIONS_OF_A_SPLIT // PILE_TOKENS).clip(
                0, SECTIONS_OF_A_SPLIT - 1
            )
        if self.deal.validation:
            sections[self.deal.is_set_aside(part.checksums)] += SECTIONS_OF_A_SPLIT
        facts = numpy.stack([keys, part.checksums, part.lengths.astype("uint64")], axis=1)
        return Batch(facts, part.ids), sections


@dataclass(frozen=True)
class _Block:
    """Some sections of some piles. Its documents all come before those of the next block."""

    piles: list[Path]
    dtype: str
    split: int
    sections: range = range(0)
    documents: int = 0
    bytes: int = 0
    #: How many of its documents are not wanted, from the first in its order on.
    skip: int = 0

    def divided(self, first_section: int) -> Iterator[_Block]:
        """The blocks that its piles have for one split."""
        sizes = _piles.sizes(self.piles)[first_section:][:SECTIONS_OF_A_SPLIT].tolist()
        start, documents, size = first_section, 0, 0
        for section, (facts, ids) in enumerate([*sizes, (0, _BLOCK_BYTES)], first_section):
            if documents and size + facts + ids > _BLOCK_BYTES:
                yield _Block(
                    self.piles, self.dtype, self.split, range(start, section), documents, size
                )
                start, documents, size = section, 0, 0
            documents, size = documents + facts // FACT_BYTES, size + facts + ids


class Dealer:
    """Takes the documents from the piles in `folder`, in their new order."""

    def __init__(
        self, folder: Path, piles: list[Path], dtype: str, deal: Deal, workers: Workers
    ) -> None:
        self.folder, self.piles, self.dtype = folder, piles, dtype
        self.deal, self.workers = deal, workers
        facts = _piles.sizes(piles)[:, 0].reshape(2, -1).sum(axis=1)
        #: How many documents each split has.
        self.counts: list[int] = (facts // FACT_BYTES).tolist()

    def chunks(self, split: int, skip: int) -> Generator[tuple[Summary, Any]]:
        """A split's documents but for the first `skip`, as `Workers.encode` gives a corpus's."""
        # Unshuffled, one pile's documents all come before the next one's.
        groups = [self.piles] if self.deal.shuffle else [[pile] for pile in self.piles]
        first = split * SECTIONS_OF_A_SPLIT
        blocks = (_Block(piles, self.dtype, split).divided(first) for piles in groups)
        return self._sorted(itertools.chain.from_iterable(blocks), skip, depth=1)

    def _sorted(
        self, blocks: Iterable[_Block], skip: int, depth: int
    ) -> Generator[tuple[Summary, Any]]:
        for is_large, group in itertools.groupby(_without(blocks, skip), self._is_large):
            if not is_large:
                yield from self.workers.load(_load, group)
                continue
            for block in group:
                with tempfile.TemporaryDirectory(
                    dir=self.folder, ignore_cleanup_errors=True
                ) as name:
                    finer = self._refiled(block, depth, Path(name))
                    yield from self._sorted(finer.divided(0), block.skip, depth + 1)

    def _is_large(self, block: _Block) -> bool:
        return self.deal.shuffle and block.bytes > _LARGEST_SECTION and block.documents > 1

    def _refiled(self, block: _Block, depth: int, folder: Path) -> _Block:
        """The same documents in new piles, by the digit of their keys at `depth`."""
        count = min(len(block.piles), block.bytes // _LARGEST_SECTION + 1)
        shares = [dataclasses.replace(block, piles=block.piles[n::count]) for n in range(count)]
        tasks = [(share, depth, folder / str(n)) for n, share in enumerate(shares)]
        return _Block([*self.workers.map(_refile, tasks)], self.dtype, block.split)


def _without(blocks: Iterable[_Block], skip: int) -> Iterator[_Block]:
    """The same, without their first `skip` documents."""
    for block in blocks:
        if skip < block.documents:
            yield dataclasses.replace(block, skip=skip)
        skip = max(skip - block.documents, 0)


def _refile(task: tuple[_Block, int, Path]) -> Path:
    block, depth, path = task
    batches = (_piles.read([pile], block.sections, block.dtype) for pile in block.piles)
    with file_errors(path), path.open("wb") as file:
        _piles.write(file, ((batch, _digit_of(batch.facts[:, KEY], depth)) for batch in batches))
    return path


def _order(keys: NDArray[Any]) -> NDArray[Any]:
    """`keys.argsort()`, but quicker: two radix sorts leave a merge sort next to nothing to do."""
    import numpy

    spread = keys - keys.min()
    spread >>= numpy.uint64(max(int(spread.max()).bit_length() - 32, 0))
    order = spread.astype("uint16").argsort(kind="stable")
    for finer in ((spread >> numpy.uint64(16)).astype("uint16"), keys):
        order = order.take(finer.take(order).argsort(kind="stable"))
    return numpy.asarray(order)


def _load(block: _Block) -> tuple[Summary, Documents]:
    batch = _piles.read(block.piles, block.sections, block.dtype)
    facts, ids = batch.take(_order(batch.facts[:, KEY])[block.skip :])
    lengths, checksums = facts[:, LENGTH].astype("int64"), facts[:, CHECKSUM].copy()
    summary = Summary(Span(block.split, Path()), 0, range(0), 0, [], lengths, checksums)
    return summary, Documents(ids, lengths, checksums)
