"""Models' folders whose vocabulary is a tiktoken rank file."""

import base64
import json
import shutil

import pytest
import tiktoken
import transformers

import data
from formats import assert_same_ids, package_file, ranks, texts
from tokenloom import AutoTokenizer, Tokenizer, UnsupportedTokenizerError
from tokenloom._native import objects

#: From Kimi K2's tokenization_kimi.py.
KIMI = (
    r"[\p{Han}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*"
    r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+"
    r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SIZE = 20_000


def own_ranks():
    return {token: rank for token, rank in ranks("gpt-oss").items() if rank < SIZE}


def write_folder(folder, file, tokens, **config):
    """`tokens` are by their distance from the end of the ranks, and special if in brackets."""
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in own_ranks().items())
    (folder / file).write_bytes(b"".join(lines))
    config["added_tokens_decoder"] = {
        SIZE + n: {"content": token, "special": token[0] == "[", "normalized": False}
        for n, token in tokens.items()
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def assert_same_as_its_json(ours, name):
    theirs = Tokenizer.from_file(data.tokenizer_file(name))
    assert_same_ids(ours, lambda text: theirs.encode_ids(text, False, encode_special_tokens=True))
    return theirs


def test_llama_3(tmp_path):
    shutil.copy(package_file("llama-models", "llama3/tokenizer.model"), tmp_path)
    bare = AutoTokenizer.from_pretrained(tmp_path)
    assert bare.encode_ids("Hi<|eot_id|>") == [128_000, 13347, 128_009]
    assert bare.get_vocab_size() == 128_256
    shutil.copy(data.tokenizer_folder("llama-3.1") / "tokenizer_config.json", tmp_path)
    ours = AutoTokenizer.from_pretrained(tmp_path)
    assert ours.get_vocab() == assert_same_as_its_json(ours, "llama-3.1").get_vocab()


def test_llama_4():
    ours = AutoTokenizer.from_pretrained(package_file("llama-models", "llama4"))
    text = "<|eot|><|image_start|><|patch|><|reasoning_thinking_end|>"
    assert ours.encode_ids(text) == [200_000, 200_008, 200_080, 200_092, 201_143]
    assert ours.get_vocab_size() == 202_048


def test_qwen(tmp_path):
    shutil.copy(package_file("qwen-agent", "utils/qwen.tiktoken"), tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "QWenTokenizer"}')
    ours = AutoTokenizer.from_pretrained(tmp_path)
    assert_same_as_its_json(ours, "qwen3")
    assert ours.encode_ids("e\u0301<|im_end|><|extra_204|>") == [963, 151_645, 151_850]


def test_kimi(tmp_path):
    tokens = {0: "[BOS]", 1: "[EOS]", 22: "<think>", 255: "[PAD]"}
    write_folder(tmp_path, "tiktoken.model", tokens, tokenizer_class="TikTokenTokenizer")
    ours = AutoTokenizer.from_pretrained(tmp_path)
    theirs = tiktoken.Encoding("e", pat_str=KIMI, mergeable_ranks=own_ranks(), special_tokens={})
    assert_same_ids(ours, theirs.encode, True)
    ids = ours.encode_ids(f"[EOS]<|reserved_token_{SIZE + 2}|><think>[PAD]")
    assert ids == [SIZE + 1, SIZE + 2, SIZE + 22, SIZE + 255]
    assert (ours.decode(ids), ours.eos_token_id) == ("<think>", SIZE + 1)


def test_glm(tmp_path):
    tokens = {0: "<|endoftext|>", 2: "[gMASK]", 4: "<sop>"}
    write_folder(tmp_path, "tokenizer.model", tokens, tokenizer_class="ChatGLM4Tokenizer")
    assert AutoTokenizer.from_pretrained(tmp_path).encode_ids("a") == [SIZE + 2, SIZE + 4, 64]


def test_the_generic_class_reads_ranks_as_in_transformers(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    tokens = {0: "[A]", 3: "[B]"}
    write_folder(tmp_path, "tokenizer.model", tokens, tokenizer_class="PreTrainedTokenizerFast")
    ours = AutoTokenizer.from_pretrained(tmp_path)
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert ours.get_vocab() == theirs.get_vocab()
    for text in ["a[B]", *texts()[:20]]:
        assert ours.encode_ids(text) == theirs.encode(text)


@pytest.mark.parametrize("file", ["tokenizer.model", "own.tiktoken"])
def test_ranks_whose_pattern_cannot_be_known_are_refused(file, tmp_path):
    with pytest.raises(UnsupportedTokenizerError, match=f"{file}: .*how it splits text"):
        AutoTokenizer.from_pretrained(write_folder(tmp_path, file, {}))


def test_the_files_are_asked_for_where_there_is_no_tokenizer_json():
    wanted = objects.files_to_download(objects.files_to_download([], []), [])
    assert {"tekken.json", "tiktoken.model", "qwen.tiktoken", "tokenizer.model"} <= {*wanted}
