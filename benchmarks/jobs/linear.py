"""Input that makes a careless tokenizer quadratic.

Ten times the input may take twenty times as long, and no longer than tokenizers 1.0 takes.
Version 0.23 panics or runs for hours on some of it, so it is left out.
"""

import random
import string
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from ..adapters import ADAPTERS, ready
from ..data import documents, tokenizer_file
from ..environments import NEXT, OURS
from ..measure import digest, timed
from ..rows import MB, Measurement, Row, Run, Target, Unit

TENTH = "a tenth of the input"
#: One tokenizer for each family of models.
TOKENIZERS = ("llama-3.1", "mistral-7b", "bert-base-uncased", "xlm-roberta-base")


def random_letters(size: int) -> str:
    return "".join(random.Random(0).choices(string.ascii_lowercase, k=size))


def chinese(size: int) -> str:
    """The ideographs of the multilingual corpus, with nothing between them."""
    text = "".join(documents("multilingual", 10 * MB))
    ideographs = "".join(c for c in text if "\u4e00" <= c <= "\u9fff")
    count = size // 3
    return (ideographs * (count // len(ideographs) + 1))[:count]


TEXTS: dict[str, Callable[[int], str]] = {
    "one-letter": lambda size: "a" * size,
    "spaces": lambda size: " " * size,
    "random-letters": random_letters,
    "chinese": chinese,
}


def encode_run(peer: str, tokenizer: str, kind: str, size: int) -> Measurement:
    import numpy as np

    adapter, text = ready(peer, tokenizer_file(tokenizer)), TEXTS[kind](size)
    with timed(size) as measurement:
        batch = adapter.batch([text])
    ids = np.array(adapter.row(batch, 0), np.uint32)
    measurement.digests = {f"ids of {size} bytes": zlib.crc32(ids)}
    return measurement


def add_tokens(peer: str, size: int) -> Measurement:
    """Add `size` tokens, then encode a text that has each of them."""
    library = ADAPTERS[peer](path := tokenizer_file("gpt2")).library
    tokenizer, letters = library.Tokenizer.from_file(str(path)), random_letters(10 * size)
    tokens = [letters[start : start + 10] for start in range(0, len(letters), 10)]
    text = " and ".join(tokens)
    with timed(size) as measurement:
        tokenizer.add_tokens(tokens)
        ids = (tokenizer.compile() if peer == NEXT else tokenizer).encode(text).ids
    measurement.digests = {f"ids of {size} tokens": digest(ids)}
    return measurement


def stream(peer: str, token: str | None, size: int) -> Measurement:
    """Step through `size` ids: of English, or else of `token` again and again."""
    adapter = ready(peer, tokenizer_file("mistral-7b"))
    if token is None:
        ids = adapter.encode("".join(documents("english", 5 * size)))[:size]
    else:
        ids = [adapter.tokenizer.token_to_id(token)] * size
    if peer == NEXT:
        step = adapter.library.decoders.DecodeStream(adapter.tokenizer, None, True).step
    else:
        step = adapter.tokenizer.decode_stream().step
    with timed(len(ids), touch=False) as measurement:
        pieces = list(map(step, ids))
    measurement.digests = {f"text of {size} ids": digest("".join(filter(None, pieces)))}
    return measurement


def row(
    name: str, unit: Unit, job: Callable[..., Measurement], size: int, peer: bool, **more: Any
) -> Row:
    runs = [Run(job, OURS, size=size, **more), Run(job, OURS, label=TENTH, size=size // 10, **more)]
    targets = [Target(0.5, TENTH)]
    if peer:
        runs.append(Run(job, NEXT, size=size, **more))
        targets.append(Target(1, NEXT))
    return Row(f"linear/{name}", unit, runs, targets)


def rows(limit: int) -> Iterator[Row]:
    size = min(limit, 10 * MB)
    for name in TOKENIZERS:
        for kind in TEXTS:
            yield row(f"{kind}/{name}", "MB/s", encode_run, size, True, tokenizer=name, kind=kind)
    yield row("added-tokens/gpt2", "µs", add_tokens, size // 100, True)
    for kind, token in (("text", None), ("invalid-bytes", "<0xF0>"), ("special-tokens", "<s>")):
        yield row(f"stream-of-{kind}/mistral-7b", "µs", stream, size // 10, not token, token=token)
