"""Dividing documents into chunks that fit a budget: the rate, and how many chunks it takes.

Each peer runs with each of the two tokenizers that count short texts fastest.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..adapters import ready
from ..data import documents, tokenizer_file
from ..environments import OURS
from ..measure import size_of, timed
from ..rows import BEST, MB, Measurement, Row, Run, Target

Chunker = Callable[[list[str]], list[list[Any]]]

COUNTERS = ("tokie", "gigatoken")
JOBS = (
    ("gpt2", "english", 512),
    ("gpt2", "english", 128),
    ("llama-3.1", "code", 512),
    ("qwen3", "multilingual", 512),
)


def _counter(adapter: Any) -> Callable[[str], int]:
    tokenizer = adapter.tokenizer
    if adapter.module == "tokie":
        return lambda text: tokenizer.count_tokens(text)
    return lambda text: len(tokenizer.encode(text))


def _chunker(peer: str, counter: str, path: Path, budget: int) -> Chunker:
    if peer == OURS:
        ours = ready(OURS, path).tokenizer
        return lambda texts: ours.chunk_batch(texts, budget, add_special_tokens=False)
    adapter = ready(counter, path)
    count = _counter(adapter)
    if peer == "semchunk":
        import semchunk

        each = semchunk.chunkerify(count, budget)
    elif peer == "chonkie":
        import chonkie

        # Its last resort is to encode and decode, which a bare function cannot do.
        tokenizer = chonkie.tokenizer.ChonkieAutoTokenizer(adapter)
        tokenizer.count_tokens = adapter.tokenizer.count_tokens if counter == "tokie" else count
        tokenizer.decode_batch = lambda rows: [*map(adapter.decode, rows)]
        each = chonkie.RecursiveChunker(tokenizer, chunk_size=budget).chunk
    else:
        import semantic_text_splitter as splitters

        each = splitters.TextSplitter.from_callback(count, budget).chunks
    return lambda texts: [*map(each, texts)]


def chunk(
    peer: str, tokenizer: str, corpus: str, size: int, budget: int, counter: str = ""
) -> Measurement:
    path, texts = tokenizer_file(tokenizer), documents(corpus, size)
    run = _chunker(peer, counter, path, budget)
    run(["ready", "steady"])
    with timed(size_of(texts)) as measurement:
        found = run(texts)
    measurement.chunks = sum(map(len, found))
    if peer == OURS:
        count = ready(OURS, path).tokenizer.count
        if any(count(each.text, False) > budget for chunks in found for each in chunks):
            raise AssertionError("a chunk has too many tokens")
    return measurement


def rows(limit: int) -> Iterator[Row]:
    for tokenizer, corpus, budget in JOBS:
        job = {"tokenizer": tokenizer, "corpus": corpus, "budget": budget}
        job["size"] = min(limit, 20 * MB)
        runs = [Run(chunk, OURS, **job)] + [
            Run(chunk, peer, label=f"{peer} with {counter}", counter=counter, **job)
            for peer in ("chonkie", "semchunk", "semantic-text-splitter")
            for counter in COUNTERS
        ]
        targets = [Target(10, BEST), Target(1 / 1.05, BEST, "chunks")]
        yield Row(f"chunk/{tokenizer}/{corpus}-{budget}", "MB/s", runs, targets)
