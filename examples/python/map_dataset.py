"""Add a column of ids to a Hugging Face data set, with `datasets.map`.

Usage: python map_dataset.py TOKENIZER FILE.jsonl

Batches stay in Arrow throughout: no Python string or list is made for a document.
"""

import sys

import datasets
import pyarrow

from tokenloom import Tokenizer


def main(name: str, file: str) -> None:
    tokenizer = Tokenizer.from_pretrained(name)

    def add_ids(batch: pyarrow.Table) -> pyarrow.Table:
        return batch.append_column("input_ids", tokenizer.encode_flat(batch["text"]).to_arrow())

    dataset = datasets.Dataset.from_json(file)
    # Each batch already runs on every core, so `num_proc` would add nothing.
    encoded = dataset.with_format("arrow").map(add_ids, batched=True).with_format(None)
    print(encoded)
    print("first row:", encoded[0]["input_ids"][:20])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
