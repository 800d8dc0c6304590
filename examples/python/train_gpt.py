"""Train a GPT-style tokenizer: BPE over bytes, so that any text decodes back exactly.

python examples/python/train_gpt.py corpus.txt -o gpt.json
"""

import argparse

from tokenloom import Tokenizer, models, pre_tokenizers, trainers

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("files", nargs="+", help="text files: plain, .gz or .zst")
parser.add_argument("-o", "--output", default="gpt.json")
parser.add_argument("--vocab-size", type=int, default=50_000)
arguments = parser.parse_args()

tokenizer = Tokenizer(models.BPE())
# All 256 bytes join the vocabulary, and the decoder follows from the pre-tokenizer.
tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
trainer = trainers.BpeTrainer(vocab_size=arguments.vocab_size, special_tokens=["<|endoftext|>"])
tokenizer.train(arguments.files, trainer)
tokenizer.save(arguments.output)

encoding = tokenizer.encode("Naïve readers paid 2048 ¥ for it 🦊")
print(encoding.tokens)
print(tokenizer.decode(encoding.ids))
