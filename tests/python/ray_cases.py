"""Tests on real Ray. `test_ray.py` runs them, in a network namespace."""

import fcntl
import gzip
import json
import os
import signal
import socket
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from pyarrow import feather

import shards
import tiny
import tokenloom
from command_line import output
from tokenloom import CorpusError, corpus, pack, trainers
from tokenloom.corpus import _cluster, _encoding, _formats, _lines

TEXTS = shards.texts(300)
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


@pytest.fixture(scope="module", autouse=True)
def only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run test_ray.py instead"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(_cluster, "SHARE_BYTES", 4000)
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.jsonl").write_bytes(shards.json_lines(TEXTS[:200]) + b"{}\n")
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(shards.json_lines(TEXTS[200:])))
    pq.write_table(pa.table({"text": TEXTS}), folder / "c.parquet", row_group_size=50)
    (folder / "d.txt").write_text("the cat\nsat\n")
    (folder / "e.csv").write_text('id;Text\n1;"the\ncat"\n2;sat\n')
    (folder / "f.json").write_text(json.dumps(TEXTS, indent=1))
    feather.write_feather(pa.table({"text": TEXTS[:50]}), folder / "g.arrow")
    return folder


def set_traps():
    """In each worker: the first to spring a trap that a test has set dies in mid-task."""

    def trapped(function, name, is_midway):
        def call(*arguments):
            trap = Path(os.environ["RAY_TMPDIR"], name)
            if is_midway(*arguments) and trap.exists():
                trap.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments)

        return call

    _lines.CHUNK_BYTES = 900
    encoder, writer = _encoding.ChunkEncoder, _formats.Megatron
    encoder.__call__ = trapped(
        encoder.__call__, "encode", lambda _, c: c.offset > c.span.start + 900
    )
    writer.finish = trapped(writer.finish, "write", lambda _: True)


def test_without_an_address_ray_starts_and_stops_here(inputs, tmp_path):
    for name, on_ray in (("local", False), ("ray", True)):
        pack(tiny.byte_level(), inputs, tmp_path / name, skip_bad=True, ray=on_ray)
    assert shards.contents(tmp_path / "ray") == shards.contents(tmp_path / "local")
    assert not ray.is_initialized()


class TestOnARunningCluster:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def cluster():
        hook = {"worker_process_setup_hook": set_traps}
        ray.init("local", num_cpus=2, include_dashboard=False, runtime_env=hook)
        yield
        ray.shutdown()

    @pytest.fixture
    def job(self, inputs, tmp_path):
        def run(output, **options):
            options = {"eos": 0, "shard_tokens": 6000, "skip_bad": True} | options
            result = pack(tiny.byte_level(), inputs, tmp_path / output, **options)
            return shards.contents(result.manifest.parent)

        return run

    @pytest.mark.parametrize("format", ["llmc", "parquet"])
    def test_the_same_bytes_as_a_local_job(self, job, format):
        assert job("ray", format=format, ray=True) == job("local", format=format)

    def test_workers_die_while_they_encode_and_write(self, job):
        traps = [Path(os.environ["RAY_TMPDIR"], name) for name in ("encode", "write")]
        for trap in traps:
            trap.touch()
        assert job("ray", format="megatron", ray=True) == job("local", format="megatron")
        assert not any(trap.exists() for trap in traps)

    def test_a_job_moves_between_ray_and_one_machine(self, job):
        for on_ray, shard in ((False, 1), (True, 3), (False, 4)):

            def stop(now, shard=shard):
                if now.shards >= shard:
                    raise KeyboardInterrupt

            with pytest.raises(KeyboardInterrupt):
                job("moved", ray=on_ray, progress=stop)
        assert job("moved", ray=True) == job("local")

    def test_errors_are_those_of_a_local_job(self, job, inputs):
        with pytest.raises(CorpusError, match=r"^\S*a\.jsonl:201: there is no field"):
            job("bad record", ray=True, skip_bad=False)
        (inputs / "b.jsonl.gz").write_bytes(b"not gzip")
        with pytest.raises(CorpusError, match=r"^\S*b\.jsonl\.gz is damaged"):
            job("bad file", ray=True)

    def test_training_gives_the_same_file(self, inputs):
        trainer = trainers.BpeTrainer(vocab_size=300, special_tokens=["sat"])
        here, there, bad, steps = tiny.byte_level(), tiny.byte_level(), [], []
        here.train_from_iterator(corpus.read_documents(inputs, split="line", on_bad=print), trainer)
        tokenloom.ray.train(there, inputs, trainer, on_bad=bad.append, progress=steps.append)
        assert there.to_str() == here.to_str()
        assert [record.line for record in bad] == [201]
        assert sum(steps) == pytest.approx(sum(f.stat().st_size for f in inputs.iterdir()), 0.05)

    def test_the_command_line(self, inputs, tmp_path):
        train = ("train", inputs, "--vocab-size", "300", "--skip-bad", "-o")
        output(*train, path := tmp_path / "tokenizer.json", "--ray")
        assert output(*train, "-") == path.read_text(encoding="utf-8") + "\n"
        for name, options in (("ray", ["--ray", "auto"]), ("local", [])):
            output("pack", "-t", path, inputs, "--skip-bad", "-o", tmp_path / name, *options)
        assert shards.contents(tmp_path / "ray") == shards.contents(tmp_path / "local")

    def test_ray_data(self):
        tokenizer = tiny.byte_level()
        encode = tokenloom.ray.Encode(tokenizer, eos=0)
        rows = ray.data.from_arrow(pa.table({"text": TEXTS})).map_batches(
            encode, batch_format="pyarrow"
        )
        found = [list(row["input_ids"]) for row in rows.take_all()]
        assert found == [[*tokenizer.encode_ids(text), 0] for text in TEXTS]
