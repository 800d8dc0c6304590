"""From text to tokens through the C ABI, for the calls that no built-in function takes."""

from __future__ import annotations

from typing import Any

from .._checks.arguments import flag, items, utf8
from .._native import batch, check, ffi, lib
from .._native.buffers import read_ids
from .._native.threads import interruptibly
from .._results.arrays import Arrays, Extras, run_arrays
from .._results.encoding import Encoding, adopt, handle_of, read_capsules, read_encoding
from ..errors import OptionError
from .call_options import Options


def to_ids(handle: Any, options: Options, text: str) -> list[int]:
    data = utf8(text, "text")
    return read_ids(lib.tl_encode_ids, handle, data, len(data), options.struct)


def to_count(handle: Any, options: Any, text: str) -> int:
    data, out = utf8(text, "text"), ffi.new("size_t *")
    check(lib.tl_count(handle, data, len(data), options, out))
    count: int = out[0]
    return count


def to_encoding(
    handle: Any, options: Options, sequence: Any, pair: Any, pre_split: bool
) -> Encoding:
    if pair is None and pre_split is False:
        data = batch.sequence_text(sequence, "sequence")
        encoding = read_encoding(lib.tl_encode, handle, data, len(data), options.struct)
        encoding._source = sequence
        return encoding
    sequences = (sequence,) if pair is None else (sequence, pair)
    input = batch.join(sequences, flag(pre_split, "is_pretokenized"))
    return to_encodings(handle, options, [input], layout_of(pre_split))[0]


def layout_of(is_pretokenized: object) -> int:
    return batch.WORDS if flag(is_pretokenized, "is_pretokenized") else batch.PAIRS


def to_encodings(handle: Any, options: Options, inputs: Any, layout: int) -> list[Encoding]:
    inputs = items(inputs, "input", "a list of texts or pairs")
    capsules = []
    for slab, is_long in batch.slabs(inputs, layout, options.whole):
        capsules += interruptibly(
            is_long, read_capsules, lib.tl_encode_batch, handle, slab, options.struct
        )
    return [*map(adopt, capsules, inputs)]


def to_arrays(
    handle: Any, options: Options, texts: Any, pairs: Any, layout: int, extras: Extras
) -> Arrays:
    inputs = items(texts, "texts", "a list of str")
    if pairs is not None:
        if len(seconds := items(pairs, "pairs", "a list of str")) != len(inputs):
            raise OptionError(f"there are {len(inputs)} texts, but {len(seconds)} pairs")
        inputs = [*zip(inputs, seconds, strict=True)]
        if layout == batch.WORDS:  # Two strings would otherwise pass for two words.
            inputs = [batch.join(two, True, f" of item {at}") for at, two in enumerate(inputs)]
    slab, is_long = next(batch.slabs(inputs, layout, whole=True))
    return interruptibly(is_long, run_arrays, handle, options.struct, slab, extras)


def post_process(handle: Any, options: Any, encoding: Encoding, pair: Encoding | None) -> Encoding:
    first = handle_of(encoding, "encoding")
    second = ffi.NULL if pair is None else handle_of(pair, "pair")
    return read_encoding(lib.tl_post_process, handle, first, second, options)
