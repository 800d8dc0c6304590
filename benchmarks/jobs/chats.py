"""Turning stored conversations into ids, beside transformers under `datasets.map`."""

import itertools
import json
import random
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..data import documents, tokenizer_folder
from ..environments import OURS
from ..measure import timed
from ..rows import MB, THREADS, Measurement, Row, Run, Target

PEER = "datasets"
#: The peer takes a minute for each 100 MB.
MOST_BYTES = 50 * MB


def write_chats(path: Path, size: int) -> int:
    """English, as one to three exchanges with questions of 50 to 500 characters and answers of
    200 to 2,000. Returns the size of the file."""
    rng, text, end = random.Random(0), "".join(documents("english", size)), 0
    with path.open("w", encoding="utf-8") as file:
        while end < len(text):
            messages = []
            for _ in range(rng.randint(1, 3)):
                for role, lengths in (("user", (50, 500)), ("assistant", (200, 2000))):
                    start, end = end, end + rng.randint(*lengths)
                    messages.append({"role": role, "content": text[start:end]})
            file.write(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")
    return path.stat().st_size


def _digests(columns: list[Any]) -> dict[str, int]:
    checksum = 0
    for rows in itertools.chain.from_iterable(column.chunks for column in columns):
        checksum = zlib.crc32(rows.flatten().to_numpy().astype("int32"), checksum)
    return {"ids": checksum, "rows": sum(map(len, columns))}


def pack(_peer: str, tokenizer: str, size: int, sequence_length: int | None = None) -> Measurement:
    """From the JSON Lines to synced shards, with labels."""
    import pyarrow.parquet

    import tokenloom

    loaded = tokenloom.AutoTokenizer.from_pretrained(tokenizer_folder(tokenizer))
    with tempfile.TemporaryDirectory() as name:
        source, folder = Path(name, "chats.jsonl"), Path(name, "out")
        with timed(write_chats(source, size)) as measurement:
            done = tokenloom.pack(
                loaded, source, folder, chat=True, sequence_length=sequence_length
            )
        if sequence_length is None:
            tables = (pyarrow.parquet.read_table(shard.files[0]) for shard in done.shards)
            measurement.digests = _digests([table["input_ids"] for table in tables])
    return measurement


def map_dataset(_peer: str, tokenizer: str, size: int) -> Measurement:
    """Only the ids, in batches, from a data set that is loaded already."""
    import datasets
    import transformers

    loaded = transformers.AutoTokenizer.from_pretrained(tokenizer_folder(tokenizer))

    def encode(batch: dict[str, Any]) -> dict[str, Any]:
        return {"input_ids": loaded.apply_chat_template(batch["messages"], return_dict=False)}

    with tempfile.TemporaryDirectory() as name:
        work = write_chats(source := Path(name, "chats.jsonl"), size)
        chats = datasets.Dataset.from_json(str(source), cache_dir=name)
        with timed(work) as measurement:
            done = chats.map(encode, batched=True, num_proc=THREADS, remove_columns="messages")
        measurement.digests = _digests([done.data.column("input_ids")])
    return measurement


def rows(limit: int) -> Iterator[Row]:
    for tokenizer in ("qwen3", "llama-3.1"):
        job = {"tokenizer": tokenizer, "size": min(limit, MOST_BYTES)}
        runs = [
            Run(pack, OURS, **job),
            Run(map_dataset, PEER, **job),
            Run(pack, OURS, label="in rows of 4,096", sequence_length=4096, **job),
        ]
        yield Row(f"chats/{tokenizer}/english", "MB/s", runs, [Target(20, PEER)])
