"""Packing a JSON Lines corpus into a file of ids: the rate, and the memory as the corpus grows."""

import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..adapters import ready
from ..data import corpus_file, tokenizer_file
from ..environments import OURS
from ..measure import timed
from ..rows import ALLOWANCE, MB, THREADS, Measurement, Row, Run, Target

MOST_MEMORY = 600 * MB


def _ours(adapter: Any, _dtype: str) -> Callable[[list[Path], Path], list[Path]]:
    pack = adapter.library.pack
    return lambda inputs, folder: [
        s.files[0] for s in pack(adapter.tokenizer, inputs, folder).shards
    ]


def _gigatoken(adapter: Any, dtype: str) -> Callable[[list[Path], Path], list[Path]]:
    """Its own reader, and then one write. It neither syncs the file nor sums it."""
    import awkward

    def pack(inputs: list[Path], folder: Path) -> list[Path]:
        rows = adapter.tokenizer.encode_files(adapter.library.JsonlFileSource([*map(str, inputs)]))
        awkward.to_numpy(awkward.flatten(rows)).astype(dtype, copy=False).tofile(folder / "ids.bin")
        return [folder / "ids.bin"]

    return pack


def pack(
    peer: str, tokenizer: str, corpus: str, size: int, copies: int = 1, cores: int = THREADS
) -> Measurement:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    adapter = ready(peer, tokenizer_file(tokenizer))
    dtype = "uint16" if tokenizer == "gpt2" else "uint32"
    run = (_ours if peer == OURS else _gigatoken)(adapter, dtype)
    with tempfile.TemporaryDirectory() as name, corpus_file(corpus).open("rb") as lines:
        source, folder = Path(name, "corpus.jsonl"), Path(name, "out")
        work = copies * source.write_bytes(lines.read(size) + lines.readline())
        folder.mkdir()
        with timed(work) as measurement:
            files = run([source] * copies, folder)
        if copies == 1:
            measurement.digests = {"ids": zlib.crc32(b"".join(map(Path.read_bytes, files)))}
    measurement.allowance = MOST_MEMORY - (measurement.peak - measurement.growth)
    return measurement


def shuffle(
    _peer: str, tokenizer: str, corpus: str, size: int, copies: int = 1, **options: Any
) -> Measurement:
    """The digest is of the documents in any order."""
    import tokenloom

    loaded = ready(OURS, tokenizer_file(tokenizer)).tokenizer
    with tempfile.TemporaryDirectory() as name, corpus_file(corpus).open("rb") as lines:
        source, folder = Path(name, "corpus.jsonl"), Path(name, "out")
        work = copies * source.write_bytes(lines.read(size) + lines.readline())
        with timed(work) as measurement:
            tokenloom.pack(loaded, [source] * copies, folder, format="megatron", **options)
        if copies == 1:
            splits = ["train", "validation"] if "validation" in options else ["train"]
            packed = (ids for split in splits for ids in tokenloom.corpus.open(folder, split))
            measurement.digests = {"documents": sum(map(zlib.crc32, packed))}
    return measurement


def _shuffling(limit: int) -> Iterator[Row]:
    mixed = {"shuffle": True, "validation": 0.01}
    for tokenizer, corpus in (("gpt2", "english"), ("llama-3.1", "code")):
        job = {"tokenizer": tokenizer, "corpus": corpus, "size": limit}
        runs = [Run(shuffle, OURS, **job, **mixed), Run(shuffle, OURS, label="in order", **job)]
        yield Row(f"pack/shuffle/{tokenizer}/{corpus}", "MB/s", runs, [Target(1 / 1.5, "in order")])
    job = {"tokenizer": "gpt2", "corpus": "english", "size": limit, **mixed}
    runs = [Run(shuffle, OURS, **job, copies=10), Run(shuffle, OURS, label="a tenth", **job)]
    yield Row("pack/shuffle/memory/gpt2", "MB/s", runs, [Target(0.9, "a tenth", "peak")])


def rows(limit: int) -> Iterator[Row]:
    for tokenizer, corpus in (("gpt2", "english"), ("llama-3.1", "code")):
        job = {"tokenizer": tokenizer, "corpus": corpus, "size": limit}
        alone = Run(
            pack, OURS, label="one core", variables={"TOKENLOOM_THREADS": "1"}, cores=1, **job
        )
        runs = [Run(pack, OURS, **job), Run(pack, "gigatoken", **job), alone]
        yield Row(f"pack/{tokenizer}/{corpus}", "MB/s", runs, [Target(1, "gigatoken")])
    job = {"tokenizer": "gpt2", "corpus": "english", "size": limit}
    runs = [Run(pack, OURS, **job, copies=10), Run(pack, OURS, label="a tenth", **job)]
    targets = [Target(1, ALLOWANCE, "growth"), Target(0.9, "a tenth", "peak")]
    yield Row("pack/memory/gpt2", "MB/s", runs, targets)
    yield from _shuffling(limit)
