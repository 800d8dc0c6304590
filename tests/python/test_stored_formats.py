"""Files that earlier versions saved still open, and mean what they did.

Each folder in tests/cases/stored was written by the version that it is named for, and is never
changed. To add one after a format changes: python test_stored_formats.py
"""

import json
import pickle
import shutil
import tempfile
from pathlib import Path

import numpy
import pytest

import tokenloom
from tokenloom import BPE, BPETrainer, Tokenizer, WordCounts, pre_tokenizers

STORED = Path(__file__).resolve().parents[1] / "cases/stored"
LINES = ["low lower lowest\n", "new newer 雨\n", "low new\n"]
TEXT, TOKENS = "lower new<end>", ["low", "er", "Ġnew", "<end>"]
IDS = [15, 18, 20, 0]
PACKING = {"split": "line", "eos": "<end>", "shard_tokens": 12}


def untrained():
    tokenizer = Tokenizer(BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    options = {"special_tokens": ["<end>"], "initial_alphabet": [], "show_progress": False}
    return tokenizer, BPETrainer(min_frequency=2, **options)


def write_corpus(folder):
    (corpus := folder / "corpus.txt").write_bytes("".join(LINES).encode())
    return corpus


def move_input(folder, path, time):
    """A manifest records where its corpus was, and when that last changed."""
    manifest = json.loads((file := folder / "manifest.json").read_bytes())
    manifest["inputs"][0] |= {"path": str(path), "mtime_ns": time}
    file.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def store(folder):
    folder.mkdir(parents=True)
    tokenizer, trainer = untrained()
    counts = tokenizer.count_words_from_iterator(LINES, trainer)
    tokenizer.train_from_counts(counts, trainer)
    counts.save(folder / "counts.jsonl")
    tokenizer.save(folder / "tokenizer.json")
    objects = (tokenizer, tokenizer.encode(TEXT), counts)
    (folder / "objects.pickle").write_bytes(pickle.dumps(objects, protocol=4))
    with tempfile.TemporaryDirectory() as scratch:
        tokenloom.pack(tokenizer, write_corpus(Path(scratch)), folder / "pack", **PACKING)
    move_input(folder / "pack", "corpus.txt", 0)


@pytest.fixture(params=sorted(STORED.glob("*")), ids=lambda folder: folder.name)
def stored(request):
    return request.param


def test_a_tokenizer(stored):
    tokenizer = Tokenizer.from_file(stored / "tokenizer.json")
    encoding = tokenizer.encode(TEXT)
    assert (encoding.tokens, encoding.ids) == (TOKENS, IDS)
    assert tokenizer.decode(IDS) == "lower new"


@pytest.mark.filterwarnings("ignore:this is a debug build")
def test_word_counts(stored):
    counts, (tokenizer, trainer) = WordCounts.load(stored / "counts.jsonl"), untrained()
    assert (len(counts), counts.total(), counts["low"]) == (8, 11, 2)
    tokenizer.train_from_counts(counts, trainer)
    assert tokenizer.encode_ids(TEXT) == IDS


def test_pickles(stored):
    tokenizer, encoding, counts = pickle.loads((stored / "objects.pickle").read_bytes())
    assert tokenizer.encode_ids(TEXT) == encoding.ids == IDS
    assert (encoding.tokens, encoding.offsets[-1]) == (TOKENS, (9, 14))
    assert counts == WordCounts.load(stored / "counts.jsonl")


def test_a_packed_corpus_is_known_to_be_done(stored, tmp_path):
    tokenizer = Tokenizer.from_file(stored / "tokenizer.json")
    corpus, folder = write_corpus(tmp_path), shutil.copytree(stored / "pack", tmp_path / "pack")
    move_input(folder, corpus, corpus.stat().st_mtime_ns)
    result = tokenloom.pack(tokenizer, corpus, folder, **PACKING)
    assert result.resumed_shards == len(result.shards) > 1
    ids = numpy.concatenate([numpy.fromfile(s.files[0], result.dtype) for s in result.shards])
    assert tokenizer.decode(ids, skip_special_tokens=False) == "<end>".join([*LINES, ""])


if __name__ == "__main__":
    store(STORED / tokenloom.__version__)
