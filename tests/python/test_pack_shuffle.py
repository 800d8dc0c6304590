"""Packing in another order: shuffling, and setting documents aside for validation."""

import gzip
import hashlib
import itertools
import json
import os
import shutil
import tracemalloc

import numpy as np
import pytest

import shards
import tiny
import tokenloom
from command_line import run
from stopping import interrupt, is_killed_at, stop_at
from tokenloom import AutoTokenizer, CorpusError, OptionError, TokenloomWarning, corpus, pack
from tokenloom._reader import text_lines
from tokenloom.corpus import _chunk_encoder, _dealing, _dealt_run, _piles

TEXTS = [f"{number} {text}" for number, text in enumerate(shards.texts(300))]
BOTH = {"shuffle": True, "validation": 0.2}
KINDS = [BOTH, {"validation": 0.2}, BOTH | {"sequence_length": 64, "format": "megatron"}]


def limit(monkeypatch, pile, run, block):
    for module in (_dealing, _dealt_run):
        monkeypatch.setattr(module, "PILE_TOKENS", pile)
    monkeypatch.setattr(_piles, "RUN_BYTES", run)
    monkeypatch.setattr(_dealing, "_BLOCK_BYTES", block)
    monkeypatch.setattr(_dealing, "_LARGEST_SECTION", block)


@pytest.fixture(autouse=True)
def small_piles(monkeypatch):
    monkeypatch.setattr(text_lines, "CHUNK_BYTES", 1500)
    limit(monkeypatch, pile=4000, run=3000, block=3000)


@pytest.fixture
def inputs(tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.jsonl").write_bytes(b"?\n" + shards.json_lines(TEXTS[:100]))
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(shards.json_lines(TEXTS[100:200])))
    (folder / "c.jsonl").write_bytes(shards.json_lines(TEXTS[200:]) + b"{}\n")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def job(inputs, tmp_path):
    def run(output="out", source=inputs, **options):
        options = {"shard_tokens": 2000, "skip_bad": True} | options
        return pack(tiny.byte_level(), source, tmp_path / output, **options)

    return run


@pytest.fixture
def encoded(monkeypatch):
    """Gets an item for each chunk that is encoded."""
    chunks, encode = [], _chunk_encoder.ChunkEncoder.__call__
    monkeypatch.setattr(
        _chunk_encoder.ChunkEncoder, "__call__", lambda *given: chunks.append(1) or encode(*given)
    )
    return chunks


def texts_of(result, split="train"):
    opened = corpus.open(result.manifest.parent, split)
    return opened.tokenizer.decode_batch([*opened])


def order_of(result, split="train"):
    return [*map(TEXTS.index, texts_of(result, split))]


def plain_key(seed, number):
    """This must hold for any release, so that a job can be repeated years later."""
    salt = int.from_bytes(hashlib.sha256(f"order {seed}".encode()).digest()[:8], "little")
    key = (salt + number * 0x9E3779B97F4A7C15) % 2**64
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
    return key ^ key >> 31


def test_each_document_is_there_once_in_an_order_that_only_the_seed_decides(job, tmp_path):
    order = order_of(result := job(shuffle=True, seed=7))
    assert order == sorted(range(len(TEXTS)), key=lambda number: plain_key(7, number))
    assert [record.line for record in result.skipped] == [1, 101]
    assert abs(np.corrcoef(order, range(len(order)))[0, 1]) < 0.2
    assert abs(np.corrcoef(order[1:], order[:-1])[0, 1]) < 0.2
    assert order_of(job("other", shuffle=True, seed=8)) != order

    (whole := tmp_path / "whole.jsonl").write_bytes(shards.json_lines(TEXTS))
    for format in ("llmc", "megatron", "parquet"):
        options = {"shuffle": True, "seed": 7, "format": format, "shard_tokens": 9000}
        assert order_of(job(format, whole, **options)) == order


def test_every_order_is_as_likely_as_another():
    deals = (_dealing.Deal(True, seed, 0) for seed in range(2400))
    orders = [tuple(deal.keys(0, 4).argsort()) for deal in deals]
    counts = np.array([*map(orders.count, itertools.permutations(range(4)))])
    # Chi-squared with 23 degrees of freedom passes 50 once in a thousand times.
    assert ((counts - 100) ** 2 / 100).sum() < 50


def test_keys_are_sorted_even_if_only_their_lowest_bits_differ():
    random = _dealing.Deal(True, 0, 0).keys(0, 1000)
    for keys in (random, random[:1], random >> np.uint64(30), np.array([2**64 - 1, 3, 2, 0], "u8")):
        assert _dealing._order(keys).tolist() == keys.argsort().tolist()


def test_validation_takes_its_share_and_leaves_the_order_alone(job):
    result, shuffled = job(validation=0.2), job("shuffled", **BOTH)
    train, aside = order_of(result), order_of(result, "validation")
    assert (sorted(train + aside), train, aside) == ([*range(300)], sorted(train), sorted(aside))
    assert 40 < len(aside) < 80
    assert sorted(order_of(shuffled, "validation")) == aside != order_of(shuffled, "validation")
    assert order_of(job("other", validation=0.2, seed=1), "validation") != aside

    assert (result.documents, result.validation[0].files[0].name) == (
        len(train),
        "validation-000000.bin",
    )
    manifest = json.loads(result.manifest.read_text())
    assert (manifest["documents"], manifest["validation"]["documents"]) == (len(train), len(aside))


def test_copies_of_a_document_are_spread_out_within_one_split(job, tmp_path):
    (source := tmp_path / "copies.jsonl").write_bytes(shards.json_lines(sorted(TEXTS[:50] * 6)))
    train = texts_of(result := job(source=source, **BOTH))
    assert not set(train) & set(texts_of(result, "validation"))
    assert sum(a == b for a, b in itertools.pairwise(train)) < 20


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_no_size_and_no_number_of_threads_changes_a_byte(job, tmp_path, monkeypatch, options):
    job("usual", **options)
    # With the smallest, most sections are filed again.
    for threads, sizes in ((1, (1 << 25, 1 << 23, 1 << 21)), (5, (3000, 1, 100))):
        limit(monkeypatch, *sizes)
        try:
            tokenloom.set_threads(threads)
            job(str(threads), **options)
        finally:
            tokenloom.set_threads(None)
        assert shards.contents(tmp_path / str(threads)) == shards.contents(tmp_path / "usual")


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_a_job_goes_on_from_anywhere(job, out, tmp_path, encoded, monkeypatch, options):
    steps = []
    whole = job("whole", progress=steps.append, **options)
    for field in ("bytes_done", "tokens", "shards"):
        assert (values := [getattr(step, field) for step in steps]) == sorted(values)
    count, chunks = len(whole.shards) + len(whole.validation), len(encoded)

    with pytest.raises(KeyboardInterrupt):
        job(progress=lambda now: now.documents > 250 and interrupt(), **options)
    encoded.clear()
    limit(monkeypatch, pile=4000, run=3000, block=400)
    for shard in range(1, count, 2):
        with pytest.raises(KeyboardInterrupt):
            job(progress=stop_at(shard, interrupt), **options)
    assert job(**options).resumed_shards >= count - 2
    assert 0 < len(encoded) < 0.6 * chunks
    assert shards.contents(out) == shards.contents(tmp_path / "whole")


@pytest.mark.filterwarnings("ignore::tokenloom.TokenloomWarning", "ignore::DeprecationWarning")
def test_kill_9_before_any_step_on_disk_loses_nothing(job, tmp_path, monkeypatch):
    limit(monkeypatch, pile=10_000, run=1 << 20, block=1 << 20)
    options = BOTH | {"shard_tokens": 10**6, "eos": 255}
    job("whole", **options)
    for step in itertools.count():
        if not is_killed_at(step, lambda step=step: job(str(step), **options)):
            break
        job(str(step), **options)
        assert shards.contents(tmp_path / str(step)) == shards.contents(tmp_path / "whole")
    assert step > 20


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_only_lost_shards_are_written_again(job, out, encoded, options):
    result, whole = job(**options), shards.contents(out)
    encoded.clear()
    assert (job(**options).skipped, encoded) == (result.skipped, [])
    for shard in (result.shards[1], result.shards[-1], result.validation[0], result.validation[-1]):
        shard.files[0].unlink(missing_ok=True)
    with pytest.warns(TokenloomWarning, match="is written again"):
        assert job(**options).resumed_shards >= len(result.shards) - 2
    assert shards.contents(out) == whole


def test_a_damaged_pile_is_written_again(job, out, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        job(progress=stop_at(1, interrupt), **BOTH)
    (out / ".tokenloom-piles/shard-000001.bin").write_bytes(b"")
    with pytest.warns(TokenloomWarning, match="is written again"):
        job(**BOTH)
    job("whole", **BOTH)
    assert shards.contents(out) == shards.contents(tmp_path / "whole")


@pytest.mark.filterwarnings("ignore:some shards .* are out of date")
@pytest.mark.parametrize("stop", [lambda now: now.documents > 250, lambda now: now.shards > 2])
def test_a_changed_input_starts_a_job_again(job, inputs, out, tmp_path, stop):
    with pytest.raises(KeyboardInterrupt):
        job(progress=lambda now: stop(now) and interrupt(), **BOTH)
    (inputs / "b.jsonl.gz").write_bytes(gzip.compress(shards.json_lines(TEXTS[101:200])))
    assert job(**BOTH).resumed_shards == 0
    job("fresh", **BOTH)
    assert shards.contents(out) == shards.contents(tmp_path / "fresh")


@pytest.mark.parametrize("word", [b"dog", b"tiger"])
def test_a_finished_pack_is_replaced_only_when_told(job, inputs, out, tmp_path, word):
    count = len(job(shuffle=True).shards)
    os.utime(inputs / "a.jsonl")
    assert job(shuffle=True).resumed_shards == count
    before, path = shards.contents(out), inputs / "c.jsonl"
    with pytest.raises(OptionError, match="seed was 0, and is now 1"):
        job(shuffle=True, seed=1)
    path.write_bytes(path.read_bytes().replace(b"cat", word, 1))
    with pytest.raises(OptionError, match=r"c\.jsonl has changed"):
        job(shuffle=True)
    assert shards.contents(out) == before
    job(shuffle=True, overwrite=True), job("fresh", shuffle=True)
    assert shards.contents(out) == shards.contents(tmp_path / "fresh")


def test_a_bad_record_stops_a_job_until_it_is_skipped(job):
    with pytest.raises(CorpusError, match=r"a\.jsonl:1"):
        job(skip_bad=False, **BOTH)
    assert len(job(**BOTH).skipped) == 2


def test_piles_that_another_job_left_are_pointed_out(job):
    with pytest.raises(KeyboardInterrupt):
        job(progress=lambda now: now.documents > 250 and interrupt(), **BOTH)
    with pytest.warns(TokenloomWarning, match=r"\.tokenloom-piles holds an unfinished job"):
        job()


def test_memory_does_not_grow_with_the_corpus(job, tmp_path, monkeypatch):
    monkeypatch.setattr(text_lines, "CHUNK_BYTES", 50_000)
    limit(monkeypatch, pile=400_000, run=400_000, block=100_000)
    peaks = []
    for copies in (1, 400, 4000):
        (source := tmp_path / "long.txt").write_text(("the cat sat " * 100 + "\n") * copies)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        tracemalloc.start()
        job(source=source, split="line", shuffle=True, shard_tokens=10**8)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_conversations_are_shuffled_whole_and_datasets_finds_each_split(job, tmp_path, out):
    datasets = pytest.importorskip("datasets")
    tokenizer = AutoTokenizer.from_str(tiny.byte_level().to_str())
    options = {"chat": True, "chat_template": "{% for m in messages %}{{ m.content }};{% endfor %}"}
    chats = ({"id": id, "prompt": "?", "completion": text} for text in TEXTS for id in (1, 2))
    records = (json.dumps(chat) + "\n" for chat in chats)
    (source := tmp_path / "chats.jsonl").write_text("".join(records))
    pack(tokenizer, source, out, **options, **BOTH)
    loaded = datasets.load_dataset(str(out), cache_dir=tmp_path / "cache")
    count = len(loaded["validation"])
    assert 80 < count < 160
    rows = [*loaded["train"], *loaded["validation"]]
    found = [tokenizer.decode([id for id in row["labels"] if id >= 0])[:-1] for row in rows]
    assert found[0] != found[1]
    assert sorted(found) == sorted(TEXTS * 2)
    assert not set(found[:-count]) & set(found[-count:])


@pytest.mark.parametrize("share", [-0.1, 1, 5, float("nan")])
def test_a_share_that_is_none(job, out, share):
    with pytest.raises(OptionError, match="must be a share below 1"):
        job(validation=share)
    assert not out.exists()


def test_a_split_without_documents(job, out):
    with pytest.raises(CorpusError, match="takes every document, of 300 in all"):
        job("all", validation=0.999999)
    with pytest.warns(TokenloomWarning, match="no document fell to validation"):
        assert job(validation=1e-9).documents == 300
    assert len(corpus.open(out, "validation")) == 0
    with pytest.warns(TokenloomWarning, match="seed does nothing without shuffle"):
        job("seeded", seed=1)


def test_the_command_takes_a_pipe(job, tmp_path, out):
    tiny.byte_level().save(path := tmp_path / "tokenizer.json")
    command = ("pack", "-t", path, "--input-format", "jsonl", "-o", out, "--shuffle", "--seed", 3)
    done = run(*command, "--validation", "0.2", stdin=shards.json_lines(TEXTS))
    expected = job("python", seed=3, shard_tokens=10**8, **BOTH)
    assert f"Set aside {expected.validation[0].documents} more documents" in done.err
    for shard in (*expected.shards, *expected.validation):
        assert (out / shard.files[0].name).read_bytes() == shard.files[0].read_bytes()
