"""Checksums of documents, which tie a shard to its text whatever file or format that came from."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import _batch
from .._native import check, ffi, lib

if TYPE_CHECKING:
    from numpy.typing import NDArray


def checksums(texts: Any) -> NDArray[Any]:
    """One for each text, in any form that `encode_flat` takes."""
    import numpy

    sums = [numpy.empty(0, "uint64")]
    for batch, _ in _batch.text_slabs(texts, whole=False):
        sums.append(numpy.empty(batch.count, "uint64"))
        check(lib.tl_checksums(batch, ffi.from_buffer("uint64_t[]", sums[-1])))
    return numpy.concatenate(sums).astype("<u8", copy=False)
