"""Files that earlier versions saved still open, and mean what they did.

Each folder in tests/cases/stored was written by the version that it is named for, and is never
changed. To add one after a format changes: python test_stored_formats.py
"""

import copy
import json
import os
import pickle
import pickletools
import shutil
import subprocess
import sys
import tempfile
import typing
import warnings
from pathlib import Path
from unittest import mock

import numpy
import pytest

import pickled
import shards
import tokenloom
from stopping import interrupt, stop_at
from tokenloom import BPE, AutoTokenizer, BPETrainer, Tokenizer, WordCounts, models, pre_tokenizers
from tokenloom.corpus._shards import Layout

STORED = Path(__file__).resolve().parents[1] / "cases/stored"
LINES = ["low lower lowest\n", "new newer 雨\n", "low new\n"]
TEXT, TOKENS = "lower new<end>", ["low", "er", "Ġnew", "<end>"]
IDS = [15, 18, 20, 0]
TEMPLATE = "{{ messages[0].content }}{{ eos_token }}"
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
    """A manifest or a journal records where its corpus was, and when that last changed."""
    (file,) = folder.glob("manifest.*")
    head, end = json.JSONDecoder().raw_decode(text := file.read_text(encoding="utf-8"))
    head["inputs"][0] |= {"path": str(path), "mtime_ns": time}
    indent = 2 if file.suffix == ".json" else None
    file.write_text(json.dumps(head, indent=indent) + text[end:], encoding="utf-8")


def store_compiled(tokenizer, folder):
    """One file for each kind of model, beside the `tokenizer.json` that it must stay equal to."""
    folder.mkdir()
    vocab = {"?": 0, "low": 1, "##er": 2, "er": 3, "new": 5}
    scored = [(token, -len(token) / 3) for token in vocab]
    kinds = [kind(vocab, unk_token="?") for kind in (models.WordPiece, models.WordLevel)]
    others = [*map(Tokenizer, [*kinds, models.Unigram(scored, 0)])]
    for other in others:
        other.pre_tokenizer = pre_tokenizers.Whitespace()
        other.add_special_tokens(["<end>"])
    (tokenizer := copy.deepcopy(tokenizer)).model.ignore_merges = True  # For one more table.
    for each in [tokenizer, *others]:
        each.eos_token, each.chat_template = "<end>", TEMPLATE
        each.save(path := folder / f"{type(each.model).__name__}.json")
        each.save_compiled(path.with_suffix(".loom"))


def store(folder):
    folder.mkdir(parents=True)
    tokenizer, trainer = untrained()
    counts = tokenizer.count_words_from_iterator(LINES, trainer)
    tokenizer.train_from_counts(counts, trainer)
    counts.save(folder / "counts.jsonl")
    tokenizer.save(folder / "tokenizer.json")
    store_compiled(tokenizer, folder / "compiled")
    objects = (tokenizer, tokenizer.encode(TEXT), counts)
    (folder / "objects.pickle").write_bytes(pickle.dumps(objects, protocol=4))
    (folder / "classes.pickle").write_bytes(pickle.dumps(pickled.samples(folder), protocol=4))
    with tempfile.TemporaryDirectory() as scratch:
        corpus, stop = write_corpus(Path(scratch)), stop_at(2, interrupt)
        tokenloom.pack(tokenizer, corpus, folder / "pack", **PACKING)
        with pytest.raises(KeyboardInterrupt):
            tokenloom.pack(tokenizer, corpus, folder / "stopped", progress=stop, **PACKING)
    for name in ("pack", "stopped"):
        move_input(folder / name, "corpus.txt", 0)


@pytest.fixture(params=sorted(STORED.glob("*")), ids=lambda folder: folder.name)
def stored(request):
    return request.param


def test_a_tokenizer(stored):
    tokenizer = Tokenizer.from_file(stored / "tokenizer.json")
    encoding = tokenizer.encode(TEXT)
    assert (encoding.tokens, encoding.ids) == (TOKENS, IDS)
    assert tokenizer.decode(IDS) == "lower new"


def test_compiled_tokenizers(tmp_path):
    store_compiled(Tokenizer.from_file(STORED / "0.1.0/tokenizer.json"), tmp_path / "compiled")
    for path in [*STORED.glob("*/compiled/*.loom"), *tmp_path.glob("compiled/*.loom")]:
        loaded = AutoTokenizer.from_pretrained(path)
        twin = Tokenizer.from_file(path.with_suffix(".json"))
        assert loaded.to_str() == twin.to_str()
        chat = [{"role": "user", "content": "lower new"}]
        assert loaded.apply_chat_template(chat) == twin.encode_ids(TEXT)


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


@pytest.fixture(scope="module")
def samples():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tokenloom.TokenloomWarning)
        return pickled.samples(STORED / "0.1.0")


def assert_alike(read, samples):
    tokenizer = samples["Tokenizer"]
    for name, each in read.items():
        assert type(each) is type(samples[name]), name
        fresh = copy.copy(samples[name])
        assert pickled.behaviour(each, tokenizer) == pickled.behaviour(fresh, tokenizer), name


def test_a_pickle_of_every_class(stored, samples):
    read = pickle.loads((stored / "classes.pickle").read_bytes())
    assert len(read) >= 105
    assert_alike(read, samples)


@pytest.mark.parametrize("path", ["_auto\nAutoTokenizer", "corpus._records\nBadRecord"])
def test_an_old_path_is_found_before_the_package_is_imported(path):
    program = f"import pickle; pickle.loads({f'ctokenloom.{path}{chr(10)}.'.encode()})"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_new_pickles_name_public_paths_only(samples):
    # This protocol spells each path out, and a nested class as its owner and its name.
    steps = pickletools.genops(pickle.dumps(samples, protocol=3))
    paths = {path for step, path, _ in steps if step.name == "GLOBAL" and "tokenloom" in path}
    assert len(paths) > 100
    assert not [path for path in paths if "._" in path or " _" in path]
    assert_alike(pickle.loads(pickle.dumps(samples)), samples)


@pytest.mark.parametrize("name", ["BadRecord", "PackProgress", "PackResult", "Shard"])
def test_a_public_path_leaves_the_fields_types_readable(samples, name):
    assert typing.get_type_hints(type(samples[name]))


def restored(stored, name, tmp_path):
    """A stored job's tokenizer, corpus and folder, as if it had run here."""
    corpus, folder = write_corpus(tmp_path), shutil.copytree(stored / name, tmp_path / name)
    move_input(folder, corpus, corpus.stat().st_mtime_ns)
    return Tokenizer.from_file(stored / "tokenizer.json"), corpus, folder


def test_a_packed_corpus_is_known_to_be_done(stored, tmp_path):
    tokenizer, corpus, folder = restored(stored, "pack", tmp_path)
    result = tokenloom.pack(tokenizer, corpus, folder, **PACKING)
    assert result.resumed_shards == len(result.shards) > 1
    ids = numpy.concatenate([numpy.fromfile(s.files[0], result.dtype) for s in result.shards])
    assert tokenizer.decode(ids, skip_special_tokens=False) == "<end>".join([*LINES, ""])


def test_a_stopped_job_goes_on(stored, tmp_path):
    tokenizer, corpus, folder = restored(stored, "stopped", tmp_path)
    with mock.patch.object(Layout, "write", autospec=True, side_effect=Layout.write) as write:
        assert tokenloom.pack(tokenizer, corpus, folder, **PACKING).resumed_shards == 2
    assert write.call_count == 1
    tokenloom.pack(tokenizer, corpus, tmp_path / "fresh", **PACKING)
    assert shards.contents(folder) == shards.contents(tmp_path / "fresh")


@pytest.mark.filterwarnings("ignore:.*is written again")
@pytest.mark.parametrize(("name", "kept"), [("pack", 2), ("stopped", 1)])
def test_shards_are_kept_after_one_is_lost_and_the_corpus_moved(stored, tmp_path, name, kept):
    tokenizer, corpus, folder = restored(stored, name, tmp_path)
    (folder / "shard-000001.bin").unlink()
    corpus = corpus.rename(tmp_path / "moved.txt")
    assert tokenloom.pack(tokenizer, corpus, folder, **PACKING).resumed_shards == kept
    tokenloom.pack(tokenizer, corpus, tmp_path / "fresh", **PACKING)
    assert shards.contents(folder) == shards.contents(tmp_path / "fresh")


def test_an_edit_to_a_packed_corpus_is_noticed(stored, tmp_path):
    tokenizer, corpus, folder = restored(stored, "pack", tmp_path)
    os.utime(folder / "manifest.json", (1, 1))
    status = corpus.stat()
    corpus.write_bytes(corpus.read_bytes().replace(b"new newer", b"low lower"))
    os.utime(corpus, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(tokenloom.OptionError, match=r"corpus\.txt has changed"):
        tokenloom.pack(tokenizer, corpus, folder, **PACKING)


if __name__ == "__main__":
    store(STORED / tokenloom.__version__)
