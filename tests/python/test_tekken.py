"""Mistral's `tekken.json`, beside tiktoken set up as mistral-common sets it up."""

import base64
import json

import pytest
import tiktoken

from formats import assert_same_ids, is_fast, package_file
from tokenloom import AutoTokenizer, FormatError, LimitError, Tokenizer


def test_a_published_file():
    path = package_file("mistral-common", "data/tekken_240911.json")
    file = json.loads(path.read_bytes())
    ranks = {base64.b64decode(it["token_bytes"]): it["rank"] for it in file["vocab"][:130_072]}
    pattern = file["config"]["pattern"]
    theirs = tiktoken.Encoding("e", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    ours = Tokenizer.from_tekken(path)
    assert_same_ids(ours, lambda text: [1, *(id + 1000 for id in theirs.encode(text))], True)
    assert ours.get_vocab_size() == 131_072
    assert ours.encode_ids("[INST][TOOL_CONTENT]<SPECIAL_20><SPECIAL_999>") == [1, 3, 19, 20, 999]
    assert ours.decode(ours.encode_ids("[INST] 雨 😁\n")) == " 雨 😁\n"
    assert is_fast(ours)


def write(path, specials=("<unk>", "<s>", "</s>", "[THINK]"), **config):
    """Six ids are special, `ab` is 262, `12` and `23` follow, and `cd` is past the model's size."""
    tokens = [*(bytes([byte]) for byte in range(256)), b"ab", b"12", b"23", b"cd"]
    usual = {"pattern": r"\p{N}{1,2}(?=(?:\p{N}{2})*(?!\p{N}))|\P{N}+", "version": "v13"}
    file = {
        "config": usual | {"default_vocab_size": 265, "default_num_special_tokens": 6} | config,
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
            for rank, token in enumerate(tokens)
        ],
        "special_tokens": specials
        and [{"rank": n, "token_str": it, "is_control": True} for n, it in enumerate(specials)],
    }
    path.write_text(json.dumps(file))
    return path


def test_a_file_with_its_own_special_tokens_pattern_and_size(tmp_path):
    ours = Tokenizer.from_tekken(write(tmp_path / "tekken.json"))
    expected = [1, 3, 5, 262, ord("c") + 6, ord("d") + 6, ord("1") + 6, 264]
    for copy in (ours, Tokenizer.from_str(ours.to_str())):
        assert copy.encode_ids("[THINK]<SPECIAL_5>abcd123") == expected


@pytest.mark.parametrize(
    "config", [None, {"tokenizer_class": "LlamaTokenizerFast"}, {"add_bos_token": False}]
)
def test_a_folder(config, tmp_path):
    write(tmp_path / "tekken.json")
    if config:
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    ours = AutoTokenizer.from_pretrained(tmp_path)
    assert (ours.bos_token_id, ours.eos_token_id, ours.unk_token_id) == (1, 2, 0)
    assert ours.encode_ids("ab") == [1, 262][config == {"add_bos_token": False} :]


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"specials": None}, FormatError, 'lacks special_tokens, which a file of version "v13"'),
        ({"specials": None, "version": "v7"}, FormatError, "below default_num_special_tokens"),
        ({"specials": ["<s>", "<s>"]}, FormatError, "a name of its own"),
        ({"specials": ["ab"]}, FormatError, "both a special token and an ordinary one"),
        ({"default_vocab_size": 267}, FormatError, "default_vocab_size is 267"),
        ({"default_vocab_size": 100}, FormatError, "has no token"),
        ({"default_num_special_tokens": 2**31}, LimitError, "past the limit"),
        ({"pattern": None}, FormatError, "config.pattern"),
    ],
)
def test_a_faulty_file_says_what_is_wrong(fields, error, message, tmp_path):
    with pytest.raises(error, match=f"tekken.json: .*{message}"):
        Tokenizer.from_tekken(write(tmp_path / "tekken.json", **fields))
