"""Tokenloom against itself: one long string, a second thread, and bounds on memory."""

from collections.abc import Iterator

from ..adapters import ready
from ..data import CORPORA, documents, tokenizer_file
from ..environments import OURS
from ..measure import digest, size_of, timed
from ..rows import ALLOWANCE, MB, THREADS, Measurement, Row, Run, Target
from .bulk import encode

CACHES = THREADS * 64 * MB
ONE_THREAD = {"TOKENLOOM_THREADS": "1"}


def long_text(peer: str, tokenizer: str, size: int, joined: bool) -> Measurement:
    adapter, texts = ready(peer, tokenizer_file(tokenizer)), documents("english", size)
    texts += documents("code", size - size_of(texts))
    if joined:
        texts = ["".join(texts)]
    with timed(size_of(texts)) as measurement:
        batch = adapter.batch(texts)
    # Until the first document ends, both ways give the same ids.
    measurement.digests = {"first ids": digest(batch.ids[:100])}
    return measurement


def one_batch(peer: str, tokenizer: str, size: int) -> Measurement:
    adapter, texts = ready(peer, tokenizer_file(tokenizer)), documents("english", size)
    with timed(size_of(texts)) as measurement:
        batch = adapter.batch(texts)
    measurement.allowance = CACHES + 2 * (size_of(texts) + batch.ids.nbytes)
    return measurement


def many_batches(peer: str, tokenizer: str, size: int) -> Measurement:
    """All three corpora in small batches, of which only the caches remain."""
    adapter = ready(peer, tokenizer_file(tokenizer))
    texts = [text for corpus in CORPORA for text in documents(corpus, size)]
    with timed(size_of(texts)) as measurement:
        for start in range(0, len(texts), 100):
            adapter.batch(texts[start : start + 100])
    measurement.allowance = CACHES
    return measurement


def rows(limit: int) -> Iterator[Row]:
    for tokenizer in ("gpt2", "mistral-7b", "bert-base-uncased", "t5-small"):
        job = {"tokenizer": tokenizer, "size": min(limit, 100 * MB)}
        runs = [
            Run(long_text, OURS, **job, joined=True),
            Run(long_text, OURS, label="as documents", **job, joined=False),
        ]
        yield Row(f"scaling/one-string/{tokenizer}", "MB/s", runs, [Target(0.8, "as documents")])
    for tokenizer in ("gpt2", "t5-small"):
        job = {"tokenizer": tokenizer, "corpus": "english", "size": limit}
        alone = Run(encode, OURS, label="one thread", variables=ONE_THREAD, **job)
        runs = [Run(encode, OURS, **job), alone]
        yield Row(f"scaling/two-threads/{tokenizer}", "MB/s", runs, [Target(1.8, "one thread")])
    for name, function in (("one-batch", one_batch), ("caches", many_batches)):
        runs = [Run(function, OURS, tokenizer="llama-3.1", size=limit)]
        yield Row(f"memory/{name}/llama-3.1", "MB/s", runs, [Target(1, ALLOWANCE, "growth")])
