"""From chunks of stored conversations to ids, as they go into shards."""

from __future__ import annotations

import copy
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from .. import errors
from .._native import batch, check, ffi, lib
from .._native.buffers import read_object, view
from .._reader.json_records import strict_json
from .._reader.records import Chunk, Parsed, Reading
from .._tokenizer.tokenizer import Tokenizer
from ._checksums import checksums, end_to_end, joined, joined_bytes
from ._chunk_encoder import Summary
from ._formats import INT32_MAX
from ._rows import RowShape
from ._shards import Documents

if TYPE_CHECKING:
    from numpy.typing import NDArray


class ChatReading(Reading):
    """Gives each record whole, as JSON. The library finds the conversation in it."""

    whole_records: ClassVar[bool] = True

    def format_of(self, path: Path) -> str:
        if (format := super().format_of(path)) in ("csv", "tsv"):
            raise errors.OptionError(
                f"{path}: conversations are read from JSON, Parquet or Arrow, not {format.upper()}"
            )
        return "json" if format == "text" else format


class _Examples(NamedTuple):
    #: As `Documents` has those of conversations.
    ids: NDArray[Any]
    #: One for each record. It is zero for one that is blank or bad.
    lengths: NDArray[Any]
    bad: list[dict[str, Any]]


@dataclass(frozen=True)
class ChatEncoder:
    """Parses, renders and encodes chunks. Threads may share one."""

    tokenizer: Tokenizer
    #: The library's options, as JSON.
    request: bytes
    reading: Reading
    #: A conversation of more tokens is left out.
    most_tokens: int | None
    dtype: ClassVar[str] = "int32"

    @classmethod
    def of(
        cls,
        tokenizer: Tokenizer,
        template: str | None,
        reading: Reading,
        allow_special: bool,
        shape: RowShape | None,
    ) -> ChatEncoder:
        """Fails if there is no template, or one that does not parse."""
        if (highest := tokenizer._native.highest_id()) > INT32_MAX:
            raise errors.LimitError(f"a conversation's ids are int32, which cannot hold {highest}")
        request = {
            "config": json.loads(tokenizer._native_config().to_json()),
            "template": template,
            # The default is the field of documents.
            "field": None if reading.field == "text" else reading.field,
            "allow_control_tokens": allow_special,
        }
        most_tokens = shape.length if shape else None
        encoder = cls(copy.copy(tokenizer), json.dumps(request).encode(), reading, most_tokens)
        encoder._encode(joined_bytes([]))
        return encoder

    def __call__(self, chunk: Chunk) -> tuple[Summary, Documents]:
        import numpy

        parsed = chunk.parse()
        records = end_to_end(parsed.texts)
        reasons: dict[int, str] = {}
        try:
            ids, lengths, bad = self._encode(records)
            if doubtful := [record["index"] for record in bad if not record["is_json"]]:
                records, reasons = self._mended(records, doubtful)
                ids, lengths, bad = self._encode(records)
        except errors.EncodeError as error:
            raise errors.EncodeError(f"{chunk.span.path}: {error}") from None
        reasons |= {record["index"]: record["reason"] for record in bad}

        is_kept, excess = lengths > 0, {}
        if self.most_tokens and (is_long := lengths > self.most_tokens).any():
            limit = f"a row has {self.most_tokens}"
            for index in numpy.flatnonzero(is_long).tolist():
                excess[index] = f"the conversation has {lengths[index]} tokens, and {limit}"
            ids, is_kept = ids[numpy.repeat(~is_long, lengths)], is_kept & ~is_long
        faults = sorted([*parsed.faults, *_placed(parsed, reasons)])
        place = chunk.span, chunk.offset, chunk.extent, parsed.lines
        lengths, sums = lengths[is_kept], checksums(records)[is_kept]
        # Two records may hold one conversation, and differ in a field such as "id".
        contents = checksums(joined(ids.view("uint8"), numpy.append(0, lengths.cumsum()) * 4))
        summary = Summary(*place, faults, lengths, sums, _placed(parsed, excess))
        return summary, Documents(ids, lengths, contents)

    def _encode(self, records: Any) -> _Examples:
        import numpy

        (slab, _), found = (
            next(batch.text_slabs(records, whole=True)),
            ffi.new("tl_examples_view *"),
        )
        settings = self.tokenizer._handle, self.request, len(self.request)
        texts = slab.data, slab.data_len, slab.bounds, slab.count
        examples = read_object("examples", lib.tl_examples_new, *settings, *texts)
        check(lib.tl_examples_read(examples, found))
        is_learned = view(found.assistant_mask, examples, "int8", found.tokens)
        ids = numpy.bitwise_xor(view(found.ids, examples, "int32", found.tokens), is_learned - 1)
        lengths = view(found.lengths, examples, "uint64", slab.count).astype("int64")
        return _Examples(ids, lengths, json.loads(ffi.unpack(found.bad, found.bad_len)))

    def _mended(self, records: Any, doubtful: list[int]) -> tuple[Any, dict[int, str]]:
        """The records, with each doubtful one put right or blanked; and why those were blanked."""
        (slab, _), reasons = next(batch.text_slabs(records, whole=True)), {}
        data, bounds = ffi.buffer(slab.data, slab.data_len), slab.bounds
        each = [data[bounds[index] : bounds[index + 1]] for index in range(slab.count)]
        for index in doubtful:
            try:
                each[index] = strict_json(each[index], self.reading)
            except errors.CorpusError as fault:
                each[index], reasons[index] = b"", fault.args[0]
        return joined_bytes(each), reasons


def _placed(parsed: Parsed, reasons: dict[int, str]) -> list[tuple[int, str]]:
    """Reasons by the number of a record among the texts, as faults by line."""
    if not reasons:
        return []
    if (places := parsed.places) is not None:
        return [(places[at][0], f"item {places[at][1] + 1}: {why}") for at, why in reasons.items()]
    lines = sorted(set(range(parsed.lines)).difference(line for line, _ in parsed.faults))
    return [(lines[at], why) for at, why in reasons.items()]
