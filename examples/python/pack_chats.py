"""Pack conversations for fine-tuning, load them with `datasets`, and show what a row teaches.

Usage: python pack_chats.py MODEL CHATS.jsonl FOLDER

The data set that this loads goes to a transformers `Trainer` as it is.
"""

import itertools
import sys

import datasets

import tokenloom

IGNORED = -100


def main(model: str, chats: str, folder: str) -> None:
    tokenizer = tokenloom.AutoTokenizer.from_pretrained(model)
    result = tokenloom.pack(tokenizer, chats, folder, chat=True, sequence_length=2048)
    print(f"conversations: {result.documents}, rows: {result.rows}")
    for record in result.too_long:
        print("left out:", record)

    row = datasets.load_dataset(folder, split="train")[0]
    for is_learned, ids in itertools.groupby(row["labels"], lambda label: label != IGNORED):
        if is_learned:
            print("learns:", repr(tokenizer.decode(ids, skip_special_tokens=False)))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
