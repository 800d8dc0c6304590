"""Packing into a folder that holds an earlier run: what is kept, what is replaced, and when."""

import contextlib
import gzip
import itertools
import os
import random
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shards
import tiny
from command_line import run
from stopping import interrupt, is_killed_at, stop_at
from tokenloom import CorpusError, OptionError, TokenloomWarning, pack
from tokenloom._reader import text_lines
from tokenloom.corpus import _checksums, _shards

TEXTS = shards.texts(120)
STAGING = ".tokenloom-staging"


class Job:
    """Packs `TEXTS` from four files, and notes the number of each shard that it encodes."""

    def __init__(self, folder):
        self.folder, self.inputs, self.out = folder, folder / "in", folder / "out"
        self.tokenizer, self.written = tiny.byte_level(), []
        self.inputs.mkdir()
        (self.inputs / "a.jsonl").write_bytes(shards.json_lines(TEXTS[:30]))
        (self.inputs / "b.jsonl.gz").write_bytes(gzip.compress(shards.json_lines(TEXTS[30:60])))
        table = pa.table({"text": TEXTS[60:90]})
        pq.write_table(table, self.inputs / "c.parquet", row_group_size=8)
        (self.inputs / "d.jsonl").write_bytes(shards.json_lines(TEXTS[90:]))

    def __call__(self, out=None, **options):
        self.written.clear()
        options = {"eos": 0, "shard_tokens": 600} | options
        return pack(self.tokenizer, self.inputs, out or self.out, **options)

    def stop(self, shard, **options):
        with pytest.raises(KeyboardInterrupt):
            self(progress=stop_at(shard, interrupt), **options)
        return len(self.written) - 1

    def fresh(self, **options):
        shutil.rmtree(self.folder / "fresh", ignore_errors=True)
        return shards.contents(self(self.folder / "fresh", **options).manifest.parent)

    def is_as_fresh(self, **options):
        return STAGING not in os.listdir(self.out) and self.visible() == self.fresh(**options)

    def visible(self):
        return {path.name: path.read_bytes() for path in self.out.iterdir() if path.is_file()}

    def edit(self, name, old, new):
        """In place, leaving the file's time as it was."""
        path = self.inputs / name
        status, content = path.stat(), path.read_bytes()
        assert old in content
        path.write_bytes(new.join(content.rsplit(old, 1)))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.fixture
def job(tmp_path, monkeypatch):
    job, write = Job(tmp_path), _shards.Layout.write

    def noted(layout, number, parts):
        job.written.append(number)
        return write(layout, number, parts)

    monkeypatch.setattr(text_lines, "CHUNK_BYTES", 500)
    monkeypatch.setattr(_shards.Layout, "write", noted)
    return job


def test_a_checksum_is_the_xxh3_of_a_texts_utf8_in_any_form():
    texts = ["", "a", "é", "雨", "😁" * 500]
    sums = _checksums.checksums(texts).tolist()
    assert sums[:2] == [0x2D06800538D394C2, 0xE6C632B61E964E1F]
    assert _checksums.checksums(pa.array(["x", *texts])[1:]).tolist() == sums
    assert len(_checksums.checksums([])) == 0


@pytest.mark.parametrize("mistake", [{"field": "txt"}, {"field": "id", "skip_bad": True}])
def test_a_mistake_with_overwrite_changes_nothing(job, mistake):
    job()
    before = shards.contents(job.out)
    with pytest.raises(CorpusError):
        job(overwrite=True, **mistake)
    assert shards.contents(job.out) == before


@pytest.mark.parametrize("is_finished", [False, True])
def test_the_old_shards_outlast_a_late_failure_and_the_new_ones_a_typo(job, is_finished):
    job() if is_finished else job.stop(3)
    before = job.visible()
    with (job.inputs / "d.jsonl").open("ab") as file:
        file.write(b"oops\n")
    with pytest.raises(CorpusError, match=r"d\.jsonl:31"):
        job(overwrite=True, format="megatron")
    staged = max(job.written)
    with pytest.raises(CorpusError, match="no field"):
        job(overwrite=True, field="txt")
    assert job.visible() == before

    job.edit("d.jsonl", b"oops\n", b"")
    with pytest.raises(OptionError, match="format was 'raw'"):
        job(format="megatron")
    assert job(overwrite=True, format="megatron").resumed_shards == staged == job.written[0]
    assert job.is_as_fresh(format="megatron")


@pytest.mark.parametrize("earlier", [None, {"eos": 1}, {"shard_tokens": 100}])
def test_an_interrupted_overwrite_goes_on_when_it_is_repeated(job, earlier):
    if earlier:
        job(**earlier)
    done = job.stop(4, overwrite=True)
    result = job(overwrite=True)
    assert result.resumed_shards == job.written[0] == done
    assert job(overwrite=True).resumed_shards == len(result.shards)
    assert not job.written
    assert job.is_as_fresh()


def test_an_abandoned_overwrite_is_pointed_out(job):
    count = len(job().shards)
    job.stop(2, overwrite=True, eos=1)
    with pytest.warns(TokenloomWarning, match=STAGING):
        assert job().resumed_shards == count


@pytest.mark.filterwarnings("ignore::tokenloom.TokenloomWarning", "ignore::DeprecationWarning")
def test_kill_9_at_any_step_of_an_overwrite_leaves_a_whole_pack(job):
    old, new = {"shard_tokens": 1500}, {"shard_tokens": 4000, "format": "megatron"}
    before, after = job.fresh(**old), job.fresh(**new)
    for step in itertools.count():
        shutil.rmtree(job.out, ignore_errors=True)
        job(**old)
        if not is_killed_at(step, lambda: job(overwrite=True, **new)):
            break
        is_moving_up = (job.out / STAGING / "manifest.json").exists()
        if "manifest.json" in (left := job.visible()) or not is_moving_up:
            assert left in (before, after)
        job(overwrite=True, **new)
        assert not (is_moving_up and job.written)
        assert shards.contents(job.out) == after
    assert step > 20


@pytest.mark.parametrize("mend", ["the line", "the file"])
def test_a_job_goes_on_after_a_bad_line_is_mended(job, mend):
    job.edit("d.jsonl", b'{"id"', b'{id"')
    with pytest.raises(CorpusError, match=r"d\.jsonl:30"):
        job()
    done = max(job.written)
    if mend == "the line":
        job.edit("d.jsonl", b'{id"', b'{"id"')
    else:  # Other bytes all through, for the same documents.
        lines = shards.json_lines(TEXTS[90:], ensure_ascii=False)
        (job.inputs / "d.jsonl").write_bytes(b"\n" + lines)
    assert job().resumed_shards == done == job.written[0]
    assert job.is_as_fresh()


def test_a_job_goes_on_without_a_damaged_file(job):
    (damaged := job.inputs / "e.jsonl.gz").write_bytes(b"not gzip")
    with pytest.raises(CorpusError, match=r"e\.jsonl\.gz"):
        job()
    done = max(job.written)
    damaged.unlink()
    assert job().resumed_shards == done
    assert job.is_as_fresh()


@pytest.mark.parametrize("format", ["raw", "megatron", "parquet"])
@pytest.mark.parametrize("is_finished", [False, True])
def test_only_a_lost_shard_is_made_again(job, format, is_finished):
    job.edit("a.jsonl", b"\n", b"\n?\n")
    options = {"format": format, "skip_bad": True}
    whole = job.fresh(**options)
    count = len(job.written)
    done = len(job(**options).shards) if is_finished else job.stop(count - 2, **options)
    for lost in [*([number] for number in range(done)), [0, 2, 3]]:
        shutil.rmtree(copy := job.folder / "copy", ignore_errors=True)
        shutil.copytree(job.out, copy)
        for number in lost:
            max(copy.glob(f"shard-{number:06}.*")).unlink()
        with pytest.warns(TokenloomWarning, match="is written again"):
            assert job(copy, **options).resumed_shards == done - len(lost)
        assert job.written == [*lost, *range(done, count)]
        assert shards.contents(copy) == whole


def touch(job):
    for path in job.inputs.iterdir():
        os.utime(path, (1, 1))


def touch_the_last(job):
    os.utime(job.inputs / "d.jsonl", (1, 1))


def move(job):
    job.inputs = job.inputs.rename(job.folder / "moved")


def copy(job):
    job.inputs = shutil.copytree(job.inputs, job.folder / "copied", copy_function=shutil.copy)


def unpack(job):
    packed = job.inputs / "b.jsonl.gz"
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()


@pytest.mark.parametrize("change", [touch, touch_the_last, move, copy, unpack])
@pytest.mark.parametrize("is_finished", [False, True])
def test_shards_stay_if_their_documents_do(job, change, is_finished):
    for name in ("a.jsonl", "d.jsonl"):
        job.edit(name, b'{"id"', b'?\n{"id"')
    done = len(job(skip_bad=True).shards) if is_finished else job.stop(6, skip_bad=True)
    change(job)
    result = job(skip_bad=True)
    assert (result.resumed_shards, job.written) == (done, [*range(done, len(result.shards))])
    assert job.is_as_fresh(skip_bad=True)


@pytest.mark.filterwarnings("ignore:the corpus names")
def test_a_file_that_is_read_twice_keeps_both_lists_of_bad_records(job):
    job.edit("a.jsonl", b"\n", b"\n?\n")
    first, last = job.inputs / "a.jsonl", job.inputs / "d.jsonl"
    job.inputs = [first, job.inputs / "c.parquet", first, last]
    skipped = job(skip_bad=True).skipped
    os.utime(last, (1, 1))
    assert job(skip_bad=True).skipped == skipped


@pytest.mark.parametrize("new", [b"dog", b"a much longer word"])
def test_an_edit_is_noticed_though_the_time_is_set_back(job, new):
    job()
    before = shards.contents(job.out)
    job.edit("d.jsonl", b"cat", new)
    with pytest.raises(OptionError, match=r"d\.jsonl has changed"):
        job()
    assert shards.contents(job.out) == before
    result = job(overwrite=True)
    assert result.resumed_shards >= job.written[0] >= len(result.shards) - 2
    assert job.is_as_fresh()


def test_an_unfinished_job_replaces_the_shards_that_an_edit_affects(job):
    done = job.stop(5)
    job.edit("a.jsonl", b"cat", b"dog")
    with pytest.warns(TokenloomWarning, match=r"out of date.*a\.jsonl has changed"):
        assert job().resumed_shards == done - 1
    assert job.is_as_fresh()


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize("kept", [["a.jsonl"], ["d.jsonl", "a.jsonl"]])
def test_other_files_are_another_job(job, is_finished, kept):
    job() if is_finished else job.stop(5)
    before = shards.contents(job.out)
    job.inputs = [job.inputs / name for name in kept]
    with pytest.raises(OptionError, match="another job"):
        job()
    assert shards.contents(job.out) == before


def test_a_pipe_is_compared_as_it_is_encoded(job):
    job.tokenizer.save(path := job.folder / "tokenizer.json")
    command = ("pack", "-t", path, "-l", "--shard-tokens", "4", "-o", job.out, "--json")
    assert run(*command, stdin="one\ntwo\n").json()["resumed_shards"] == 0
    assert run(*command, stdin="one\ntwo\n").json()["resumed_shards"] == 2
    before = shards.contents(job.out)
    for other in ("one\nsix\n", "one\n", "one\ntwo\nsix\n"):
        assert "another job" in run(*command, stdin=other).err
        assert shards.contents(job.out) == before


@pytest.mark.filterwarnings("ignore::tokenloom.TokenloomWarning")
@pytest.mark.parametrize("seed", range(4))
def test_any_history_ends_as_a_fresh_run_does(job, seed):
    rng, options = random.Random(seed), {"skip_bad": True, "eos": 0}
    for _ in range(25):
        match rng.randrange(6):
            case 0:
                edit = rng.choice([(b"cat", b"sat"), (b"the", b"thee"), (b'{"id', b'?\n{"id')])
                job.edit(rng.choice(["a.jsonl", "d.jsonl"]), *edit)
            case 1:
                os.utime(rng.choice(sorted(job.inputs.iterdir())))
            case 2 if found := sorted(job.out.rglob("*.bin")):
                rng.choice(found).unlink()
            case 3:
                options["eos"] = rng.randrange(2)
        stop, overwrite = stop_at(rng.randrange(12), interrupt), rng.random() < 0.6
        with contextlib.suppress(KeyboardInterrupt, OptionError):
            job(progress=stop, overwrite=overwrite, **options)
            assert job.visible() == job.fresh(**options)
    job(overwrite=True, **options)
    assert job.visible() == job.fresh(**options)
