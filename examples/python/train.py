"""Train a tokenizer on text files, save it, and use it.

python examples/python/train.py wikitext-103-raw/wiki.*.raw -o tokenizer.json
"""

import argparse

from tokenloom import BPE, BPETrainer, Tokenizer, Whitespace

parser = argparse.ArgumentParser(description="Train a BPE tokenizer on words and punctuation.")
parser.add_argument("files", nargs="+", help="text files: plain, .gz or .zst")
parser.add_argument("-o", "--output", default="tokenizer.json")
parser.add_argument("--vocab-size", type=int, default=30_000)
arguments = parser.parse_args()

tokenizer = Tokenizer(BPE(unk_token="[UNK]"))
tokenizer.pre_tokenizer = Whitespace()
trainer = BPETrainer(
    vocab_size=arguments.vocab_size, special_tokens=["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]
)
tokenizer.train(arguments.files, trainer)
tokenizer.save(arguments.output)

saved = Tokenizer.from_file(arguments.output)
print(saved.encode("Hello, y'all! How are you 😁 ?").tokens)
