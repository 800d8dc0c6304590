"""Pads rows that were encoded earlier, as a data collator does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .._checks.arguments import items, wrong_type
from .._native import objects
from ..errors import OptionError
from . import lengths
from .batch_encoding import BatchEncoding

if TYPE_CHECKING:
    from .auto import AutoTokenizer


def pad(
    self: AutoTokenizer,
    encoded_inputs: Any,
    padding: bool | str = True,
    max_length: int | None = None,
    pad_to_multiple_of: int | None = None,
    padding_side: str | None = None,
    return_attention_mask: bool | None = None,
    return_tensors: str | None = None,
    verbose: bool = True,
) -> BatchEncoding:
    """Pad what earlier calls gave: a dict of rows, a list of dicts, or one dict of one row.

    The ids, the type ids and the two masks are padded. Other keys, such as `labels`, stay as they
    are. Arrays and tensors come back as such. The options are those of a call.
    """
    given, name = _by_key(encoded_inputs), self.model_input_names[0]
    if name not in given:
        raise OptionError(f"there is no {name} to pad, only {[*given]}")
    if len(given[name]) == 0:
        return BatchEncoding(given | ({"attention_mask": []} if return_attention_mask else {}))
    library = type(given[name][0]).__module__
    return_tensors = return_tensors or {"numpy": "np", "torch": "pt"}.get(library)
    columns = {key: _plain(value) for key, value in given.items()}
    if not (is_batch := isinstance(columns[name][0], list)):
        columns = {key: [row] for key, row in columns.items()}
    sizes = [*map(len, columns[name])]
    if uneven := [key for key, rows in columns.items() if len(rows) != len(sizes)]:
        raise OptionError(f"{uneven[0]} does not have as many rows as {name}")
    if return_attention_mask is None:
        return_attention_mask = "attention_mask" in self.model_input_names
    if return_attention_mask and "attention_mask" not in columns:
        columns["attention_mask"] = [[1] * size for size in sizes]

    if fill := lengths.padding_of(self, padding, max_length, pad_to_multiple_of, padding_side):
        fill_up(columns, name, fill)
    result = columns if is_batch else {key: rows[0] for key, rows in columns.items()}
    return BatchEncoding(result).convert_to_tensors(return_tensors)


def fill_up(columns: dict[str, Any], name: str, fill: dict[str, Any], **others: int) -> None:
    """Pad the ids under `name` and the usual columns, as `lengths.padding_of` says.

    `others` gives the filler of each further column.
    """
    sizes, multiple = [*map(len, columns[name])], fill["pad_to_multiple_of"]
    length = objects.padded_length(len(sizes), max(sizes), fill["length"], multiple)
    values = {
        name: fill["pad_id"],
        "token_type_ids": fill["pad_type_id"],
        "attention_mask": 0,
        "special_tokens_mask": 1,
        **others,
    }
    for key in values.keys() & columns.keys():
        gaps = ([values[key]] * (length - size) for size in sizes)
        halves = (columns[key], gaps) if fill["direction"] == "right" else (gaps, columns[key])
        columns[key] = [first + second for first, second in zip(*halves, strict=True)]


def _by_key(inputs: Any) -> dict[str, Any]:
    if isinstance(inputs, Mapping):
        return dict(inputs)
    examples = items(inputs, "encoded_inputs", "a dict or a list of dicts")
    for index, example in enumerate(examples):
        if not isinstance(example, Mapping):
            raise wrong_type(example, f"item {index} of encoded_inputs", "a dict")
        if example.keys() != examples[0].keys():
            raise OptionError(f"item {index} of encoded_inputs has other keys than the first")
    return {key: [example[key] for example in examples] for key in (examples or [{}])[0]}


def _plain(value: Any) -> Any:
    """Lists in place of arrays, tensors and the outer tuples."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return [*value] if not value or type(value[0]) is int else [*map(_plain, value)]
    return value
