"""Where the documents of a raw or llm.c shard end, which those layouts do not say.

Usually an EOS or BOS token tells. If there is none, or it also occurs inside a document, the shard
gets a file beside it, with a little-endian uint64 for each document: the tokens up to its end.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: So many ids are searched at a time.
_STRIDE = 1 << 20


class Marks(NamedTuple):
    """The ids that are put around each document."""

    bos: int | None = None
    eos: int | None = None

    @property
    def id(self) -> int | None:
        """The one to search for."""
        return self.bos if self.eos is None else self.eos

    def ends(self, ids: NDArray[Any], documents: int) -> NDArray[Any] | None:
        """Those of a shard with these ids and so many documents, if the marks leave no doubt."""
        import numpy

        if documents == 1:
            return numpy.array([len(ids)])
        if self.id is None or not len(ids):
            return None
        starts = range(0, len(ids), _STRIDE)
        found = (at + numpy.flatnonzero(ids[at : at + _STRIDE] == self.id) for at in starts)
        places = numpy.concatenate([*found])
        if not self.tell(len(places), documents):
            return None
        if self.eos is None:
            return numpy.append(places[1:], len(ids))
        return (places[1::2] if self.bos == self.eos else places) + 1

    def tell(self, occurrences: int, documents: int) -> bool:
        """Whether `ends` succeeds for a shard in which the `id` occurs so often."""
        return documents == 1 or occurrences == documents * (2 if self.bos == self.eos else 1)


class EndsWriter:
    """Follows the documents of a shard as they are written."""

    def __init__(self, marks: Marks) -> None:
        self.marks, self.occurrences = marks, 0
        self.lengths: list[NDArray[Any]] = []

    def add(self, ids: NDArray[Any], lengths: NDArray[Any]) -> None:
        import numpy

        self.lengths.append(lengths.astype(numpy.min_scalar_type(lengths.max())))
        if self.marks.id is not None:
            self.occurrences += int(numpy.count_nonzero(ids == self.marks.id))

    @property
    def is_needed(self) -> bool:
        return not self.marks.tell(self.occurrences, sum(map(len, self.lengths)))

    def write(self, file: BinaryIO) -> None:
        tokens = 0
        for lengths in self.lengths:
            ends = tokens + lengths.cumsum(dtype="int64")
            file.write(ends.astype("<u8").data)
            tokens = int(ends[-1])
