"""The demo and the pretrained example, run as a user runs them."""

import gzip
import subprocess
import sys

import data
import tiny
from tokenloom import AutoTokenizer, corpus


def run(name, *arguments):
    command = [sys.executable, "-X", "utf8", data.ROOT / "examples/python" / name, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_the_pretrained_example(tmp_path):
    tiny.bert().save(tmp_path / "tokenizer.json")
    output = run("pretrained.py", tmp_path, "The cats").stdout
    assert "['[CLS]', 'the', 'cat', '##s', '[SEP]']" in output
    assert "decoded: the cats" in output


def test_the_example_that_fits_text(tmp_path):
    (document := tmp_path / "cats.txt").write_text("Cats sleep a lot.\n\nThey also purr.")
    gpt2 = data.tokenizer_folder("gpt2")
    lines = run("fit_text.py", document, "--tokenizer", gpt2, "--max-tokens", "7").stdout
    assert "0-17, 6 tokens: 'Cats sleep a lot.'\n19-34, 5 tokens: 'They also purr.'" in lines
    assert "The reply 'It is about cats.' stopped at '\\nUser:'." in lines


def test_the_demo_needs_no_data():
    output = run("demo.py", "--vocab-size", "1000").stdout
    assert "Learned 1,000 tokens" in output
    assert "decoded: Hello, y'all! How are you 😁 ?" in output
    assert "MB/s" in output


def test_the_demo_takes_a_compressed_corpus(tmp_path):
    (corpus := tmp_path / "corpus.txt.gz").write_bytes(gzip.compress(b"the cat\n" * 100_000))
    assert "Encoded 0.8 MB into 300,000 tokens" in run("demo.py", corpus).stdout


def test_the_demo_names_a_missing_corpus(tmp_path):
    result = run("demo.py", tmp_path / "none.txt")
    assert result.returncode == 1
    assert "none.txt" in result.stderr
    assert "Traceback" not in result.stderr


def test_building_a_tokenizer(tmp_path):
    (english := tmp_path / "en.txt").write_text(data.stdlib_text(20_000), "utf-8")
    (hindi := tmp_path / "hi.txt").write_text("नमस्ते दुनिया\n" * 3, "utf-8")
    result = run(
        "build_tokenizer.py", english, f"{hindi}=50", "--vocab-size", "600", "-o", tmp_path / "out"
    )
    assert result.returncode == 0, result.stderr
    auto = AutoTokenizer.from_pretrained(tmp_path / "out/tokenizer")
    assert (auto.get_vocab_size(), auto.count("नमस्ते दुनिया")) == (600, 2)
    assert auto.apply_chat_template([{"role": "user", "content": "Hi"}])[0] == 1
    assert "bytes per token" in result.stdout
    splits = [corpus.open(tmp_path / "out/shards", split=it) for it in ("train", "validation")]
    texts = [auto.decode(ids, skip_special_tokens=False) for split in splits for ids in split]
    assert texts.count("नमस्ते दुनिया\n<|endoftext|>") == 3
