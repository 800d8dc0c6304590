"""From a corpus to a chat model's tokenizer and its training data.

python examples/python/build_tokenizer.py english.txt hindi.txt=3 -o out
"""

import argparse
from pathlib import Path

import tokenloom

TEMPLATE = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("sources", nargs="+", help="files or folders, each with an optional =WEIGHT")
parser.add_argument("-o", "--output", type=Path, default=Path("out"))
parser.add_argument("--vocab-size", type=int, default=32_000)
arguments = parser.parse_args()
sources = (source.partition("=") for source in arguments.sources)
weights = {name: float(weight or 1) for name, _, weight in sources}

tokenizer, trainer = tokenloom.recipe(
    vocab_size=arguments.vocab_size,
    special_tokens=["<|im_start|>", "<|im_end|>"],
    reserved_tokens=16,
)
tokenizer.train(weights, trainer)

auto = tokenloom.AutoTokenizer.from_tokenizer(
    tokenizer, eos_token="<|endoftext|>", chat_template=TEMPLATE
)
auto.save_pretrained(arguments.output / "tokenizer")
print(f"Learned {auto.get_vocab_size():,} tokens")

tokenloom.pack(auto, [*weights], arguments.output / "shards")
print(f"Packed the corpus into {arguments.output / 'shards'}")
