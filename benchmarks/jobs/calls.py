"""Small calls, where the cost of crossing from Python counts. No input is given twice."""

import importlib
import os
from collections.abc import Iterator

from ..adapters import ready
from ..data import documents, package_folder, tokenizer_file
from ..environments import NEXT, OURS, REFERENCE
from ..measure import digest, digests, timed
from ..rows import BEST, MB, Measurement, Row, Run, Target

PEERS = (OURS, "gigatoken", "fastokens", "snaptokens", "tokie", "tiktoken", NEXT, REFERENCE)
#: A tokenizer of each family, and the peers that decode with it.
DECODERS = {
    "gpt2": PEERS,
    "llama-3.1": tuple(peer for peer in PEERS if peer != "tiktoken"),
    "gemma-3": (OURS, "gigatoken", "fastokens", "tokie", NEXT, REFERENCE),
    "bert-base-uncased": (OURS, "tokie", NEXT, REFERENCE),
    "t5-small": (OURS, "tokie", NEXT, REFERENCE),
}
PAIRS, QUESTION, PASSAGE, MAX_LENGTH = 256, 100, 600, 256


def snippets(length: int, size: int) -> list[str]:
    """English in pieces of `length` characters."""
    text = "".join(documents("english", size))
    return [text[start : start + length] for start in range(0, len(text) - length + 1, length)]


def encode_each(peer: str, length: int, size: int) -> Measurement:
    encode, texts = ready(peer, tokenizer_file("gpt2")).encode, snippets(length, size)
    with timed(len(texts)) as measurement:
        for text in texts:
            encode(text)
    measurement.digests = digests("ids", len(texts), lambda i: encode(texts[i]))
    return measurement


def pad_pairs(peer: str, size: int) -> Measurement:
    pad = ready(peer, tokenizer_file("bert-base-uncased")).padder(MAX_LENGTH)
    pairs = [(text[:QUESTION], text[QUESTION:]) for text in snippets(QUESTION + PASSAGE, size)]
    batches = [pairs[start : start + PAIRS] for start in range(0, len(pairs), PAIRS)]
    pad([("ready", "steady")])
    with timed(len(pairs) / PAIRS) as measurement:
        for batch in batches:
            pad(batch)
    measurement.digests = {"arrays": digest(pad(batches[0]))}
    return measurement


def decode_each(peer: str, tokenizer: str, size: int) -> Measurement:
    adapter = ready(peer, tokenizer_file(tokenizer))
    lists = [adapter.encode(text) for text in documents("english", size)]
    decode = adapter.decode
    decode([0])
    with timed(sum(map(len, lists))) as measurement:
        for ids in lists:
            decode(ids)
    measurement.digests = digests("text", len(lists), lambda i: decode(lists[i]))
    return measurement


def tiktoken_program(peer: str, encoding: str, length: int, size: int) -> Measurement:
    """The same program for both, with only its import changed."""
    os.environ["TIKTOKEN_CACHE_DIR"] = str(package_folder("litellm") / "tokenizers")
    tiktoken = importlib.import_module("tokenloom.tiktoken" if peer == OURS else "tiktoken")
    encode, texts = tiktoken.get_encoding(encoding).encode, snippets(length, size)
    encode("ready")
    with timed(len(texts)) as measurement:
        for text in texts:
            encode(text)
    measurement.digests = digests("ids", len(texts), lambda i: encode(texts[i]))
    return measurement


def rows(limit: int) -> Iterator[Row]:
    size = min(limit, 3 * MB)
    for length in (60, 1000):
        runs = [Run(encode_each, peer, length=length, size=size) for peer in PEERS]
        yield Row(f"calls/encode-{length}-characters/gpt2", "µs", runs, [Target(1.25, BEST)])
    runs = [Run(pad_pairs, peer, size=size) for peer in (OURS, NEXT, REFERENCE)]
    yield Row(f"calls/arrays-{PAIRS}-pairs/bert-base-uncased", "ms", runs, [Target(3, NEXT)])
    for tokenizer, peers in DECODERS.items():
        runs = [Run(decode_each, peer, tokenizer=tokenizer, size=size) for peer in peers]
        yield Row(f"calls/decode/{tokenizer}", "M tokens/s", runs, [Target(1.5, BEST)])
    for encoding in ("cl100k_base", "o200k_base"):
        for name, length, ratio in (("sentence", 60, 2), ("page", 3000, 5)):
            job = {"encoding": encoding, "length": length, "size": size}
            runs = [Run(tiktoken_program, peer, **job) for peer in (OURS, "tiktoken")]
            yield Row(f"calls/tiktoken-{name}/{encoding}", "µs", runs, [Target(ratio, "tiktoken")])
