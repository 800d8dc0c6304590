"""Tokenloom on Ray: training with the words counted across a cluster, and Ray Data.

`tokenloom.pack(..., ray=True)` packs on Ray. Every node needs Tokenloom, and must see the corpus
under the same paths.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import errors
from ._checks import arguments
from ._checks.dependencies import require
from ._reader.documents import chunks
from ._reader.files import Inputs, absolute
from ._reader.records import LineCounter, Reading, Span, missing_field
from ._tokenizer.tokenizer import Tokenizer
from ._tokenizer.train import Scripts
from ._tokenizer.training_input import by_weight
from .corpus import BadRecord, _chunk_encoder, find_files
from .trainers import Trainer, WordCounts

if TYPE_CHECKING:
    from .implementations import BaseTokenizer

__all__ = ["Encode", "count_words", "train"]


def count_words(
    tokenizer: Tokenizer | BaseTokenizer,
    inputs: Inputs | Mapping[Any, float],
    trainer: Trainer | None = None,
    *,
    address: str | None = None,
    field: str = "text",
    input_format: str | None = None,
    split: str = "line",
    encoding: str = "utf-8",
    on_bad: Callable[[BadRecord], None] | None = None,
    progress: Callable[[int], None] | None = None,
) -> WordCounts:
    """`Tokenizer.count_words`, in Ray tasks.

    With no `address`, this uses the Ray that the process is connected to, or that `RAY_ADDRESS`
    names, or else starts one locally. `corpus.read_documents` describes the inputs and the other
    options.
    """
    from .corpus._cluster import connected, ray

    tokenizer = _chunk_encoder.unwrap(tokenizer)
    # The lines must be those that `Tokenizer.train` sees.
    reading = Reading(field, input_format, "line_feed" if split == "line" else split, encoding)
    if isinstance(inputs, Mapping):
        groups = by_weight(inputs, input_format)
    else:
        groups = {1: find_files(inputs, input_format)}
    quiet = copy.copy(tokenizer.model.get_trainer() if trainer is None else trainer)
    quiet.show_progress = False
    total = tokenizer.count_words_from_iterator([], quiet)
    with connected(address) as cluster:
        for weight, files in groups.items():
            spans = [Span(index, absolute(path)) for index, path in enumerate(files)]
            part, lines = WordCounts({}), LineCounter(on_bad)
            results = cluster.stream(_count, spans, reading, tokenizer, quiet)
            with contextlib.closing(results):
                for counts, chunks_read in map(ray.get, results):
                    for span, size, line_count, faults in chunks_read:
                        lines.advance(span, line_count, faults)
                        if progress:
                            progress(size)
                    part += counts
            total += part if weight == 1 else part * weight
    return total


def _count(
    spans: list[Span], reading: Reading, tokenizer: Tokenizer, trainer: Trainer
) -> Iterator[tuple[WordCounts, list[Any]]]:
    chunks_read = []

    def batches() -> Iterator[list[str]]:
        for chunk in chunks(spans, reading):
            parsed = chunk.parse()
            chunks_read.append((chunk.span, len(chunk.extent), parsed.lines, parsed.faults))
            yield parsed.strings()

    yield tokenizer.count_words_from_iterator(batches(), trainer), chunks_read


def train(
    tokenizer: Tokenizer | BaseTokenizer,
    inputs: Inputs | Mapping[Any, float],
    trainer: Trainer | None = None,
    *,
    extend: bool = False,
    scripts: Scripts = None,
    **options: Any,
) -> None:
    """Count words in Ray tasks and learn here, with the same result as training on one machine.

    Weights, `extend` and `scripts` are as for `Tokenizer.train`, and the other options are those
    of `count_words`.
    """
    counts = count_words(tokenizer, inputs, trainer, **options)
    _chunk_encoder.unwrap(tokenizer).train_from_counts(
        counts, trainer, extend=extend, scripts=scripts
    )


class Encode:
    """Adds a column of ids to a batch: `dataset.map_batches(Encode(tok), batch_format="pyarrow")`.

    Arrow batches are the fastest, since their text is encoded where it lies. NumPy and pandas
    batches work too. As in `pack`, a document's ids are all kept, between `bos` and `eos`.

    The batch keeps its other columns, tensors included.

    Args:
        field: The column that holds the text.
        output_field: The column to add, or to replace.
        bos: A token, or its id, to put before each document.
        eos: One to put after each.
        allow_special: Whether a special token's text in a document becomes that token.
    """

    def __init__(
        self,
        tokenizer: Tokenizer | BaseTokenizer,
        field: str = "text",
        output_field: str = "input_ids",
        *,
        bos: str | int | None = None,
        eos: str | int | None = None,
        allow_special: bool = False,
    ) -> None:
        tokenizer = _chunk_encoder.unwrap(tokenizer)
        ends = (
            _chunk_encoder.id_of(tokenizer, bos, "bos"),
            _chunk_encoder.id_of(tokenizer, eos, "eos"),
        )
        allow_special = arguments.flag(allow_special, "allow_special")
        self._tokenizer = _chunk_encoder.for_documents(tokenizer, *ends, allow_special)
        self.field = arguments.text(field, "field")
        self.output_field = arguments.text(output_field, "output_field")

    def __call__(self, batch: Any) -> Any:
        """The batch as an Arrow table, with the ids as a column of lists."""
        table = _as_table(batch)
        if self.field not in table.column_names:
            raise errors.CorpusError(missing_field(self.field, table.column_names))
        ids = self._tokenizer.encode_flat(table[self.field]).to_arrow()
        if self.output_field in table.column_names:
            table = table.drop_columns(self.output_field)
        return table.append_column(self.output_field, ids)


def _as_table(batch: Any) -> Any:
    pyarrow = require("pyarrow", "Encoding batches", "arrow")
    try:
        return pyarrow.table(dict(batch) if isinstance(batch, Mapping) else batch)
    except (pyarrow.ArrowException, OverflowError):
        # Ray has types of its own for what Arrow lacks, such as tensors and Python's objects.
        blocks = require("ray.data.block", "Encoding such a batch", "ray").BlockAccessor
        return blocks.for_block(blocks.batch_to_block(batch)).to_arrow()
