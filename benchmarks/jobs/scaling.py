"""One long string, a second thread, and bounds on memory."""

import re
import zlib
from collections.abc import Iterator

from ..adapters import ready
from ..data import CORPORA, documents, tokenizer_file
from ..environments import OURS, REFERENCE
from ..measure import size_of, timed
from ..rows import ALLOWANCE, BEST, MB, THREADS, Measurement, Row, Run, Target
from .bulk import FAMILIES, encode

CACHES = THREADS * 64 * MB
ONE_THREAD = {"TOKENLOOM_THREADS": "1"}
MANY_THREADS, ALL_CACHES = {"TOKENLOOM_THREADS": "64"}, 256 * MB
#: Some kilobytes, up to a space between two letters. None of these tokenizers notices such a cut.
PASSAGE = re.compile(r"(?s).{5000,}?[a-z](?= [a-z])|.+")


def long_text(peer: str, tokenizer: str, size: int, in_passages: bool = False) -> Measurement:
    """The reference needs tens of gigabytes for the whole string, so it gets it in passages."""
    import numpy as np

    adapter, texts = ready(peer, tokenizer_file(tokenizer)), documents("english", size)
    text = "".join(texts + documents("code", size - size_of(texts)))
    texts = PASSAGE.findall(text) if in_passages else [text]
    with timed(size_of(texts)) as measurement:
        batch = adapter.batch(texts)
    ids = np.concatenate([np.array(adapter.row(batch, i), np.uint32) for i in range(len(texts))])
    measurement.digests = {"ids": zlib.crc32(ids)}
    return measurement


def one_batch(peer: str, tokenizer: str, size: int) -> Measurement:
    adapter, texts = ready(peer, tokenizer_file(tokenizer)), documents("english", size)
    with timed(size_of(texts)) as measurement:
        batch = adapter.batch(texts)
    measurement.allowance = CACHES + 2 * (size_of(texts) + batch.ids.nbytes)
    return measurement


def many_batches(peer: str, tokenizer: str, size: int, count: int, allowance: int) -> Measurement:
    """All three corpora, `count` documents at a time. Only the caches remain."""
    adapter = ready(peer, tokenizer_file(tokenizer))
    texts = [text for corpus in CORPORA for text in documents(corpus, size)]
    with timed(size_of(texts)) as measurement:
        for start in range(0, len(texts), count):
            adapter.batch(texts[start : start + count])
    measurement.allowance = allowance
    return measurement


def rows(limit: int) -> Iterator[Row]:
    for tokenizer in ("gpt2", "mistral-7b", "bert-base-uncased", "t5-small"):
        job = {"tokenizer": tokenizer, "size": min(limit, 100 * MB)}
        peers = next(family.fast for family in FAMILIES if tokenizer in family.tokenizers)
        runs = [Run(long_text, peer, once=tokenizer != "gpt2", **job) for peer in peers]
        runs += [
            Run(long_text, OURS, **job),
            Run(long_text, OURS, label="in passages", in_passages=True, **job),
            Run(long_text, REFERENCE, once=True, in_passages=True, **job),
        ]
        targets = [Target(1.2, BEST), Target(0.8, "in passages")]
        yield Row(f"scaling/one-string/{tokenizer}", "MB/s", runs, targets)
    for tokenizer in ("gpt2", "t5-small"):
        job = {"tokenizer": tokenizer, "corpus": "english", "size": limit}
        alone = Run(encode, OURS, label="one thread", variables=ONE_THREAD, **job)
        runs = [Run(encode, OURS, **job), alone]
        yield Row(f"scaling/two-threads/{tokenizer}", "MB/s", runs, [Target(1.8, "one thread")])
    job = {"tokenizer": "llama-3.1", "size": limit}
    for name, run in {
        "one-batch": Run(one_batch, OURS, **job),
        "caches": Run(many_batches, OURS, count=100, allowance=CACHES, **job),
        "caches-of-64-threads": Run(
            many_batches, OURS, variables=MANY_THREADS, count=1000, allowance=ALL_CACHES, **job
        ),
    }.items():
        yield Row(f"memory/{name}/llama-3.1", "MB/s", [run], [Target(1, ALLOWANCE, "growth")])
