"""Small corpora, and readers for each shard format that share no code with the writers."""

import json
import random
import struct

import numpy as np
import pyarrow.parquet

WORDS = ["the", "cat", "sat", "雨", "é", '"', "\\", "\n", "😁", "\u2028", "\0"]


def texts(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.choice([0, 1, 5, 12, 40]))) for _ in range(count)]


def json_lines(texts, **options):
    return "".join(json.dumps({"id": 1, "text": text}, **options) + "\n" for text in texts).encode()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def read_llmc(path):
    header = np.fromfile(path, "<i4", 256)
    dtype = {(20240520, 1): "<u2", (20240801, 7): "<u4"}[tuple(header[:2])]
    ids = np.fromfile(path, dtype, offset=1024)
    assert header[2:].tolist() == [len(ids)] + [0] * 253
    return ids.tolist()


def read_megatron(path):
    index, data = path.with_suffix(".idx").read_bytes(), path.read_bytes()
    magic, version, code, count, documents = struct.unpack_from("<9sQBQQ", index)
    assert (magic, version, documents) == (b"MMIDIDX\0\0", 1, count + 1)
    lengths = np.frombuffer(index, "<i4", count, 34)
    places = np.frombuffer(index, "<i8", count, 34 + 4 * count)
    assert np.frombuffer(index, "<i8", -1, 34 + 12 * count).tolist() == [*range(count + 1)]
    dtype = {8: "<u2", 4: "<i4"}[code]
    assert len(data) == lengths.sum() * np.dtype(dtype).itemsize
    return [
        np.frombuffer(data, dtype, *pair).tolist() for pair in zip(lengths, places, strict=True)
    ]


def read_documents(result, format):
    """Each document's ids, from a format that keeps documents apart."""
    paths = [shard.files[0] for shard in result.shards]
    if format == "megatron":
        return [ids for path in paths for ids in read_megatron(path)]
    return [ids for p in paths for ids in pyarrow.parquet.read_table(p)["input_ids"].to_pylist()]


def read_ids(result, format):
    """Every id, in order."""
    paths = [shard.files[0] for shard in result.shards]
    match format:
        case "raw":
            parts = [np.fromfile(path, result.dtype).tolist() for path in paths]
        case "llmc":
            parts = map(read_llmc, paths)
        case _:
            parts = read_documents(result, format)
    return [id for part in parts for id in part]
