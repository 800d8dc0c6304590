"""Tests on real Ray. `test_ray.py` runs them, in a network namespace."""

import contextlib
import fcntl
import gzip
import importlib.util
import json
import os
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import numpy
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
import ray.job_submission
from pyarrow import feather

import data
import shards
import tiny
import tokenloom
from command_line import PROGRAM, error, output
from stopping import interrupt, stop_at
from tokenloom import ClusterError, CorpusError, corpus, pack, trainers
from tokenloom._reader import text_lines
from tokenloom.corpus import _chunk_encoder, _cluster, _dealing, _dealt_run, _formats

TEXTS = shards.texts(300)
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
RAY = [sys.executable, "-m", "ray.scripts.scripts"]
HEAD, CLIENT, DASHBOARD = "127.0.0.1:6379", "ray://127.0.0.1:10001", "http://127.0.0.1:8265"
#: Ray's "default" extra brings its job server and Ray Client.
HAS_SERVERS = all(map(importlib.util.find_spec, ["aiohttp_cors", "grpc"]))


@pytest.fixture(scope="module", autouse=True)
def only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run test_ray.py instead"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    # Ray's fixed ports lie among those that the system hands out. This is the namespace's own list.
    with contextlib.suppress(OSError):
        Path("/proc/sys/net/ipv4/ip_local_reserved_ports").write_text("50051,52365")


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
            if is_midway(*arguments):
                # Of workers that arrive together, only one can remove the file.
                with contextlib.suppress(FileNotFoundError):
                    Path(os.environ["RAY_TMPDIR"], name).unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments)

        return call

    text_lines.CHUNK_BYTES = 900
    encoder, writer = _chunk_encoder.ChunkEncoder, _formats.Megatron
    encoder.__call__ = trapped(
        encoder.__call__, "encode", lambda _, c: c.offset > c.span.start + 900
    )
    writer.finish = trapped(writer.finish, "write", lambda _: True)


def test_without_an_address_ray_starts_and_stops_here(inputs, tmp_path):
    for name, on_ray in (("local", False), ("ray", True)):
        pack(tiny.byte_level(), inputs, tmp_path / name, skip_bad=True, ray=on_ray)
    assert shards.contents(tmp_path / "ray") == shards.contents(tmp_path / "local")
    assert not ray.is_initialized()


@pytest.mark.parametrize(
    ("address", "message"), [(CLIENT, "for Ray Client"), (DASHBOARD, "of Ray's dashboard")]
)
def test_an_address_that_cannot_run_jobs_is_refused(
    inputs, tmp_path, monkeypatch, address, message
):
    tiny.bert().save(path := tmp_path / "bert.json")
    for command in (["pack", "-t", path], ["train"]):
        command += [inputs, "-o", tmp_path / "out", "--ray"]
        assert message in error(*command, address)
        with monkeypatch.context() as patch:
            patch.setenv("RAY_ADDRESS", address)
            assert "from RAY_ADDRESS" in error(*command)
            assert "ray job submit" in error(*command, "auto")
    assert not (tmp_path / "out").exists()


@contextlib.contextmanager
def node(*options):
    """A node as `ray start` makes it."""
    command = [*RAY, "start", "--block", "--object-store-memory=100000000", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as it:
        try:
            assert any("Ray runtime started" in line for line in it.stdout)
            yield
        finally:
            os.killpg(it.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def cluster():
    """A head that has no cores for tasks, and a worker node that joins it by its address."""
    subprocess.run([*RAY, "get-auth-token", "--generate"], stdout=subprocess.DEVNULL, check=True)
    # Two nodes on one machine would hand out the same ports.
    ports = [
        "--dashboard-agent-listen-port=0",
        "--min-worker-port=20000",
        "--max-worker-port=29999",
    ]
    with (
        node("--head", "--num-cpus=0"),
        node(f"--address={HEAD}", "--num-cpus=2", *ports),
    ):
        yield


@pytest.mark.usefixtures("cluster")
class TestFromOutside:
    def test_the_variable_names_the_cluster(self, inputs, tmp_path, monkeypatch):
        monkeypatch.setenv("RAY_ADDRESS", HEAD)
        nodes = set()
        pack(tiny.byte_level(), inputs, tmp_path / "local", skip_bad=True)
        options = {"ray": True, "progress": lambda _: nodes.add(len(ray.nodes()))}
        pack(tiny.byte_level(), inputs, tmp_path / "ray", skip_bad=True, **options)
        assert shards.contents(tmp_path / "ray") == shards.contents(tmp_path / "local")
        assert nodes == {2}
        assert not ray.is_initialized()

    def test_a_submitted_job_runs_on_its_cluster(self, inputs, tmp_path):
        data.need(HAS_SERVERS, "ray[default] is not installed")
        train = ["train", inputs, "--vocab-size", "300", "--skip-bad", "-o"]
        packing = ["pack", "-t", path := tmp_path / "tokenizer.json", inputs, "--skip-bad", "-o"]
        for command in ([*train, path], [*packing, tmp_path / "ray"]):
            submit = [*RAY, "job", "submit", "--address", DASHBOARD, "--", *PROGRAM]
            subprocess.run([*submit, *command, "--ray"], check=True)
        assert output(*train, "-") == path.read_text(encoding="utf-8") + "\n"
        output(*packing, tmp_path / "local")
        assert shards.contents(tmp_path / "ray") == shards.contents(tmp_path / "local")
        # Only a driver that joined the cluster gets a job id from it.
        jobs = ray.job_submission.JobSubmissionClient(DASHBOARD).list_jobs()
        assert [bool(job.job_id) for job in jobs if job.submission_id] == [True, True]


class TestOnARunningCluster:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def connection(cluster):
        with ray.init(HEAD, runtime_env={"worker_process_setup_hook": set_traps}):
            yield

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

    @pytest.mark.filterwarnings("ignore:.* too long")
    @pytest.mark.parametrize("chat", [False, True])
    def test_rows_are_those_of_a_local_job(self, inputs, tmp_path, chat):
        tokenizer = tokenloom.AutoTokenizer.from_str(tiny.byte_level().to_str())
        tokenizer.chat_template = (
            "{% for m in messages %}{{ m.role }}: {{ m.content }};{% endfor %}"
        )
        records = ({"text": text, "prompt": "?", "completion": text} for text in shards.texts(400))
        (source := tmp_path / "both.jsonl").write_text("\n".join(map(json.dumps, records)))
        for name in ("ray", "local"):
            options = {"sequence_length": 100, "shard_tokens": 3000, "ray": name == "ray"}
            pack(tokenizer, source, tmp_path / name, chat=chat, **options)
        assert shards.contents(tmp_path / "ray") == shards.contents(tmp_path / "local")

    @pytest.mark.parametrize("shuffle", [False, True])
    def test_a_job_deals_documents_as_a_local_one_and_moves_between_the_two(
        self, job, monkeypatch, shuffle
    ):
        options = {"shuffle": shuffle, "seed": 5, "validation": 0.1}
        expected = job("local", **options)
        monkeypatch.setattr(_dealt_run, "PILE_TOKENS", 20_000)
        for name in ("_BLOCK_BYTES", "_LARGEST_SECTION"):  # A few sections are filed again.
            monkeypatch.setattr(_dealing, name, 1500 if shuffle else 20_000)
        for on_ray, shard in ((True, 1), (False, 3)):
            with pytest.raises(KeyboardInterrupt):
                job("moved", ray=on_ray, progress=stop_at(shard, interrupt), **options)
        assert job("moved", ray=True, **options) == expected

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

    def test_shards_that_are_still_right_are_kept(self, job, inputs, tmp_path):
        job("ray", ray=True)
        (tmp_path / "ray/shard-000002.bin").unlink()
        os.utime(inputs / "b.jsonl.gz")
        kept = set()
        with pytest.warns(tokenloom.TokenloomWarning, match="shard-000002"):
            again = job("ray", ray=True, progress=lambda now: kept.add(now.shards))
        assert again == job("local")
        assert min(kept) == sum(name.startswith("shard-") for name in again) - 1
        assert job("ray", ray=True, eos=1, overwrite=True) == job("other", eos=1)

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

    def test_weights_give_the_same_counts(self, inputs):
        tokenizer, weights = tiny.byte_level(), {inputs / "d.txt": 40, inputs / "f.json": 0.5}
        assert tokenloom.ray.count_words(tokenizer, weights) == tokenizer.count_words(weights)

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

    @pytest.mark.parametrize("batch_format", ["numpy", "pandas"])
    def test_ray_data_keeps_tensors_and_objects(self, batch_format):
        tokenizer = tiny.byte_level()
        rows = [
            {"text": text, "vector": numpy.ones(3) * n, "image": numpy.ones((n + 1, 2)), "z": 1j}
            for n, text in enumerate(TEXTS[:4])
        ]
        dataset = ray.data.from_items(rows, override_num_blocks=1)
        found = dataset.map_batches(tokenloom.ray.Encode(tokenizer), batch_format=batch_format)
        expected = [row | {"input_ids": tokenizer.encode_ids(row["text"])} for row in rows]
        numpy.testing.assert_equal(found.take_all(), expected)


@pytest.mark.usefixtures("cluster")
def test_a_connection_through_ray_client_is_refused(inputs, tmp_path):
    """This comes last, as a connection that fails leaves all of Ray in client mode."""
    data.need(HAS_SERVERS, "ray[default] is not installed")
    from ray.util.client.ray_client_helpers import ray_start_client_server_for_address

    # The head's own server forks for each client, and at times dies of it: Ray's issue 63202.
    with ray_start_client_server_for_address(HEAD):
        with pytest.raises(ClusterError, match="connected through Ray Client"):
            pack(tiny.byte_level(), inputs, tmp_path / "out", ray=True)
        with pytest.raises(ClusterError, match="connected through Ray Client"):
            tokenloom.ray.train(tiny.byte_level(), inputs, address=HEAD)
