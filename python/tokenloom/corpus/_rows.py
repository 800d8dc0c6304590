"""Writers of rows for training: documents that are joined and cut, and whole conversations.

As in `_formats`, the bytes depend on the documents alone, never on how they were grouped in calls.
"""

from __future__ import annotations

import bisect
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, NamedTuple

from .. import errors
from ._formats import Parquet, Raw

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: The label of a token that PyTorch's loss passes over.
IGNORED = -100
#: Best fit chooses among the conversations of one row group, which has at least this many rows.
_LEAST_ROWS = 32


class RowShape(NamedTuple):
    """Rows of `length` tokens, filled up with the id `pad`."""

    length: int
    pad: int


class JoinedRows:
    """Cuts the stream of documents into rows, each of which is one document to `writer`."""

    def __init__(self, writer: Raw, shape: RowShape) -> None:
        self.writer, self.shape, self.rows = writer, shape, 0
        #: What does not fill a row yet.
        self.held: list[NDArray[Any]] = []
        self.tokens = 0

    def add(self, ids: NDArray[Any], lengths: NDArray[Any]) -> None:
        import numpy

        self.held.append(ids)
        self.tokens += len(ids)
        if rows := self.tokens // self.shape.length:
            ids, whole = numpy.concatenate(self.held), rows * self.shape.length
            self.writer.add(ids[:whole], numpy.full(rows, self.shape.length))
            self.held, self.tokens, self.rows = [ids[whole:]], len(ids) - whole, self.rows + rows

    def finish(self) -> None:
        import numpy

        if missing := -self.tokens % self.shape.length:
            self.add(numpy.full(missing, self.shape.pad, self.held[0].dtype), numpy.array([]))
        if not self.rows:
            raise errors.CorpusError("the corpus has no tokens to make a row of")
        self.writer.finish()

    def abandon(self) -> None:
        self.writer.abandon()


class Conversations(Parquet):
    """One row for each conversation, with `input_ids` and `labels`."""

    # With PyArrow's defaults, writing takes longer than rendering and encoding do.
    _WRITER_OPTIONS: ClassVar = {
        "compression": "none",
        "use_dictionary": False,
        "write_statistics": False,
        "write_batch_size": 1 << 16,
    }

    def _columns(self, ids: NDArray[Any], lengths: NDArray[Any]) -> dict[str, Any]:
        import numpy

        labels = numpy.where(ids < 0, numpy.int32(IGNORED), ids)
        return {"input_ids": (numpy.maximum(ids, ~ids), lengths), "labels": (labels, lengths)}


class PackedConversations(Conversations):
    """Rows of one length, each with whole conversations and then padding."""

    rows: int

    def __init__(self, files: list[BinaryIO], dtype: str, shape: RowShape) -> None:
        super().__init__(files, dtype)
        self.shape, self.rows, self.is_ending = shape, 0, False
        self.group_tokens = max(self.group_tokens, _LEAST_ROWS * shape.length)

    def _columns(self, ids: NDArray[Any], lengths: NDArray[Any]) -> dict[str, Any]:
        import numpy

        sizes, starts = lengths.tolist(), (lengths.cumsum() - lengths).tolist()
        rows, width = best_fit(sizes, self.shape.length), self.shape.length
        if not self.is_ending:
            # The emptiest row may still fill up with conversations of the next group.
            rows.remove(waiting := min(rows, key=lambda row: sum(sizes[each] for each in row)))
            for each in waiting:
                self._hold(ids[starts[each] :][: sizes[each]].copy(), lengths[each : each + 1])

        counting, padding = (
            numpy.arange(width, dtype="int32"),
            numpy.full(width, ~self.shape.pad, "int32"),
        )
        pieces, run_lengths = [], []
        for row in rows:
            pieces += [ids[starts[each] : starts[each] + sizes[each]] for each in row]
            own = [sizes[each] for each in row]
            pieces.append(padding[sum(own) :])
            run_lengths += [*own, width - sum(own)]
        positions = numpy.concatenate([counting[:length] for length in run_lengths])
        widths = numpy.full(len(rows), width)
        columns = super()._columns(numpy.concatenate(pieces), widths)
        # Nothing of its own conversation comes before a first token, to predict it from.
        columns["labels"][0][positions == 0] = IGNORED
        in_order = numpy.array([sizes[each] for row in rows for each in row], "int32")
        self.rows += len(rows)
        return columns | {
            "position_ids": (positions, widths),
            "seq_lengths": (in_order, numpy.array([*map(len, rows)])),
        }

    def finish(self) -> None:
        self.is_ending = True
        super().finish()


def best_fit(sizes: list[int], room: int) -> list[list[int]]:
    """Rows of indices, in order. From the largest down, each goes where it leaves least room."""
    rows: list[list[int]] = []
    # The room that each row has left, with its number, in ascending order.
    rooms: list[tuple[int, int]] = []
    for index in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        if (at := bisect.bisect_left(rooms, (sizes[index], 0))) < len(rooms):
            left, number = rooms.pop(at)
        else:
            left, number = room, len(rows)
            rows.append([])
        rows[number].append(index)
        bisect.insort(rooms, (left - sizes[index], number))
    return sorted(map(sorted, rows))
