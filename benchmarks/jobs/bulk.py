"""A whole corpus in one call: ids alone, ids with offsets, and ids at each SIMD level."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..adapters import ready
from ..data import CORPORA, documents, tokenizer_file
from ..environments import NEXT, OURS, REFERENCE
from ..measure import digests, size_of, timed
from ..rows import BEST, Measurement, Row, Run, Target


class Family(NamedTuple):
    """Tokenizers of one kind, their peers, and the ratio to the best peer on each corpus.

    The `slow` peers are far from the best, and run only once.
    """

    tokenizers: tuple[str, ...]
    fast: tuple[str, ...]
    slow: tuple[str, ...]
    ratios: dict[str, float]


BYTE_LEVEL = dict.fromkeys(CORPORA, 1.5)
LEADERS, OTHERS = ("gigatoken", "fastokens"), ("snaptokens", NEXT)
FAMILIES = (
    Family(("gpt2",), LEADERS, (*OTHERS, "tokie", "tiktoken", "kitoken"), BYTE_LEVEL),
    Family(("llama-3.1", "qwen3", "gpt-oss", "deepseek-v3"), LEADERS, OTHERS, BYTE_LEVEL),
    Family(
        ("gemma-3", "mistral-7b"),
        ("gigatoken",),
        ("fastokens", *OTHERS),
        {"english": 3, "code": 3, "multilingual": 1.5},
    ),
    Family(
        ("bert-base-cased", "bert-base-uncased"),
        ("nanotoken", "tokie", NEXT),
        (),
        dict.fromkeys(CORPORA, 1.5),
    ),
    Family(("t5-small",), ("sentencepiece", "tokie"), (NEXT,), {"english": 3, "code": 3}),
    Family(("xlm-roberta-base",), ("sentencepiece", "tokie"), (NEXT,), {"multilingual": 3}),
)
#: One of each family.
TYPICAL = (
    ("gpt2", "english"),
    ("gpt2", "multilingual"),
    ("mistral-7b", "english"),
    ("bert-base-uncased", "english"),
    ("t5-small", "english"),
)


def encode(peer: str, tokenizer: str, corpus: str, size: int) -> Measurement:
    return _encode_file(peer, tokenizer_file(tokenizer), corpus, size)


def encode_with_own_pattern(peer: str, corpus: str, size: int) -> Measurement:
    """Llama 3 with numbers cut in twos: a pattern that has no grammar written for it."""
    before, after = tokenizer_file("llama-3.1").read_bytes().split(rb"\p{N}{1,3}")
    with TemporaryDirectory() as folder:
        path = Path(folder, "tokenizer.json")
        path.write_bytes(before + rb"\p{N}{1,2}" + after)
        return _encode_file(peer, path, corpus, size)


def _encode_file(peer: str, path: Path, corpus: str, size: int) -> Measurement:
    adapter, texts = ready(peer, path), documents(corpus, size)
    with timed(size_of(texts)) as measurement:
        batch = adapter.batch(texts)
    measurement.digests = digests("ids", len(texts), lambda i: adapter.row(batch, i))
    return measurement


def encode_with_offsets(peer: str, tokenizer: str, corpus: str, size: int) -> Measurement:
    adapter, texts = ready(peer, tokenizer_file(tokenizer)), documents(corpus, size)
    with timed(size_of(texts)) as measurement:
        batch = adapter.batch_with_offsets(texts)
    measurement.digests = digests("ids", len(texts), lambda i: adapter.row(batch, i))
    measurement.digests |= digests("offsets", len(texts), lambda i: adapter.offsets(batch, i))
    return measurement


def _bulk_row(family: Family, tokenizer: str, corpus: str, limit: int) -> Row:
    job = {"tokenizer": tokenizer, "corpus": corpus, "size": limit}
    runs = [Run(encode, peer, **job) for peer in (OURS, *family.fast)]
    runs += [Run(encode, peer, once=True, **job) for peer in (*family.slow, REFERENCE)]
    return Row(f"bulk/{tokenizer}/{corpus}", "MB/s", runs, [Target(family.ratios[corpus], BEST)])


def _own_pattern_row(corpus: str, limit: int) -> Row:
    runs = [
        Run(encode_with_own_pattern, peer, once=peer != OURS, corpus=corpus, size=limit)
        for peer in (OURS, REFERENCE)
    ]
    return Row(f"bulk/own-pattern/{corpus}", "MB/s", runs, [Target(20, REFERENCE)])


def _offsets_row(tokenizer: str, corpus: str, limit: int) -> Row:
    job = {"tokenizer": tokenizer, "corpus": corpus, "size": limit}
    runs = [
        Run(encode_with_offsets, OURS, **job),
        Run(encode, OURS, label="without offsets", **job),
        Run(encode_with_offsets, REFERENCE, once=True, **job),
    ]
    targets = [Target(0.5, "without offsets")]
    if tokenizer == "gpt2":
        targets.append(Target(25, REFERENCE))
    return Row(f"offsets/{tokenizer}/{corpus}", "MB/s", runs, targets)


def _simd_row(tokenizer: str, limit: int) -> Row:
    """The machine's best level, beside those below it."""
    processor = Path("/proc/cpuinfo")
    has_avx512 = processor.exists() and "avx512bw" in processor.read_text()
    job = {"tokenizer": tokenizer, "corpus": "english", "size": limit}
    lower = [
        Run(encode, OURS, label=level, variables={"TOKENLOOM_SIMD": level}, **job)
        for level in (("avx2", "scalar") if has_avx512 else ("scalar",))
    ]
    return Row(f"simd/{tokenizer}/english", "MB/s", [Run(encode, OURS, **job), *lower])


def rows(limit: int) -> Iterator[Row]:
    for family in FAMILIES:
        for tokenizer in family.tokenizers:
            yield from (_bulk_row(family, tokenizer, corpus, limit) for corpus in family.ratios)
    yield from (_own_pattern_row(corpus, limit) for corpus in CORPORA)
    yield from (_offsets_row(tokenizer, corpus, limit) for tokenizer, corpus in TYPICAL)
    yield from (_simd_row(tokenizer, limit) for tokenizer in ("gpt2", "bert-base-uncased"))
