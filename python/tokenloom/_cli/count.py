"""`tokenloom count`: `wc` for tokens."""

from __future__ import annotations

from collections import Counter

import click

from .._tokenizer.tokenizer import Tokenizer
from .._view.printable import printable
from . import loading, options, output
from .inputs import Inputs

#: Below this many characters, counting in parallel saves less time than importing NumPy takes.
_WORTH_NUMPY = 1 << 20
_FIELDS = ("tokens", "documents", "bytes")


@click.command()
@options.tokenizer
@click.option("--total", "only_total", is_flag=True, help="Print the total alone.")
@click.option("--json", "as_json", is_flag=True, help="Print tokens, documents and bytes as JSON.")
@options.add_special
@options.special_as_text
@options.inputs()
def count(
    source: str,
    inputs: Inputs,
    only_total: bool,
    as_json: bool,
    add_special: bool,
    special_as_text: bool,
) -> None:
    """Count the tokens in each file, as wc counts words.

    FILES are text, JSON, CSV, TSV, Parquet or Arrow, folders or globs. With none, reads standard
    input.

    \b
    Examples:
      tokenloom count -t gpt2 notes.txt
      git diff | tokenloom count -t gpt2
      tokenloom count -t gpt2 --total --field content 'data/**/*.parquet'
    """
    tokenizer = loading.load(source, special_as_text)
    files: list[tuple[str, Counter[str]]] = []
    for name, batches in inputs.each("Counting"):
        sums: Counter[str] = Counter()
        files.append((name, sums))
        for texts in (batch.texts for batch in batches):
            sums.update(tokens=_tokens(tokenizer, texts, add_special), documents=len(texts))
            if as_json:
                sums.update(bytes=sum(len(text.encode()) for text in texts))
    total = {field: sum(sums[field] for _, sums in files) for field in _FIELDS}
    if as_json:
        listed = [{"path": name} | {key: sums[key] for key in _FIELDS} for name, sums in files]
        output.print_json(total if only_total else {**total, "files": listed})
    elif only_total or not inputs.names:
        print(total["tokens"])
    else:
        rows = [(sums["tokens"], name) for name, sums in files]
        for tokens, name in rows + [(total["tokens"], "total")] * (len(rows) > 1):
            print(f"{tokens:{len(str(total['tokens']))}} {printable(name)}")


def _tokens(tokenizer: Tokenizer, texts: list[str], add_special: bool) -> int:
    if len(texts) > 1 and sum(map(len, texts)) > _WORTH_NUMPY:
        return len(tokenizer.encode_flat(texts, add_special).ids)
    return sum(tokenizer.count(text, add_special) for text in texts)
