"""`tokenloom.tiktoken`, beside tiktoken itself."""

import functools
import hashlib
import http.server
import os
import pickle
import subprocess
import sys
import threading

import pytest
import tiktoken
import tiktoken.load

import data
import tiktoken_cache
import tokenloom.tiktoken as ours
from formats import EDGES

TEXTS = [*EDGES, "a <|endoftext|> b<|endofprompt|>", "\ud83d\ude01\ud800", data.stdlib_text(5000)]


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    folder = tiktoken_cache.fill(tmp_path_factory.mktemp("cache"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", str(folder))
        patch.setenv("no_proxy", "127.0.0.1")
        yield folder


def both(name):
    return ours.get_encoding(name), tiktoken.get_encoding(name)


def test_the_names_of_encodings_and_models():
    assert ours.list_encoding_names() == tiktoken.list_encoding_names()
    assert ours.model.MODEL_TO_ENCODING == tiktoken.model.MODEL_TO_ENCODING
    assert ours.model.MODEL_PREFIX_TO_ENCODING == tiktoken.model.MODEL_PREFIX_TO_ENCODING
    for name in (f"{prefix}x" for prefix in tiktoken.model.MODEL_PREFIX_TO_ENCODING):
        assert ours.encoding_name_for_model(name) == tiktoken.encoding_name_for_model(name)
    assert ours.encoding_for_model("gpt-2") is ours.get_encoding("gpt2")
    assert ours.__version__ == tiktoken.__version__
    public = {name for name in dir(tiktoken.Encoding) if not name.startswith("_")}
    assert public <= {*dir(ours.Encoding)}


@pytest.mark.parametrize("name", tiktoken.list_encoding_names())
def test_each_encoding(name):
    mine, theirs = both(name)
    for key in ("name", "n_vocab", "eot_token", "_pat_str", "_special_tokens", "_mergeable_ranks"):
        assert getattr(mine, key) == getattr(theirs, key), key
    for text in TEXTS:
        assert mine.encode(text, disallowed_special=()) == theirs.encode_ordinary(text)
        ids = theirs.encode(text, allowed_special="all")
        assert mine.encode(text, allowed_special="all") == ids
        assert mine.decode(ids) == theirs.decode(ids)
    assert len(pickled := pickle.dumps(mine)) < 200
    assert pickle.loads(pickled).encode("hello") == theirs.encode("hello")


@pytest.mark.parametrize("name", ["gpt2", "cl100k_base"])
def test_the_unstable_end_of_a_text(name):
    mine, theirs = both(name)
    for text in ["", "hello fanta", "a\n\n", "x<|endoftext|>", "<|endoftext|>\n\t", "雨😁", "1234"]:
        stable, completions = theirs.encode_with_unstable(text, allowed_special="all")
        assert mine.encode_with_unstable(text, allowed_special="all") == (
            stable,
            sorted(completions),
        )
    for raw in (b" \xec\x8b\xa4\xed", b"\x80", b"one two\n \xff three", b"fine"):
        assert mine._encode_bytes(raw) == theirs._encode_bytes(raw)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda t: t.get_encoding("r51k"), ValueError),
        (lambda t: t.get_encoding(None), ValueError),
        (lambda t: t.encoding_for_model("gpt-0"), KeyError),
        (lambda t: t.get_encoding("gpt2").encode("<|endoftext|>"), ValueError),
        (lambda t: t.get_encoding("gpt2").encode(None), TypeError),
        (lambda t: t.get_encoding("gpt2").encode_ordinary(b"a"), TypeError),
        (lambda t: t.get_encoding("gpt2").decode([60_000]), KeyError),
        (lambda t: t.get_encoding("gpt2").decode([-100]), OverflowError),
        (lambda t: t.get_encoding("gpt2").decode("a"), TypeError),
        (lambda t: toy(t, pat_str="("), ValueError),
        (lambda t: toy(t, mergeable_ranks={}), ValueError),
        (lambda t: toy(t, mergeable_ranks={"a": 0}), TypeError),
        (lambda t: toy(t, explicit_n_vocab=9), AssertionError),
        (lambda t: t.load.load_tiktoken_bpe("no such file"), FileNotFoundError),
    ],
)
def test_errors_are_of_the_same_kind(call, error):
    for module in (tiktoken, ours):
        with pytest.raises(error):
            call(module)


def toy(module, **changes):
    ranks = {b"a": 0, b"b": 1, b" ": 2, b"ab": 3}
    parts = {"pat_str": r"\S+|\s", "mergeable_ranks": ranks, "special_tokens": {}}
    return module.Encoding("toy", **parts | changes)


@pytest.mark.parametrize(
    "specials", [{}, {"<é>": 4, "bb": 9}, {"ab": 4, "<x>": 5}, {"<x>": 3}, {"<x>": 4, "ba a": 5}]
)
def test_an_encoding_of_ones_own(specials):
    mine, theirs = (toy(module, special_tokens=specials) for module in (ours, tiktoken))
    for encoding in (mine, pickle.loads(pickle.dumps(mine))):
        assert encoding.encode_ordinary("ab bb ba a") == theirs.encode_ordinary("ab bb ba a")
        text = " ".join(["aab", *specials])
        ids = theirs.encode(text, allowed_special="all")
        assert encoding.encode_batch([text], allowed_special="all") == [ids]
        assert (encoding.decode(ids), encoding.n_vocab) == (theirs.decode(ids), theirs.n_vocab)
        with pytest.raises(ValueError, match="no rank"):
            encoding.encode_ordinary("abc")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The address of a rank file on this machine, with an empty cache."""
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
    ours.load.dump_tiktoken_bpe({b"b": 1, b"a": 0}, tmp_path / "ranks")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/ranks"
        server.shutdown()


@pytest.mark.parametrize(("first", "second"), [(ours, tiktoken), (tiktoken, ours)])
def test_each_library_finds_what_the_other_downloaded(first, second, server, tmp_path):
    assert first.load.load_tiktoken_bpe(server) == {b"a": 0, b"b": 1}
    (tmp_path / "ranks").unlink()
    assert second.load.load_tiktoken_bpe(server) == {b"a": 0, b"b": 1}


def test_a_download_and_its_copy_are_checked(server, tmp_path):
    contents, copy = (
        (tmp_path / "ranks").read_bytes(),
        tmp_path / "cache" / tiktoken_cache.key(server),
    )
    with pytest.raises(ValueError, match="Hash mismatch"):
        ours.load.read_file_cached(server, "0" * 64)
    assert not copy.exists()
    ours.load.read_file_cached(server)
    copy.write_bytes(contents[:3])
    assert ours.load.read_file_cached(server, hashlib.sha256(contents).hexdigest()) == contents
    assert [path.read_bytes() for path in copy.parent.iterdir()] == [contents]
    with pytest.raises(OSError, match=r"404.*save that file as"):
        ours.load.read_file_cached(server + "-gone")


def test_where_the_cache_is(server, tmp_path, monkeypatch):
    monkeypatch.setenv("DATA_GYM_CACHE_DIR", str(tmp_path / "older"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    ours.load.read_file_cached(server)
    assert os.listdir(tmp_path) == ["ranks"]
    for variable, folder in [("TIKTOKEN", "older"), ("DATA_GYM", "data-gym-cache")]:
        monkeypatch.delenv(f"{variable}_CACHE_DIR")
        ours.load.read_file_cached(server)
        assert os.listdir(tmp_path / folder) == [tiktoken_cache.key(server)]


PLUGIN = """
from tiktoken.load import load_tiktoken_bpe

def mine():
    from tiktoken_ext.openai_public import r50k_base
    return r50k_base() | {"name": "mine", "special_tokens": {"<a>": 50300}}

ENCODING_CONSTRUCTORS = {"mine": mine}
"""
WITHOUT_TIKTOKEN = """
import sys

import tiktoken_ext
import tokenloom.tiktoken

tiktoken_ext.__path__ = [sys.argv[1]]
sys.modules["tiktoken"] = None
print(tokenloom.tiktoken.get_encoding("mine").encode("Hello<a>", allowed_special="all"))
tokenloom.tiktoken.install()
from tiktoken.core import Encoding
print(Encoding is tokenloom.tiktoken.Encoding)
"""


def run(*arguments):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_plugin_loads_without_tiktoken(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    assert run("-c", WITHOUT_TIKTOKEN, tmp_path) == "[15496, 50300]\nTrue\n"


def test_the_example():
    output = run(data.ROOT / "examples/python/count_tokens.py", "Hello world")
    assert "2 tokens: [9906, 1917]" in output
    assert "[100264, 9906, 1917, 100265]" in output


@pytest.mark.parametrize(
    "pattern",
    [r"\w+", r"[^\w\s]+|[\w']+", r"\b.\B.", r"\<a.\>", r"\b{start}a.\b{end}", r"(?<=\ba_ )a."],
)
def test_a_word_is_what_it_is_to_tiktoken(pattern):
    ranks = {bytes([byte]): byte for byte in range(256)}
    ranks |= {bytes([ord("a"), byte]): 256 + byte for byte in range(256)}
    texts = [f"a{c} a{c}a" for c in "b_1²½ª\u200c\u200d\u0301‿Ⅷⓐ·٣雨😀"]
    mine, theirs = (
        module.Encoding("words", pat_str=pattern + "|.", mergeable_ranks=ranks, special_tokens={})
        for module in (ours, tiktoken)
    )
    assert mine.encode_batch(texts) == theirs.encode_batch(texts)
