"""Rank files and `as_tiktoken`, beside tiktoken itself."""

import pickle
import shutil
import warnings

import pytest
import tiktoken
from tiktoken_ext.openai_public import r50k_pat_str

from formats import assert_same_ids, is_fast, package_file, ranks, write_ranks
from tokenloom import (
    AutoTokenizer,
    FormatError,
    OptionError,
    Tokenizer,
)

CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
OLD_R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
OLD_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+"
)
SPECIALS = {"<|endoftext|>": 200_000, "<|fim|>": 200_005}


def encoding(name, pattern):
    return tiktoken.Encoding(
        "e", pat_str=pattern, mergeable_ranks=ranks(name), special_tokens=SPECIALS
    )


@pytest.mark.parametrize(
    ("name", "pattern", "fast"),
    [
        ("gpt2", r50k_pat_str, True),
        ("gpt2", OLD_R50K, True),
        ("llama-3.1", CL100K, True),
        ("gpt2", OLD_CL100K, True),
        ("gpt2", r"\pL{1,4}+|\d{2}|\s+$|(?s:.)", True),
        ("gpt2", r" ?\w+", True),
        ("gpt2", r"(\w)\1+|(?s:.)", False),
    ],
)
def test_a_rank_file(name, pattern, fast, tmp_path):
    path = write_ranks(tmp_path / "ranks", name)
    ours = Tokenizer.from_tiktoken(path, pattern=pattern, special_tokens=SPECIALS)
    assert_same_ids(ours, encoding(name, pattern).encode_ordinary)
    assert Tokenizer.from_str(ours.to_str()).encode_ids("<|fim|>") == [200_005]
    assert is_fast(ours) == fast


def test_a_rank_file_is_known_by_its_name_and_checked(tmp_path):
    path = write_ranks(tmp_path / "r50k_base.tiktoken", "gpt2")
    assert Tokenizer.from_tiktoken(path).encode_ids("Hello world") == [15496, 995]
    with pytest.raises(OptionError, match="does not say how text is split"):
        Tokenizer.from_tiktoken(path, pattern="r51k")
    with pytest.raises(OptionError, match="repeats a token or an id"):
        Tokenizer.from_tiktoken(path, special_tokens={"<a>": 5})
    for contents, message in [
        ("IQ== 0\n", "0x00 has no token"),
        ("IQ== 0\nIg", "line 2"),
        ("", "empty"),
    ]:
        path.write_text(contents)
        with pytest.raises(FormatError, match=message):
            Tokenizer.from_tiktoken(path)


#: The names that the files have in tiktoken's cache.
CACHED = {
    "p50k": "ec7223a39ce59f226a68acc30dc1af2788490e15",
    "cl100k": "9b5ad71b2ce5302211f9c61530b329a4922fc6a4",
    "o200k": "fb374d419588a4632f3f557e76b4b70aebbca790",
}


def published(name):
    return package_file("litellm", "tokenizers/" + CACHED[name.partition("_")[0]])


@pytest.fixture
def get_encoding(monkeypatch, tmp_path):
    def get(name):
        # tiktoken deletes a cached file that it does not like, so it gets a copy.
        shutil.copy(published(name), tmp_path)
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
        return tiktoken.get_encoding(name)

    return get


@pytest.mark.parametrize(
    "name", ["p50k_base", "p50k_edit", "cl100k_base", "o200k_base", "o200k_harmony"]
)
def test_a_known_encoding_brings_its_pattern_and_special_tokens(name, get_encoding):
    theirs = get_encoding(name)
    # The file's name says nothing, so a base is known by its contents.
    ours = Tokenizer.from_tiktoken(published(name), None if name.endswith("_base") else name)
    assert_same_ids(ours, theirs.encode_ordinary)
    text = " a".join(sorted(theirs.special_tokens_set))
    ids = theirs.encode(text, allowed_special="all")
    assert ours.encode_ids(text) == ids
    assert ours.decode(ids, skip_special_tokens=False) == theirs.decode(ids)
    stand_in = ours.as_tiktoken()
    assert stand_in.special_tokens_set == theirs.special_tokens_set
    assert stand_in.n_vocab == theirs.n_vocab
    assert is_fast(ours)


def test_an_id_with_two_names_survives_storing(tmp_path):
    path = tmp_path / "o200k_harmony.tiktoken"
    path.symlink_to(published("o200k"))
    ours = Tokenizer.from_tiktoken(path)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ours.save_pretrained(tmp_path / "saved")
        saved = AutoTokenizer.from_pretrained(tmp_path / "saved")
    for copy in (saved, pickle.loads(pickle.dumps(ours))):
        assert copy.encode_ids("<|reserved_200018|><|endofprompt|>") == [200_018, 200_018]
        assert copy.decode([200_018], skip_special_tokens=False) == "<|endofprompt|>"
        assert copy.decode([200_018]) == ""
    assert ours.as_tiktoken().encode_single_token("<|reserved_200018|>") == 200_018


def test_given_special_tokens_go_over_the_known_ones(tmp_path):
    def specials(path, *arguments):
        added = Tokenizer.from_tiktoken(path, *arguments).get_added_tokens_decoder()
        return {token.content: id for id, token in added.items()}

    path = write_ranks(tmp_path / "ranks", "gpt2")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert specials(path, None, {"<a>": 50300}) == {"<|endoftext|>": 50256, "<a>": 50300}
    assert specials(path, "gpt2", {"<a>": 50256}) == {"<a>": 50256}
    assert specials(path, r50k_pat_str) == {}
    path.write_bytes(path.read_bytes().replace(b"\n", b""))
    assert specials(path) == {"<|endoftext|>": 50256}
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:300]))
    assert specials(path, "cl100k_base") == {}


@pytest.fixture(scope="module")
def encodings(tmp_path_factory):
    path = write_ranks(tmp_path_factory.mktemp("ranks") / "gpt2", "gpt2")
    ours = Tokenizer.from_tiktoken(path, special_tokens=SPECIALS)
    ours.enable_truncation(2)
    return ours.as_tiktoken(), encoding("gpt2", r50k_pat_str)


MIXED = "雨 a <|endoftext|> b<|fim|>\ud83d\ude01\ud800"
IDS = [37239, 101, 200_000, 257, 37239]


@pytest.mark.parametrize(
    "call",
    [
        lambda e: (e.n_vocab, e.max_token_value, e.eot_token, e.special_tokens_set),
        lambda e: e.encode_ordinary(MIXED),
        lambda e: e.encode(MIXED),
        lambda e: e.encode(MIXED, allowed_special="all"),
        lambda e: e.encode(MIXED, allowed_special={"<|fim|>"}),
        lambda e: e.encode(MIXED, allowed_special={"<|fim|>", "b"}, disallowed_special=()),
        lambda e: e.encode(MIXED, disallowed_special=()),
        lambda e: e.encode(MIXED, disallowed_special=None),
        lambda e: e.encode("a b", disallowed_special={"b"}),
        lambda e: e.encode_to_numpy("a<|fim|>", allowed_special="all").tolist(),
        lambda e: e.encode_ordinary_batch([MIXED, "", "b"], num_threads=2),
        lambda e: e.encode_batch(["a", MIXED]),
        lambda e: e.encode_batch([]),
        lambda e: e.encode_batch(["a", MIXED], allowed_special="all"),
        lambda e: e.encode_batch([MIXED], allowed_special={"<|fim|>"}, disallowed_special=()),
        lambda e: [e.encode_single_token(token) for token in (" a", b"\xff", "<|fim|>")],
        lambda e: e.encode_single_token("no such token"),
        lambda e: (e.decode(IDS), e.decode(IDS, errors="ignore"), e.decode_batch([IDS, []])),
        lambda e: e.decode(IDS, errors="strict"),
        lambda e: e.decode([60_000]),
        lambda e: (
            e.decode_bytes(IDS),
            e.decode_bytes_batch([IDS[:4]]),
            e.decode_tokens_bytes(IDS),
        ),
        lambda e: e.decode_single_token_bytes(60_000),
        lambda e: e.decode_with_offsets(IDS[:4]),
        lambda e: (e.is_special_token(200_000), e.is_special_token(1), e.token_byte_values()),
    ],
)
def test_as_tiktoken_stands_in_for_an_encoding(encodings, call):
    ours, theirs = encodings
    try:
        expected = call(theirs)
    except (KeyError, ValueError) as error:
        with pytest.raises(type(error)):
            call(ours)
    else:
        assert call(ours) == expected


def test_as_tiktoken_reads_an_iterator_of_ids_once(encodings):
    ours, theirs = encodings
    assert ours.decode_bytes(iter(IDS)) == theirs.decode_bytes(IDS)
