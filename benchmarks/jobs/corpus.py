"""Packing a JSON Lines corpus into a file of ids: the rate, and the memory as the corpus grows."""

import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..adapters import ready
from ..data import CORPORA, corpus_file, tokenizer_file
from ..environments import OURS
from ..measure import timed
from ..rows import ALLOWANCE, MB, THREADS, Measurement, Row, Run, Target

MOST_MEMORY = 600 * MB
ALL = "all"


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


def _source(folder: str, corpus: str, size: int) -> Path:
    """A file with the first `size` bytes of a corpus, or of each if it is `ALL`."""
    with (source := Path(folder, "corpus.jsonl")).open("wb") as out:
        for name in CORPORA if corpus == ALL else [corpus]:
            with corpus_file(name).open("rb") as lines:
                out.write(lines.read(size) + lines.readline())
    return source


def pack(peer: str, tokenizer: str, corpus: str, size: int, cores: int = THREADS) -> Measurement:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    adapter = ready(peer, tokenizer_file(tokenizer))
    dtype = "uint16" if tokenizer == "gpt2" else "uint32"
    run = (_ours if peer == OURS else _gigatoken)(adapter, dtype)
    with tempfile.TemporaryDirectory() as name:
        source, folder = _source(name, corpus, size), Path(name, "out")
        folder.mkdir()
        with timed(source.stat().st_size) as measurement:
            files = run([source], folder)
        ids = zlib.crc32(b"".join(map(Path.read_bytes, files)))
    measurement.digests = {f"ids of {size} bytes": ids}
    measurement.allowance = MOST_MEMORY - (measurement.peak - measurement.growth)
    return measurement


def shuffle(_peer: str, tokenizer: str, corpus: str, size: int, **options: Any) -> Measurement:
    """The digest is of the documents in any order."""
    import tokenloom

    loaded = ready(OURS, tokenizer_file(tokenizer)).tokenizer
    with tempfile.TemporaryDirectory() as name:
        source, folder = _source(name, corpus, size), Path(name, "out")
        with timed(source.stat().st_size) as measurement:
            tokenloom.pack(loaded, [source], folder, format="megatron", **options)
        splits = ["train", "validation"] if "validation" in options else ["train"]
        packed = (ids for split in splits for ids in tokenloom.corpus.open(folder, split))
        measurement.digests = {f"documents of {size} bytes": sum(map(zlib.crc32, packed))}
    return measurement


def _beside_a_tenth(job: Callable[..., Measurement], limit: int, **options: Any) -> list[Run]:
    """No text comes twice, so new words keep arriving."""
    size, options = min(limit, 55 * MB), {"tokenizer": "gpt2", "corpus": ALL, **options}
    tenth = Run(job, OURS, label="a tenth", size=size // 10, **options)
    return [Run(job, OURS, size=size, **options), tenth]


def _shuffling(limit: int) -> Iterator[Row]:
    mixed = {"shuffle": True, "validation": 0.01}
    for tokenizer, corpus in (("gpt2", "english"), ("llama-3.1", "code")):
        job = {"tokenizer": tokenizer, "corpus": corpus, "size": limit}
        runs = [Run(shuffle, OURS, **job, **mixed), Run(shuffle, OURS, label="in order", **job)]
        yield Row(f"pack/shuffle/{tokenizer}/{corpus}", "MB/s", runs, [Target(1 / 1.5, "in order")])
    runs = _beside_a_tenth(shuffle, limit, **mixed)
    yield Row("pack/shuffle/memory/gpt2", "MB/s", runs, [Target(0.9, "a tenth", "peak")])


def rows(limit: int) -> Iterator[Row]:
    for tokenizer, corpus in (("gpt2", "english"), ("llama-3.1", "code")):
        job = {"tokenizer": tokenizer, "corpus": corpus, "size": limit}
        alone = Run(
            pack, OURS, label="one core", variables={"TOKENLOOM_THREADS": "1"}, cores=1, **job
        )
        runs = [Run(pack, OURS, **job), Run(pack, "gigatoken", **job), alone]
        yield Row(f"pack/{tokenizer}/{corpus}", "MB/s", runs, [Target(1.3, "gigatoken")])
    runs = _beside_a_tenth(pack, limit)
    targets = [Target(1, ALLOWANCE, "growth"), Target(0.9, "a tenth", "peak")]
    yield Row("pack/memory/gpt2", "MB/s", runs, targets)
    yield from _shuffling(limit)
