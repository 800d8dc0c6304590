"""Train a Llama-style tokenizer: BPE over characters, with bytes for the rare ones.

python examples/python/train_llama.py corpus.txt -o llama.json
"""

import argparse

from tokenloom import Tokenizer, models, pre_tokenizers, processors, trainers

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("files", nargs="+", help="text files: plain, .gz or .zst")
parser.add_argument("-o", "--output", default="llama.json")
parser.add_argument("--vocab-size", type=int, default=32_000)
arguments = parser.parse_args()

tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
    [
        pre_tokenizers.Metaspace(prepend_scheme="first"),
        pre_tokenizers.Digits(individual_digits=True),
    ]
)
tokenizer.post_processor = processors.TemplateProcessing(
    single="<s> $A", pair="<s> $A <s>:1 $B:1", special_tokens=[("<s>", 1)]
)
# The 256 byte tokens follow the special ones, and spell any character beyond the limit.
trainer = trainers.BpeTrainer(
    vocab_size=arguments.vocab_size, special_tokens=["<unk>", "<s>", "</s>"], limit_alphabet=3000
)
tokenizer.train(arguments.files, trainer)
tokenizer.save(arguments.output)

encoding = tokenizer.encode("Naïve readers paid 2048 ¥ for it 🦊")
print(encoding.tokens)
print(tokenizer.decode(encoding.ids))
