"""Results that are NumPy arrays over the engine's own memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from .._checks.arguments import integer
from .._checks.dependencies import require
from .._native import check, ffi, lib
from .._native.batch import Slab
from .._native.buffers import read_object, view
from .._native.threads import interruptibly

if TYPE_CHECKING:
    import numpy
    import pyarrow
    from numpy.typing import NDArray


class FlatEncoding:
    """The tokens of many texts, end to end. `flat[i]` is the ids of text `i`.

    Attributes:
        ids: Every id, as `uint32`.
        bounds: One more position than there are texts: text `i` has `ids[bounds[i]:bounds[i + 1]]`.
        offsets: Each token's start and end in its own text, in characters; None unless asked for.
    """

    def __init__(
        self,
        ids: NDArray[numpy.uint32],
        bounds: NDArray[numpy.int64],
        offsets: NDArray[numpy.uint32] | None = None,
    ) -> None:
        self.ids, self.bounds, self.offsets = ids, bounds, offsets

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> NDArray[numpy.uint32]:
        if not -len(self) <= (index := integer(index, "an index")) < len(self):
            raise IndexError(f"no text {index} in a batch of {len(self)}")
        index %= len(self)
        return self.ids[self.bounds[index] : self.bounds[index + 1]]

    def __iter__(self) -> Iterator[NDArray[numpy.uint32]]:
        return (self.ids[start:end] for start, end in pairwise(self.bounds.tolist()))

    def __repr__(self) -> str:
        return f"FlatEncoding(texts={len(self)}, tokens={len(self.ids)})"

    def to_arrow(self) -> pyarrow.LargeListArray:
        """One list of ids for each text, over the same memory."""
        pyarrow = require("pyarrow", "to_arrow", "arrow")
        return pyarrow.LargeListArray.from_arrays(self.bounds, self.ids)


def run_flat(tokenizer: Any, options: Any, slabs: Iterable[Slab], offsets: bool) -> FlatEncoding:
    """Encode each slab in the background while Python prepares the next."""
    out = ffi.new("tl_flat **")
    check(lib.tl_flat_new(tokenizer, options, out))
    # Freeing the job waits for its work. Whatever interrupts us, its batches live until then.
    in_use: list[Any] = []
    job = ffi.gc(out[0], lambda job, free=lib.tl_flat_free: (free(job), in_use))

    def add(batch: Any, wait: bool) -> None:
        in_use.append(batch)
        check((lib.tl_flat_add if wait else lib.tl_flat_add_async)(job, batch))
        del in_use[:-1]

    for batch, is_long in slabs:
        interruptibly(is_long, add, batch, is_long)
    flat = ffi.new("tl_flat_view *")
    check(lib.tl_flat_read(job, flat))
    in_use.clear()
    tokens = flat.bounds[flat.count]
    return FlatEncoding(
        view(flat.ids, job, "uint32", tokens),
        view(flat.bounds, job, "int64", flat.count + 1),
        view(flat.offsets, job, "uint32", tokens, 2) if offsets else None,
    )


class Arrays(dict[str, "NDArray[numpy.int64]"]):
    """A padded batch, ready for `model(**arrays)`. Each key is an attribute too.

    What leads back to the input is no key, since a model would refuse it. Each of these is None
    unless it was asked for.

    Attributes:
        examples: For each row, the index of its text. It comes with any of the others.
        word_ids: The word of its text that each token came from. -1 for added ones and padding.
        offsets: Each token's start and end in its text, in characters, along a third axis.
        sequence_ids: 0 or 1 for the text of a pair that each token came from, or -1. It comes
            with `word_ids` and with `offsets`.
    """

    examples: NDArray[numpy.int64] | None = None
    word_ids: NDArray[numpy.int64] | None = None
    offsets: NDArray[numpy.int64] | None = None
    sequence_ids: NDArray[numpy.int64] | None = None

    @property
    def input_ids(self) -> NDArray[numpy.int64]:
        """One row of ids for each input, or for each of its windows."""
        return self["input_ids"]

    @property
    def attention_mask(self) -> NDArray[numpy.int64]:
        """Zero for padding, and one elsewhere."""
        return self["attention_mask"]

    @property
    def token_type_ids(self) -> NDArray[numpy.int64]:
        """The type id of each token, which tells the two texts of a pair apart."""
        return self["token_type_ids"]


class Extras(NamedTuple):
    """What a call wants beside a model's input."""

    windows: bool
    word_ids: bool
    offsets: bool

    @property
    def flags(self) -> int:
        """The engine works out words and offsets together."""
        return lib.TL_ENCODE_CHAR_OFFSETS if self.word_ids or self.offsets else 0


def run_arrays(tokenizer: Any, options: Any, batch: Any, extras: Extras) -> Arrays:
    """Encode a batch into padded arrays."""
    if not any(extras):
        return _model_input(read_object("arrays", lib.tl_encode_arrays, tokenizer, batch, options))
    call = (lib.tl_encode_aligned_arrays, tokenizer, batch, options, extras.windows)
    made = read_object("arrays", *call)
    arrays, shape = _model_input(made), (made.rows, made.width)
    arrays.examples = view(made.examples, made, "int64", made.rows)
    if extras.flags:
        arrays.sequence_ids = view(made.sequence_ids, made, "int64", *shape)
    if extras.word_ids:
        arrays.word_ids = view(made.word_ids, made, "int64", *shape)
    if extras.offsets:
        arrays.offsets = view(made.offsets, made, "int64", *shape, 2)
    return arrays


def _model_input(made: Any) -> Arrays:
    names, shape = ("input_ids", "attention_mask", "token_type_ids"), (made.rows, made.width)
    return Arrays({name: view(getattr(made, name), made, "int64", *shape) for name in names})
