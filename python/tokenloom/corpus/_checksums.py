"""Checksums of documents, which tie a shard to its text whatever file or format that came from."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

from .._native import batch as _batch
from .._native import check, ffi, lib

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def checksums(texts: Any) -> NDArray[Any]:
    """One for each text, in any form that `encode_flat` takes."""
    import numpy

    sums = [numpy.empty(0, "uint64")]
    for batch, _ in _batch.text_slabs(end_to_end(texts), whole=False):
        sums.append(numpy.empty(batch.count, "uint64"))
        out = ffi.from_buffer("uint64_t[]", sums[-1])
        check(lib.tl_checksums(batch.data, batch.data_len, batch.bounds, batch.count, out))
    return numpy.concatenate(sums).astype("<u8", copy=False)


def end_to_end(texts: Any) -> Any:
    """The same texts as one stretch of UTF-8, which is summed and encoded where it lies."""
    return joined_bytes([*map(str.encode, texts)]) if isinstance(texts, list) else texts


def joined_bytes(texts: list[bytes]) -> _batch.Joined:
    return joined(b"".join(texts), [*itertools.accumulate(map(len, texts), initial=0)])


def joined(data: Any, bounds: ArrayLike) -> _batch.Joined:
    """The texts that lie between `bounds` in `data`."""
    import numpy

    places = ffi.from_buffer("uint64_t[]", numpy.asarray(bounds, "uint64"))
    return _batch.Joined(len(places) - 1, ffi.from_buffer(data), places, data)
