"""Reading a pack: `corpus.open`, the folder's copy of its tokenizer, and `tokenloom decode`."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest

import data
import shards
import tiny
from command_line import error, output, run
from stopping import interrupt, stop_at
from tokenloom import (
    AutoTokenizer,
    CorpusError,
    FormatError,
    OptionError,
    Tokenizer,
    TokenloomWarning,
    corpus,
    pack,
)
from tokenloom.corpus import _formats

FORMATS = ["raw", "llmc", "megatron", "parquet"]
TEXTS = shards.texts(60)
STORED = data.ROOT / "tests/cases/stored/0.1.0"
START, END = 256, 257


@pytest.fixture
def tokenizer():
    tokenizer = tiny.byte_level()
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return tokenizer


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def job(tokenizer, tmp_path, out, monkeypatch):
    monkeypatch.setattr(_formats.Parquet, "_GROUP_TOKENS", 200)
    (source := tmp_path / "a.jsonl").write_bytes(shards.json_lines(TEXTS))

    def run(tokenizer=tokenizer, **options):
        return pack(tokenizer, source, out, **{"shard_tokens": 900} | options)

    return run


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("bos", "eos"), [(None, END), (START, None), (END, END), (None, None), (None, "t")]
)
def test_every_document_comes_back(job, tokenizer, out, format, bos, eos):
    result, opened = job(format=format, bos=bos, eos=eos), corpus.open(out)
    end = [tokenizer.token_to_id("t") if eos == "t" else eos] * bool(eos)
    expected = [[bos] * bool(bos) + tokenizer.encode_ids(text) + end for text in TEXTS]
    assert [ids.tolist() for ids in opened] == expected
    assert (len(opened), opened.tokens, opened.shards) == (60, result.tokens, result.shards)
    assert [ids.tolist() for ids in (opened[np.int64(-1)], *opened[3:5])] == [
        expected[n] for n in (-1, 3, 4)
    ]
    assert (opened[7].dtype, opened[7].flags.writeable) == (result.dtype, False)
    assert isinstance(opened[7], np.memmap) == (format != "parquet")
    whole = np.concatenate([*map(opened.shard_ids, range(len(result.shards)))])
    assert whole.tolist() == shards.read_ids(result, format)
    assert bool(result.shards[0].ends) == (format in ("raw", "llmc") and not (bos or eos == END))
    assert pickle.loads(pickle.dumps(opened))[9].tolist() == expected[9]
    with pytest.raises(IndexError, match="no item 60 in a pack of 60"):
        opened[60]


@pytest.mark.parametrize("format", FORMATS)
def test_rows_are_the_items_of_a_pack_that_has_them(job, out, format):
    result, opened = job(format=format, sequence_length=50, eos=END), corpus.open(out)
    assert (len(opened), opened.documents, opened.sequence_length) == (result.rows, 60, 50)
    assert np.stack([*opened]).ravel().tolist() == shards.read_ids(result, format)


def test_a_conversation_has_its_labels_and_the_template_that_made_them(tokenizer, tmp_path, out):
    template = "{% for m in messages %}<s>{{ m.content }}</s>{% endfor %}"
    (source := tmp_path / "a.jsonl").write_text('{"prompt": "a", "completion": "b"}')
    pack(tokenizer, source, out, chat=True, chat_template=template)
    opened, b = corpus.open(out), tokenizer.token_to_id("b")
    assert opened.columns(0)["labels"].tolist() == [-100] * 4 + [b, END]
    assert opened.tokenizer.chat_template == template


def test_no_file_stays_open_for_long_nor_is_mapped_twice(tokenizer, tmp_path, out):
    (source := tmp_path / "a.txt").write_text("a\nb\n" * 100)
    pack(tokenizer, source, out, split="line", shard_tokens=6, eos=END)
    opened, before = corpus.open(out), len(os.listdir("/dev/fd"))
    assert sum(map(len, opened)) == 600
    assert len(os.listdir("/dev/fd")) - before < 70
    kept = [*opened[::2], *opened[1::2]]
    assert len(os.listdir("/dev/fd")) - before == len(kept) / 2


@pytest.mark.parametrize("format", FORMATS)
def test_verify_finds_any_change_and_the_job_mends_it(job, out, format):
    job(format=format, validation=0.3, shard_tokens=10**6)
    whole = shards.contents(out)
    assert corpus.open(out).verify()
    for name in set(whole) - {"manifest.json", "README.md"}:
        (out / name).write_bytes(whole[name][:-1] + bytes([whole[name][-1] ^ 1]))
        stem = name.removeprefix("ends-of-").partition(".")[0]
        with pytest.raises(CorpusError, match=rf"{stem}\.\w+ is damaged"):
            corpus.open(out).verify()
        (out / name).unlink()
        with pytest.raises(CorpusError, match="missing"):
            corpus.open(out).verify()
        if name == "tokenizer.json":
            job(format=format, validation=0.3, shard_tokens=10**6)
        else:
            with pytest.warns(TokenloomWarning, match="is written again"):
                job(format=format, validation=0.3, shard_tokens=10**6)
        assert shards.contents(out) == whole


@pytest.mark.parametrize("format", FORMATS)
def test_a_shard_that_is_cut_short_gives_no_ids(job, out, format):
    os.truncate(job(format=format).shards[0].files[0], 100)
    with pytest.raises(CorpusError, match=r"shard-000000\.\w+ (is damaged|cannot be read)"):
        corpus.open(out)[0]


def test_a_folder_that_holds_no_finished_pack(job, out):
    with pytest.raises(FileNotFoundError, match="No such file"):
        corpus.open(out)
    with pytest.raises(FileNotFoundError, match=r"there is no manifest\.json"):
        corpus.open(out.parent)
    with pytest.raises(KeyboardInterrupt):
        job(progress=stop_at(0, interrupt))
    with pytest.raises(CorpusError, match="is not finished"):
        corpus.open(out)
    saved = job().manifest.read_text()
    with pytest.raises(OptionError, match="was packed without validation"):
        corpus.open(out, "validation")
    for text in (
        "{}",
        saved[:200],
        saved.replace('"raw"', '"npy"'),
        saved.replace('"tokenizer.json"', '"../a.jsonl"'),
    ):
        (out / "manifest.json").write_text(text)
        with pytest.raises(FormatError, match="is not the manifest of a pack"):
            corpus.open(out)


def test_the_folder_names_its_tokenizer_and_holds_a_copy(job, tokenizer, tmp_path, out):
    auto = AutoTokenizer.from_str(tokenizer.to_str())
    auto.eos_token, auto.chat_template = "</s>", "{{ messages }}"
    auto.save_pretrained(model := tmp_path / "model")
    job(AutoTokenizer.from_pretrained(model))
    shutil.rmtree(model)
    moved = corpus.open(shutil.copytree(out, tmp_path / "moved"))
    assert moved.tokenizer_name == str(model)
    for copy in (moved.tokenizer, AutoTokenizer.from_pretrained(out)):
        assert (copy.eos_token_id, copy.chat_template) == (END, "{{ messages }}")
        assert copy.encode_ids(TEXTS[0]) == moved[0].tolist()

    job(tiny.bert(), overwrite=True, tokenizer_name="mine")
    opened = corpus.open(out)
    assert (opened.tokenizer_name, type(opened.tokenizer)) == ("mine", Tokenizer)
    assert opened.tokenizer.to_str() == tiny.bert().to_str()
    assert not (out / "tokenizer_config.json").exists()
    assert job(tiny.bert(), tokenizer_name="renamed").resumed_shards == len(opened.shards)


@pytest.mark.parametrize("is_there_first", [False, True])
def test_the_users_own_tokenizer_and_readme_are_left_alone(job, tokenizer, out, is_there_first):
    datasets = pytest.importorskip("datasets")
    out.mkdir() if is_there_first else job(format="parquet")
    for name in ("tokenizer.json", "README.md"):
        (out / name).write_text("mine")
    for each in (tiny.bert(), tokenizer):
        job(each, format="parquet", shard_tokens=10**6, overwrite=True)
        assert corpus.open(out).tokenizer.to_str() == each.to_str()
    assert [(out / name).read_text() for name in ("tokenizer.json", "README.md")] == ["mine"] * 2
    assert len([*out.glob("tokenizer-*")]) == 1
    assert len(datasets.load_dataset(str(out), cache_dir=out.parent / "cache")["train"]) == 60


def test_nothing_that_a_job_wrote_is_taken_for_an_input(job, tokenizer, tmp_path):
    job(AutoTokenizer.from_str(tokenizer.to_str()), format="parquet", validation=0.3)
    pack(tokenizer, tmp_path / "a.jsonl", tmp_path / "raw", validation=0.3)
    assert corpus.find_files(tmp_path, "text") == [tmp_path / "a.jsonl"]


def test_a_pack_of_the_first_version(tmp_path):
    opened, tokenizer = corpus.open(STORED / "pack"), STORED / "tokenizer.json"
    texts = ["low lower lowest\n", "new newer 雨\n", "low new\n"]
    assert Tokenizer.from_file(tokenizer).decode_batch([*opened]) == texts
    assert (opened.verify(), opened.tokenizer, opened.tokenizer_name) == (True, None, None)
    assert output("decode", "-t", tokenizer, STORED / "pack/shard-000001.bin") == texts[1]
    assert "holds no tokenizer: name it with -t" in error("decode", STORED / "pack")


def test_that_version_kept_no_ends_for_documents_without_a_token_between_them(job, out):
    manifest = json.loads(job(shard_tokens=10**6).manifest.read_text())
    (out / manifest["shards"][0].pop("ends")["name"]).unlink()
    (out / "manifest.json").write_text(json.dumps(manifest))
    opened = corpus.open(out)
    assert len(opened) == 60
    with pytest.raises(CorpusError, match="shows where its documents end"):
        opened[0]
    assert output("decode", out) == "".join(TEXTS)


@pytest.mark.parametrize("format", FORMATS)
def test_the_command_decodes_shards(job, out, format):
    result = job(format=format, eos=END, validation=0.2)

    def decoded(*arguments):
        lines = output("decode", "--json", *arguments).split("\n")[:-1]
        return [json.loads(line)["text"] for line in lines]

    train, aside = decoded(out), decoded(*sorted(out.glob("validation-*")))
    assert sorted(train + aside) == sorted(TEXTS)
    first = decoded(result.shards[0].files[0], "--keep-special")
    assert first == [f"{text}</s>" for text in train[: result.shards[0].documents]]


def test_the_command_says_what_keeps_it_from_a_shard(job, tmp_path, out):
    shard = job().shards[0].files[0]
    tiny.bert().save(other := tmp_path / "bert.json")
    assert "packed with another vocabulary" in run("decode", "-t", other, shard).err
    assert "needs the manifest.json" in error("decode", shutil.copy(shard, tmp_path))
    assert "none of the shards" in error("decode", shutil.copy(shard, out / "shard-000099.bin"))
    assert "not both" in error("decode", shard, tmp_path / "a.jsonl")
    assert "'-t'" in error("decode", "--ids", "1")
