"""From a corpus to a chat model's tokenizer and its training data.

python examples/python/build_tokenizer.py english.txt hindi.txt=3 --compare-with old.json -o out
"""

import argparse
import subprocess
import sys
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
parser.add_argument("--compare-with", action="append", default=[], metavar="TOKENIZER")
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
model, shards = arguments.output / "tokenizer", arguments.output / "shards"
auto.save_pretrained(model)
print(f"Learned {auto.get_vocab_size():,} tokens", flush=True)

contenders = [f"--tokenizer={name}" for name in (model, *arguments.compare_with)]
subprocess.run([sys.executable, "-m", "tokenloom", "compare", *contenders, *weights], check=True)

# Each line of a text file is a document, and so is each record of any other.
tokenloom.pack(
    auto,
    [*weights],
    shards,
    eos=auto.eos_token,
    split="line",
    shuffle=True,
    seed=1,
    validation=0.01,
)
for split in ("train", "validation"):
    documents = tokenloom.corpus.open(shards, split=split)
    documents.verify()
    print(f"Packed {len(documents):,} documents into the {split} split of {shards}")
