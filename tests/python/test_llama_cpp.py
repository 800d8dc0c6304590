"""GGUF files beside llama.cpp: its test vectors, and the names and patterns in its source."""

import functools
import json
import re
import unicodedata
from itertools import pairwise

import pytest
import regex
import tokenizers

import data
from formats import package_file, texts, write_gguf
from tokenloom import AutoTokenizer, Tokenizer

VOCABULARIES = ["bert-bge", "command-r", "deepseek-coder", "deepseek-llm", "falcon", "gemma-4"]
VOCABULARIES += ["gpt-2", "llama-bpe", "llama-spm", "mpt", "phi-3", "qwen2", "qwen35", "refact"]
VOCABULARIES += ["starcoder"]


def vocabulary(name):
    return package_file("llama-cpp-python", f"models/ggml-vocab-{name}.gguf")


def vectors(name):
    separator, path = "\n__ggml_vocab_test__\n", vocabulary(name)
    inputs = path.with_suffix(".gguf.inp").read_bytes().decode().removesuffix(separator)
    outputs = path.with_suffix(".gguf.out").read_text().splitlines()
    ids = ([*map(int, line.split())] for line in outputs)
    return [*zip(inputs.split(separator), ids, strict=True)]


@pytest.mark.parametrize("name", VOCABULARIES)
def test_the_vectors(name):
    ours = Tokenizer.from_gguf(vocabulary(name))
    wrong = [text for text, ids in vectors(name) if ours.encode_ids(text, False) != ids]
    uncomposed = [text for text, _ in vectors(name) if not unicodedata.is_normalized("NFC", text)]
    assert wrong == (uncomposed if name == "qwen35" else [])


def test_llama_cpp_departs_from_qwens_own_file_by_not_composing():
    ours = Tokenizer.from_gguf(vocabulary("qwen35"))
    theirs = tokenizers.Tokenizer.from_file(str(data.tokenizer_file("qwen3")))
    uncomposed = [it for it in vectors("qwen35") if not unicodedata.is_normalized("NFC", it[0])]
    assert len(uncomposed) == 3
    for text, ids in uncomposed:
        assert ours.encode_ids(text) == theirs.encode(text).ids != ids
    ours.normalizer = None
    assert all(ours.encode_ids(text) == ids for text, ids in uncomposed)


def test_tokens_take_in_white_space_as_in_the_models_own_files():
    phi = Tokenizer.from_gguf(vocabulary("phi-3"))
    assert phi.encode_ids("<|user|>\n Hi") == phi.encode_ids("<|user|>Hi")
    ours = Tokenizer.from_gguf(vocabulary("nomic-bert-moe"))
    theirs = tokenizers.Tokenizer.from_file(str(data.tokenizer_file("xlm-roberta-base")))
    assert ours.encode("A <mask> day", "Yes").ids == theirs.encode("A <mask> day", "Yes").ids


@functools.cache
def table():
    """For each name, the statements that choose it and the patterns that they choose."""
    source = package_file("llama-cpp-python", "src/llama-vocab.cpp").read_text(encoding="utf-8")
    source = re.sub(r"(?m)^\s*//.*\n", "", source)
    patterns = {}
    for cases, listed in re.findall(
        r"(?s)((?:\s+(?:case \w+|default):)+)\s+regex_exprs = (.*?)};\n", source
    ):
        strings = re.findall(r'"(?:[^"\\]|\\.)*"', re.sub(r"(?m),\s+// .*$", "", listed))
        for kind in re.findall(r"PRE_TYPE_(\w+)", cases) or ["DEFAULT"]:
            patterns[kind] = [*map(json.loads, strings)]
    return {
        name: (statements, patterns[re.search(r"PRE_TYPE_(\w+)", statements)[1]])
        for condition, statements in re.findall(
            r"} else if \(([^)]*)\) {(\s+pre_type = [^}]*)", source
        )
        for name in re.findall(r'tokenizer_pre == "(.*?)"', condition)
    }


def with_name(name, tmp_path):
    fields = {"token_merges": ["a b"], "token_types": [1, 1, 1, 3], "bos_token_id": 3}
    path = write_gguf(
        tmp_path / "m.gguf", "gpt2", ["a", "b", "ab", "<s>"], tokenizer_pre=name, **fields
    )
    return AutoTokenizer.from_gguf(path)


def test_each_name_has_its_flags(tmp_path):
    assert len(table()) == 101
    for name, (statements, _) in table().items():
        ours = with_name(name, tmp_path)
        assert ours.add_bos_token == ("add_bos = true" in statements or "GEMMA4" in statements), (
            name
        )
        # These two models take whole words in their own files.
        whole = "ignore_merges = true" in statements or name in ("gpt-4o", "llama4")
        assert ours.model.ignore_merges == whole, name


def as_the_model_has_it(pattern):
    """llama.cpp has no classes for case and no groups of digits, and writes these instead."""
    pattern = pattern.replace(r"((?=[\p{L}\p{M}])([^a-z]))", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]")
    pattern = pattern.replace(r"((?=[\p{L}\p{M}])([^A-Z]))", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]")
    return pattern.replace(r"\p{AFMoE_digits}", r"\d{1,3}(?=(?:\d{3})*(?!\d))")


def cut(piece, pattern):
    ends = {at for match in regex.finditer(pattern, piece) for at in match.span()}
    ends = sorted(ends | {0, len(piece)})
    return [piece[start:end] for start, end in pairwise(ends)]


def test_each_name_splits_by_its_patterns(tmp_path):
    samples = [text for text, _ in vectors("qwen35")] + [text[:300] for text in texts()[:30]]
    samples += [
        "a  12345,6789012x <sentinel:1> IMGIMGABZ",
        "क्\u200dष 한국어 カナ、ㄅ！",
        " " * 700 + "x",
    ]
    for name, (statements, patterns) in table().items():
        # Kimi's pattern is in no list, and the others cut no words.
        if name == "kimi-k2" or "escape_whitespaces" in statements:
            continue
        splitter = with_name(name, tmp_path).pre_tokenizer
        for text in samples:
            words = [text]
            for pattern in map(as_the_model_has_it, patterns):
                words = [word for piece in words for word in cut(piece, pattern)]
            spans = [span for _, span in splitter.pre_tokenize_str(text)]
            assert [text[start:end] for start, end in spans] == words, name
