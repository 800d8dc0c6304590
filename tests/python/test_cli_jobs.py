"""The commands that write files: train, convert and pack."""

import base64
import json
import resource
import shlex
import shutil
from pathlib import Path

import numpy
import pytest

import data
import shards
import tiny
from command_line import error, output, run
from formats import package_file, write_gguf
from stopping import exit_code_of
from tokenloom import Tokenizer

TEXT = "  def naïve(x):\n\treturn 12345 😁"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.bert().save("bert.json")
    tiny.byte_level().save("bytes.json")
    Path("corpus.txt").write_bytes(data.stdlib_text(30_000).encode())
    Path("docs.jsonl").write_text('{"text": "the cat"}\n{"text": "sat [SEP]"}\n')
    return tmp_path


def train(*arguments, stdin=""):
    return output("train", "--vocab-size", "600", "-o", "-", *arguments, stdin=stdin)


@pytest.mark.parametrize(
    ("preset", "model", "added", "is_exact"),
    [
        ("gpt", "BPE", [], True),
        ("bert", "WordPiece", ["[CLS]", "[SEP]"], False),
        ("llama", "BPE", ["<s>"], True),
        ("unigram", "Unigram", ["</s>"], False),
    ],
)
def test_each_preset_gives_a_working_tokenizer(reference, preset, model, added, is_exact):
    command = ("train", "corpus.txt", "--preset", preset, "--vocab-size", "0.5k", "--json")
    assert run(*command).json() == {"output": "tokenizer.json", "model": model, "vocab_size": 500}
    ours, theirs = (
        Tokenizer.from_file("tokenizer.json"),
        reference.Tokenizer.from_file("tokenizer.json"),
    )
    assert ours.encode_ids(TEXT) == theirs.encode(TEXT).ids
    assert [*map(ours.id_to_token, ours.encode_ids(""))] == added
    assert ours.explain().fast
    text = TEXT if is_exact else "return the value"
    assert ours.decode(ours.encode_ids(text)) == theirs.decode(ours.encode_ids(text)) == text


def test_every_way_to_give_a_corpus_trains_alike():
    text = Path("corpus.txt").read_bytes().decode()
    records = (json.dumps({"body": line + "\n"}) + "\n" for line in text.split("\n")[:-1])
    Path("corpus.jsonl").write_text("".join(records) + json.dumps({"body": text.split("\n")[-1]}))
    Path("wide.txt").write_bytes(text.encode("utf-16"))
    expected = train("corpus.txt")
    assert train(stdin=text) == expected
    assert train("corpus.jsonl", "--field", "body") == expected
    assert train("wide.txt", "--encoding", "utf-16") == expected


def test_a_corpus_with_bare_carriage_returns_trains_alike_from_a_file_and_a_pipe():
    Path("mac.txt").write_bytes(text := b"one two\rone\r\rtwo\r")
    assert train("--preset", "llama", stdin=text) == train("--preset", "llama", "mac.txt")


def test_the_options_of_training():
    options = ("--lowercase", "--special-token", "<|pad|>", "--special-token", "<|endoftext|>")
    tokenizer = Tokenizer.from_str(train("corpus.txt", *options))
    assert tokenizer.encode_ids("<|endoftext|><|pad|>") == [0, 1]
    assert tokenizer.encode_ids("The") == tokenizer.encode_ids("the")
    _, out, err = run("train", "corpus.txt", "--min-frequency", "100000", "-o", "-")
    assert Tokenizer.from_str(out).get_vocab_size() == 257
    assert "257 of the 30,000 tokens" in err


def test_training_from_another_tokenizer():
    retrained = Tokenizer.from_str(train("corpus.txt", "-t", "bert.json"))
    assert retrained.encode("Return").tokens == ["[CLS]", "return", "[SEP]"]
    output("train", "corpus.txt", "--vocab-size", "300", "-o", "small.json")
    extended = Tokenizer.from_str(train("corpus.txt", "-t", "small.json", "--extend")).get_vocab()
    assert len(extended) == 600
    assert Tokenizer.from_file("small.json").get_vocab().items() < extended.items()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train corpus.txt -o corpus.txt", "corpus.txt is also an input"),
        ("train corpus.txt -o none/t.json", "there is no folder none"),
        ("train corpus.txt --vocab-size 1.5", "not a whole number"),
        ("train corpus.txt -t bytes.json --extend --vocab-size 9", "error: --vocab-size is 9"),
        ("train corpus.txt --extend", "name it with -t"),
        ("train --ray corpus.txt", "Put files before --ray"),
        ("train", "empty"),
        ("convert", "name one tokenizer"),
        ("convert bert.json -o bert.json", "also an input"),
        ("convert bert.json --pattern gpt2", "tiktoken files alone"),
        ("convert x.tiktoken --special-token '<s>'", "TOKEN=ID"),
        ("pack -t bert.json docs.jsonl", "--output"),
        ("pack -t bert.json docs.jsonl -o out --eos '</s>'", "'[SEP]'"),
        ("pack -t bert.json docs.jsonl -o out --field body", "'text'"),
    ],
)
def test_errors(command, message):
    assert message in error(*shlex.split(command))
    assert not Path("tokenizer.json").exists()


def test_the_default_output_is_never_replaced():
    Path("tokenizer.json").write_text("mine")
    assert "-o tokenizer.json" in error("train", "corpus.txt")
    assert "-o tokenizer.json" in error("convert", "bert.json")
    assert Path("tokenizer.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("model", "file"),
    [
        ("gpt2", ""),
        ("gpt2", "vocab.json"),
        ("bert-base-cased", "vocab.txt"),
        ("t5-small", "spiece.model"),
    ],
)
def test_convert_gives_the_models_own_ids(reference, model, file):
    output("convert", data.tokenizer_folder(model) / file, "-o", ".")
    converted, original = map(
        reference.Tokenizer.from_file, ("tokenizer.json", str(data.tokenizer_file(model)))
    )
    text = "Hello, Zürich! It's 2024."
    assert converted.encode(text, add_special_tokens=False).ids == (
        original.encode(text, add_special_tokens=False).ids
    )


def test_convert_reads_the_vocabulary_that_was_named(folder):
    Path("my-vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\nother\n")
    shutil.copy("bert.json", "tokenizer.json")
    assert (
        Tokenizer.from_str(output("convert", "my-vocab.txt", "-o", "-")).token_to_id("other") == 3
    )
    Path("vocab.json").write_text("{}")
    assert "merges.txt: No such file" in error("convert", "vocab.json", "-o", "-")


@pytest.mark.parametrize("name", ["VOCAB.JSON", "Merges.txt", "vocab-cased.TXT"])
def test_a_vocabulary_is_known_by_its_name_in_any_case(name):
    Path("VOCAB.JSON").write_text('{"a": 0, "b": 1, "c": 2, "ab": 3}')
    Path("Merges.txt").write_text("a b\n")
    Path("vocab-cased.TXT").write_text("[UNK]\n[CLS]\n[SEP]\nab\n")
    assert output("encode", "-t", name, "--no-special", "--text", "ab") == "3\n"


@pytest.mark.parametrize("name", ["ranks.tiktoken", "tokenizer.model"])
def test_convert_of_a_rank_file(name):
    tokens = [*(bytes([byte]) for byte in range(256)), b"ab"]
    Path(name).write_bytes(
        b"".join(b"%s %d\n" % (base64.b64encode(t), n) for n, t in enumerate(tokens))
    )
    assert "--pattern" in error("count", "-t", name)
    output("convert", "-t", name, "--pattern", "llama3", "--special-token", "<a=b>=300")
    assert output("encode", "-t", "tokenizer.json", "--text", "abc<a=b>") == "256 99 300\n"


@pytest.mark.parametrize(
    ("package", "file", "ids"),
    [
        ("mistral-common", "data/tekken_240718.json", "1 37133\n"),
        ("llama-models", "llama3/tokenizer.model", "13347\n"),
    ],
)
def test_a_format_is_known_by_its_contents(package, file, ids):
    Path("download").symlink_to(package_file(package, file))
    assert output("encode", "-t", "download", "--text", "Hi") == ids


def test_a_sentencepiece_model_may_have_a_version_after_its_name():
    Path("tokenizer.model.v3").symlink_to(data.tokenizer_folder("t5-small") / "spiece.model")
    assert output("encode", "-t", "tokenizer.model.v3", "--text", "Hello") == "8774\n"


def test_convert_of_a_gguf_file():
    fields = {"token_scores": [0.0, 0.0, 0.0, -2.0, -3.0, -1.0], "token_types": [2, 3, 3, 1, 1, 1]}
    write_gguf("model.gguf", "llama", ["<unk>", "<s>", "</s>", "▁", "a", "▁a"], **fields)
    output("convert", "model.gguf")
    assert output("encode", "-t", "tokenizer.json", "--text", "a aa") == "1 5 5 4\n"


def test_pack(folder):
    command = ("pack", "-t", "bert.json", "docs.jsonl", "-o", "out", "--bos", "1", "--eos", "[SEP]")
    status, out, err = run(*command)
    assert (status, out) == (0, "")
    assert "2 documents as 10 tokens (uint16)" in err
    (shard,) = folder.glob("out/*.bin")
    assert numpy.fromfile(shard, "<u2").tolist() == [1, 4, 5, 2, 1, 6, 0, 0, 0, 2]
    assert "Kept 1 shard" in run(*command).err

    changed = (*command, "--allow-special", "--format", "megatron", "--shard-tokens", "4")
    assert "--overwrite" in error(*changed)
    result = run(*changed, "--overwrite", "--json").json()
    assert [shard["tokens"] for shard in result["shards"]] == [4, 4]


def test_pack_lists_what_it_skipped():
    command = ("pack", "-t", "bert.json", "-o", "out", "--input-format", "jsonl", "--skip-bad")
    status, _, err = run(*command, stdin='{"text": "cat"}\nnonsense\n')
    assert status == 0
    assert "standard input, line 2: " in err and "Skipped 1 bad record" in err


def test_a_typo_with_overwrite_loses_no_shard(folder):
    command = ("pack", "-t", "bert.json", "docs.jsonl", "-o", "out", "--shard-tokens", "1")
    output(*command)
    before = shards.contents(folder / "out")
    assert "no field 'txt'" in error(*command, "--overwrite", "--field", "txt")
    assert shards.contents(folder / "out") == before


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("command", ["train corpus.txt --vocab-size 300", "convert bytes.json"])
def test_a_full_disk_leaves_the_old_tokenizer(folder, command):
    def on_a_full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        assert "too large" in run(*command.split(), "-o", "bert.json").err

    before = shards.contents(folder)
    assert exit_code_of(on_a_full_disk) == 0
    assert shards.contents(folder) == before


def test_a_vocabulary_is_not_replaced_without_its_merges(folder):
    (folder / "vocab.json").write_text("old")
    (folder / "merges.txt").mkdir()
    with pytest.raises(OSError, match=r"merges\.txt"):
        tiny.byte_level().model.save(folder)
    assert (folder / "vocab.json").read_text() == "old"
