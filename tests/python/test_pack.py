"""Packing: each format's layout, the same bytes however a job runs, and safety in its folder."""

import errno
import gzip
import hashlib
import itertools
import json
import os
import resource
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import data
import shards
import tiny
import tokenloom
from stopping import exit_code_of, interrupt, is_killed_at, stop_at
from tokenloom import (
    CorpusError,
    FileError,
    OptionError,
    Tokenizer,
    TokenloomWarning,
    models,
    pack,
    pre_tokenizers,
)
from tokenloom._reader import parquet, text_lines
from tokenloom.corpus import _formats, _shards

FORMATS = ["raw", "llmc", "megatron", "parquet"]
TEXTS = shards.texts(90)
EOS = 256


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    for module in (text_lines, parquet):
        monkeypatch.setattr(module, "CHUNK_BYTES", 700)
    monkeypatch.setattr(_formats.Parquet, "_GROUP_TOKENS", 200)


@pytest.fixture
def tokenizer():
    tokenizer = tiny.byte_level()
    tokenizer.add_special_tokens(["<eos>"])
    return tokenizer


@pytest.fixture
def inputs(tmp_path):
    """`TEXTS` in three formats, with a bad record in each."""
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.jsonl").write_bytes(b"{}\n" + shards.json_lines(TEXTS[:30]))
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(shards.json_lines(TEXTS[30:60]) + b"?"))
    column = [*TEXTS[60:75], None, *TEXTS[75:]]
    pq.write_table(pa.table({"text": column}), folder / "c.parquet", row_group_size=8)
    return folder


@pytest.fixture
def job(tokenizer, inputs, tmp_path):
    def run(output="out", **options):
        options = {"eos": "<eos>", "shard_tokens": 700, "skip_bad": True} | options
        return pack(tokenizer, inputs, tmp_path / output, **options)

    return run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("format", FORMATS)
def test_shards_hold_whole_documents_in_order(job, tokenizer, format):
    result = job(format=format, bos=7, shard_tokens=100)
    expected = [[7, *tokenizer.encode_ids(text), EOS] for text in TEXTS]
    assert shards.read_ids(result, format) == [*itertools.chain(*expected)]
    if format in ("megatron", "parquet"):
        assert shards.read_documents(result, format) == expected

    lengths = [*map(len, expected)]
    assert max(lengths) > 100
    for shard in result.shards:
        own, lengths = lengths[: shard.documents], lengths[shard.documents :]
        assert shard.tokens == sum(own)
        assert shard.tokens <= 100 or shard.documents == 1
        assert not lengths or shard.tokens + lengths[0] > 100


@pytest.mark.parametrize("format", ["megatron", "parquet"])
def test_an_empty_document_keeps_its_place(job, tokenizer, format):
    assert "" in TEXTS
    found = shards.read_documents(job(format=format, eos=None, shard_tokens=1), format)
    assert found == [*map(tokenizer.encode_ids, TEXTS)]


@pytest.mark.parametrize(
    ("format", "highest", "dtype"),
    [
        *((format, 65_535, "uint16") for format in ("raw", "llmc", "parquet")),
        *((format, 65_536, "uint32") for format in ("raw", "llmc", "parquet")),
        ("megatron", 65_498, "uint16"),
        ("megatron", 65_499, "int32"),
    ],
)
def test_the_width_follows_the_highest_id_and_not_the_count(tmp_path, out, format, highest, dtype):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": highest - 1}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_tokens(["c"])
    (tmp_path / "a.txt").write_text("a b c")
    result = pack(tokenizer, tmp_path / "a.txt", out, format=format)
    assert (result.dtype, shards.read_ids(result, format)) == (dtype, [0, highest - 1, highest])


def test_the_tokenizers_own_settings_are_neither_used_nor_changed(tmp_path, out):
    tokenizer = tiny.bert()
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=9)
    before = tokenizer.to_str()
    (tmp_path / "a.txt").write_text("the cats sat")
    ids = shards.read_ids(pack(tokenizer, tmp_path / "a.txt", out), "raw")
    assert ids == [tiny.THE, tiny.CAT, tiny.S, tiny.SAT]
    assert tokenizer.to_str() == before


@pytest.mark.parametrize(("name", "eos"), [("gpt2", "<|endoftext|>"), ("t5-small", "</s>")])
def test_a_control_token_in_a_document_is_text(tmp_path, name, eos):
    tokenizer = Tokenizer.from_file(data.tokenizer_file(name))
    texts, end = [f"a {eos} b", *data.documents("english", 5000)], tokenizer.token_to_id(eos)
    (corpus := tmp_path / "a.jsonl").write_bytes(shards.json_lines(texts))
    for allow, count in ((False, 1), (True, 2)):
        options = {"format": "megatron", "eos": eos, "allow_special": allow}
        result = pack(tokenizer, corpus, tmp_path / str(allow), **options)
        first, *others = shards.read_documents(result, "megatron")
        assert first.count(end) == count
        assert others == [[*tokenizer.encode_ids(text, False), end] for text in texts[1:]]


def test_a_control_token_that_merges_could_spell_is_text(tmp_path, out):
    vocab = {"<": 0, ">": 1, "<>": 2, "<><": 3}
    tokenizer = Tokenizer(models.BPE(vocab, [("<", ">"), ("<>", "<")]))
    tokenizer.add_special_tokens(["<>"])
    (tmp_path / "a.txt").write_text("<>")
    assert shards.read_ids(pack(tokenizer, tmp_path / "a.txt", out, eos="<>"), "raw") == [0, 1, 2]


def test_each_line_of_a_text_is_a_document_unless_it_is_bad(tokenizer, tmp_path, out):
    lines = [text.replace("\n", "\r") + "\n" for text in TEXTS] + ["no ending"]
    content = [line.encode() for line in lines]
    (tmp_path / "a.txt").write_bytes(b"".join([*content[:50], b"caf\xe9\n", *content[50:]]))
    result = pack(tokenizer, tmp_path / "a.txt", out, split="line", format="parquet", skip_bad=True)
    assert shards.read_documents(result, "parquet") == [*map(tokenizer.encode_ids, lines)]
    assert [record.line for record in result.skipped] == [51]


def test_the_manifest_describes_the_job(job, tokenizer, inputs, out, monkeypatch):
    monkeypatch.setattr(_shards, "_SUM_ASIDE_BYTES", 200)
    steps = []
    result = job(format="megatron", progress=steps.append)
    manifest = json.loads(result.manifest.read_text())
    assert (
        manifest["tokenizer"]["sha256"] == hashlib.sha256(tokenizer.to_str().encode()).hexdigest()
    )
    assert (manifest["options"]["eos"], manifest["options"]["format"]) == (EOS, "megatron")
    assert [input["path"] for input in manifest["inputs"]] == sorted(map(str, inputs.iterdir()))
    assert [record["line"] for record in manifest["skipped"]] == [1, 31, 16]
    assert manifest["documents"] == sum(s["documents"] for s in manifest["shards"]) == len(TEXTS)
    listed = {f["name"]: f["sha256"] for shard in manifest["shards"] for f in shard["files"]}
    listed |= {extra["name"]: extra["sha256"] for extra in manifest["extras"].values()}
    found = {name: hashlib.sha256(file).hexdigest() for name, file in shards.contents(out).items()}
    assert found == listed | {"manifest.json": found["manifest.json"]}
    assert json.loads(json.dumps(result.to_dict()))["tokens"] == manifest["tokens"]

    done, total = [step.bytes_done for step in steps], steps[0].bytes_total
    assert done == sorted(done)
    assert (done[-1], steps[-1].tokens) == (total, result.tokens)


@pytest.mark.parametrize("format", FORMATS)
def test_neither_threads_nor_chunks_change_a_byte(job, tmp_path, monkeypatch, format):
    job("first", format=format)
    for module in (text_lines, parquet):
        monkeypatch.setattr(module, "CHUNK_BYTES", 1 << 20)
    try:
        tokenloom.set_threads(5)
        job("second", format=format)
    finally:
        tokenloom.set_threads(None)
    assert shards.contents(tmp_path / "first") == shards.contents(tmp_path / "second")


@pytest.mark.parametrize("format", FORMATS)
def test_a_job_goes_on_from_each_shard(job, tmp_path, out, format):
    count = len(job("whole", format=format).shards)
    for shard in range(1, count - 1):
        with pytest.raises(KeyboardInterrupt):
            job(format=format, progress=stop_at(shard, interrupt))
    assert job(format=format).resumed_shards >= count - 2
    assert shards.contents(out) == shards.contents(tmp_path / "whole")
    assert job(format=format).resumed_shards == count


@pytest.mark.filterwarnings("ignore::tokenloom.TokenloomWarning", "ignore::DeprecationWarning")
def test_kill_9_before_any_step_on_disk_loses_nothing(job, tmp_path):
    options = {"format": "megatron", "shard_tokens": 2000}
    job("whole", **options)
    whole = shards.contents(tmp_path / "whole")

    for step in itertools.count():
        if not is_killed_at(step, lambda step=step: job(str(step), **options)):
            break
        for name, content in shards.contents(tmp_path / str(step)).items():
            assert name.endswith((".partial", ".journal")) or content == whole[name]
        job(str(step), **options)
        assert shards.contents(tmp_path / str(step)) == whole
    assert step > 10


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("format", "room"), [("raw", 100), ("raw", 1500), ("parquet", 100)])
def test_a_job_goes_on_after_the_disk_was_full(job, tmp_path, out, format, room):
    """1,500 bytes hold a shard, so there it is a line of the journal that is cut off."""

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert exit_code_of(lambda: job(format=format, progress=stop_at(1, fill_disk))) == errno.EFBIG
    assert not (out / "manifest.json").exists()
    assert job(format=format).resumed_shards >= 1
    job("whole", format=format)
    assert shards.contents(out) == shards.contents(tmp_path / "whole")


@pytest.mark.parametrize("format", FORMATS)
def test_a_failure_that_only_a_background_sync_sees_stops_the_job(
    job, tmp_path, out, monkeypatch, format
):
    failures = [OSError(errno.EIO, "Input/output error")]

    def fsync(descriptor):
        if failures and threading.current_thread() is not threading.main_thread():
            raise failures.pop()

    monkeypatch.setattr(_shards, "_SYNC_BYTES", 100)
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(FileError, match=r"Input/output error.*shard-000000"):
        job(format=format)
    assert os.listdir(out) == ["manifest.journal"]
    job(format=format), job("whole", format=format)
    assert shards.contents(out) == shards.contents(tmp_path / "whole")


def test_a_damaged_shard_is_written_again(job, out):
    damaged = job().shards[1].files[0]
    whole = shards.contents(out)
    damaged.write_bytes(bytes(damaged.stat().st_size))
    with pytest.warns(TokenloomWarning, match=damaged.name):
        job()
    assert shards.contents(out) == whole


@pytest.mark.parametrize("finished", [False, True])
def test_a_changed_job_is_noticed(job, tokenizer, inputs, out, finished):
    if finished:
        job()
    else:
        with pytest.raises(KeyboardInterrupt):
            job(progress=stop_at(2, interrupt))
    before = shards.contents(out)
    with pytest.raises(OptionError, match="eos was 256, and is now None"):
        job(eos=None)
    (inputs / "d.txt").write_text("more")
    with pytest.raises(OptionError, match="had 3 input files, not 4"):
        job()
    (inputs / "a.jsonl").write_bytes(shards.json_lines(["other"]))
    with pytest.raises(OptionError, match=r"a\.jsonl has changed"):
        job()
    tokenizer.add_tokens(["cat"])
    with pytest.raises(OptionError, match="tokenizer was different"):
        job()
    assert shards.contents(out) == before

    (out / "notes.txt").write_text("mine")
    job(format="parquet", shard_tokens=10**6, overwrite=True)
    beside = {"manifest.json", "tokenizer.json", "README.md"}
    assert set(os.listdir(out)) == {"notes.txt", "shard-000000.parquet", *beside}


def test_an_input_that_changes_during_the_job_is_noticed(job, inputs, out):
    with pytest.raises(CorpusError, match=r"a\.jsonl changed while"):
        job(progress=stop_at(2, lambda: os.utime(inputs / "a.jsonl", (0, 0))))
    assert not (out / "manifest.json").exists()


@pytest.mark.parametrize(
    "name", ["manifest.json", "manifest.journal", "shard-000002.bin", "shard-000000.bin.partial"]
)
@pytest.mark.parametrize("content", [b'{"format": "mine"}\n', b"\xff"])
def test_someone_elses_file_is_never_overwritten(job, out, name, content):
    out.mkdir()
    (out / name).write_bytes(content)
    with pytest.raises(FileExistsError, match=name):
        job(overwrite=True)
    assert shards.contents(out) == {name: content}


def test_a_manifest_cannot_have_other_files_deleted(job, inputs):
    manifest = job().manifest
    manifest.write_text(manifest.read_text().replace("shard-000000.bin", "../in/a.jsonl"))
    with pytest.raises(FileExistsError):
        job(overwrite=True)
    assert (inputs / "a.jsonl").exists()


def test_two_jobs_cannot_share_a_folder(job):
    with pytest.raises(FileError, match="Another job"):
        job(progress=lambda _: job())


@pytest.mark.parametrize("output", ["in", "in/shards"])
def test_output_among_the_inputs_is_not_read(job, output):
    assert job(output).documents == job(output).documents == len(TEXTS)


def test_a_job_that_a_bad_record_stopped_goes_on_when_told_to_skip_it(job, inputs, tmp_path, out):
    (inputs / "a.jsonl").write_bytes(shards.json_lines(TEXTS[:30]))
    with pytest.raises(CorpusError, match=r"b\.jsonl\.gz:31: the line is not JSON"):
        job(skip_bad=False)
    assert job().resumed_shards
    job("whole")
    assert shards.contents(out) == shards.contents(tmp_path / "whole")


def test_a_corpus_of_bad_records_alone_is_an_error(tokenizer, inputs, out):
    with pytest.raises(CorpusError, match=r"no documents.*a\.jsonl:1: there is no field 'body'"):
        pack(tokenizer, inputs / "a.jsonl", out, field="body", skip_bad=True)
    assert pack(tokenizer, inputs / "a.jsonl", out, skip_bad=True).documents == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eos": "</s>"}, "'</s>' is not in the vocabulary.*'<eos>'"),
        ({"bos": 257}, "bos 257 is not in the vocabulary"),
        ({"format": "npy"}, "megatron"),
        ({"shard_tokens": 0}, "at least 1"),
        ({"format": "llmc", "shard_tokens": 1 << 31}, "at most 2147483647"),
    ],
)
def test_a_bad_option_is_named_before_anything_is_written(job, out, options, message):
    with pytest.raises(OptionError, match=message):
        job(**options)
    assert not out.exists()


def test_a_tokenizer_that_samples_is_refused(job, tokenizer):
    tokenizer.model.dropout = 0.1
    with pytest.raises(OptionError, match="dropout"):
        job()
