"""Train a BERT-style tokenizer: lowercase WordPiece, with [CLS] and [SEP] around each text.

python examples/python/train_bert.py corpus.txt -o bert.json
"""

import argparse

from tokenloom import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("files", nargs="+", help="text files: plain, .gz or .zst")
parser.add_argument("-o", "--output", default="bert.json")
parser.add_argument("--vocab-size", type=int, default=30_000)
arguments = parser.parse_args()

special_tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
trainer = trainers.WordPieceTrainer(
    vocab_size=arguments.vocab_size, special_tokens=special_tokens, limit_alphabet=1000
)
tokenizer.train(arguments.files, trainer)
tokenizer.save(arguments.output)

encoding = tokenizer.encode("Naïve readers paid 2048 ¥ for it 🦊")
print(encoding.tokens)
print(tokenizer.decode(encoding.ids))
