"""Teach gpt2 a new language or domain. Every id that it has keeps its meaning.

python examples/python/extend_gpt2.py ukrainian.txt -o extended.json
"""

import argparse
import fileinput
from collections.abc import Iterator

from tokenloom import BPETrainer, Tokenizer

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("files", nargs="+", help="text files; every tenth line is kept back as a test")
parser.add_argument("-o", "--output", default="extended.json")
parser.add_argument("--base", default="gpt2", help="a name on the Hub, or a folder")
parser.add_argument("--new-tokens", type=int, default=5000)
arguments = parser.parse_args()


def lines(held_out: bool) -> Iterator[str]:
    with fileinput.input(arguments.files, encoding="utf-8-sig") as all_lines:
        yield from (line for n, line in enumerate(all_lines) if (n % 10 == 0) == held_out)


def report(when: str, tokenizer: Tokenizer) -> None:
    size = tokens = 0
    for line in lines(held_out=True):
        size += len(line.encode())
        tokens += tokenizer.count(line)
    ratio = size / max(tokens, 1)
    print(f"{when:6} {tokenizer.get_vocab_size():,} tokens: {ratio:.2f} bytes per token")


tokenizer = Tokenizer.from_pretrained(arguments.base)
report("before", tokenizer)
trainer = BPETrainer(vocab_size=tokenizer.get_vocab_size() + arguments.new_tokens)
tokenizer.train_from_iterator(lines(held_out=False), trainer, extend=True)
report("after", tokenizer)
tokenizer.save(arguments.output)
