"""Past a limit of docs/limits.md comes an error that names it, and long input costs little."""

import base64
import gzip
import json
import struct
import subprocess
import sys

import pytest

import capped
import tiny
import tokenloom
from tokenloom import Tokenizer
from tokenloom._reader import text_lines
from tokenloom.corpus import read_documents

MODEL = {"vocab": {"a": 0}, "unk_token": "a"}
DOUBLE = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}
SWELL, ANY, FUSE = DOUBLE | {"content": "b" * 1024}, {"pattern": {"Regex": "."}}, {"type": "Fuse"}
WORDS = {"pre_tokenizer": {"type": "WhitespaceSplit"}}
SCRIPTS = {"pre_tokenizer": {"type": "UnicodeScripts"}}
FLAGS = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
PREFIXED = {
    "normalizer": {"type": "Prepend", "prepend": "b" * 1024},
    "added_tokens": [{"id": 1, "content": "x", **FLAGS}],
}
MEMBERS = {"pre_tokenizer": "pretokenizers", "post_processor": "processors"}


def steps(section, *members):
    return {section: {"type": "Sequence", MEMBERS.get(section, f"{section}s"): members}}


def splitting_at(regex):
    return {"pre_tokenizer": {"type": "Split", "pattern": {"Regex": regex}}}


def mapping_a_to(size):
    """A character map: a double array whose only key is "a", and then its replacement."""
    table, has_leaf, to_next = [0] * 256, 1 << 8, 1 << 10
    table[ord("a")], table[ord("a") ^ 1] = ord("a") | has_leaf | to_next, 1 << 31
    blob = struct.pack("<257I", 4 * len(table), *table) + b"b" * size + b"\0"
    return {"normalizer": {"precompiled_charsmap": base64.b64encode(blob).decode()}}


def template(pieces, ids):
    specials = {"S": {"id": "S", "ids": [0] * ids, "tokens": ["a"] * ids}}
    return {"type": "TemplateProcessing", "single": ["S"] * pieces, "special_tokens": specials}


#: The sections of a file, a text, and what the error says.
PAST_A_LIMIT = {
    "settings": ({"notes": "x" * 2**24}, "a", "notes: the size in bytes of the settings"),
    "steps": (steps("normalizer", *[{"type": "NFC"}] * 1025), "a", "number of steps is 1025"),
    "inserted text": ({"decoder": DOUBLE | {"content": "b" * 1025}}, "a", "inserted text"),
    "fast normalizer": (steps("normalizer", *[DOUBLE] * 50), "a", "rewritten text"),
    "general normalizer": (
        steps("normalizer", *[DOUBLE | {"pattern": {"Regex": "a"}}] * 50),
        "a",
        "rewritten text",
    ),
    "pre-tokenizer": (
        steps("pre_tokenizer", *[{"type": "ByteLevel", "use_regex": False}] * 50),
        "é",
        "rewritten text",
    ),
    "decoder": (steps("decoder", *[DOUBLE] * 50), "a", "rewritten text"),
    "one fast step": ({"normalizer": SWELL}, "a" * 3_000_000, "rewritten text"),
    "one general step": ({"normalizer": SWELL | ANY}, "a" * 500_000, "rewritten text"),
    "one decoder step": (WORDS | steps("decoder", FUSE, SWELL | ANY), "a " * 10**6, "rewritten"),
    "a prefix on each piece": (PREFIXED, "ax" * 2_000_000, "rewritten text"),
    "the same, general": (PREFIXED | SCRIPTS, "ax" * 10_000, "rewritten text"),
    "character map": (mapping_a_to(1024), "a" * 500_000, "rewritten text"),
    "replacement in a map": (mapping_a_to(1025), "a", "inserted text"),
    "unknown token": ({"model": MODEL | {"unk_token": "u" * 1025}}, "a", "unk_token: the inserted"),
    "template token": (
        {"post_processor": {"sep": ["s" * 1025, 0], "cls": ["a", 0]}},
        "a",
        "inserted",
    ),
    "affix": (
        {"model": MODEL | {"merges": [], "end_of_word_suffix": "#" * 1025}},
        "a",
        "end_of_word_suffix: the inserted",
    ),
    "trie": ({"model": {"vocab": [["b" * (2**24 + 1), 0]]}}, "a", "tokens' characters"),
    "decoded text": (
        {"model": MODEL | {"vocab": {"b" * 2**21: 0, "a": 1}}, "post_processor": template(1, 4000)},
        "a",
        "text's size in bytes is 8388608000",
    ),
    "one pattern": (splitting_at(r"\p{L}" * 10**6), "a", "size in bytes of the patterns"),
    "all patterns": (
        steps("normalizer", *[DOUBLE | {"pattern": {"String": "b" * 100_000}}] * 3),
        "a",
        "size in bytes of the patterns is 300000",
    ),
    "calls in a pattern": (
        splitting_at("".join(rf"(\g<{n}>\g<{n}>)" for n in range(2, 62)) + "(a?)"),
        "a",
        "calls is 120",
    ),
    "repeated sequence": (
        {"post_processor": {"type": "TemplateProcessing", "single": ["$A"] * 4000}},
        "a",
        "number of sequences is 4000",
    ),
    "template": ({"post_processor": template(30_000, 30_000)}, "a", "number of items"),
    "backtracking at one place": (splitting_at(r"(a|aa)+\1$"), "a" * 99 + "b", "backtracking"),
    "backtracking in all": (splitting_at(r"(a|aa)+\1$"), ("a" * 27 + "b") * 9999, "backtracking"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder, jobs = tmp_path_factory.mktemp("limits"), []
    for name, (sections, text, _) in PAST_A_LIMIT.items():
        (folder / name).write_text(json.dumps({"model": MODEL} | sections))
        jobs.append((folder / name, text))
    return dict(zip(PAST_A_LIMIT, capped.outcomes(jobs), strict=True))


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_fails_within_the_memory_cap(outcomes, name):
    assert "LimitError" in outcomes[name]["error"], outcomes[name]
    assert PAST_A_LIMIT[name][2] in outcomes[name]["message"]


@pytest.mark.parametrize(
    "regex",
    [
        "(" * 1000 + "a" + ")" * 1000,
        "[" * 4000 + "a" + "]" * 4000,
        "a" + "{1,2}" * 4000,
        "".join(rf"(\k<{n}>)" for n in range(2, 9000)) + "(a)",
    ],
    ids=["groups", "classes", "counts", "references"],
)
def test_a_deep_pattern_does_not_overflow_a_small_stack(tmp_path, regex):
    (tmp_path / "file").write_text(json.dumps({"model": MODEL} | splitting_at(regex)))
    assert capped.outcomes([(tmp_path / "file", "b")]) == [{"ids": [0], "warnings": []}]


def test_a_pattern_that_would_find_one_match_for_ever_is_refused():
    with pytest.raises(tokenloom.FormatError, match=r"both \\K and a look-behind"):
        tokenloom.normalizers.Replace(tokenloom.Regex(r"(?<=\Ka)"), "b")


def test_an_escaped_backslash_starts_no_construct():
    latex = tokenloom.Regex(r"(?<= )\\Kappa" + r"|\\gamma" * 40)
    assert tokenloom.normalizers.Replace(latex, "x").normalize_str(r"\gamma \Kappa") == "x x"


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with (tmp_path / "weights").open("wb") as sparse:
        sparse.truncate(3 * 2**30)
    [outcome] = capped.outcomes([(tmp_path / "weights", "a")])
    assert "weights: the size in bytes is 3221225472, past the limit" in outcome["message"]


def test_a_vocabulary_that_is_too_large_is_refused(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n" * (2**24 + 1))
    with pytest.raises(tokenloom.LimitError, match="number of entries is 16777217"):
        tokenloom.models.WordPiece.from_file(tmp_path / "vocab.txt")


@pytest.mark.parametrize("options", [{}, {"split": "line"}, {"encoding": "cp1252"}])
def test_a_record_has_a_limit_after_decompression(tmp_path, monkeypatch, options):
    monkeypatch.setattr(text_lines, "MAX_RECORD_BYTES", 2**22)
    (path := tmp_path / "corpus.txt.gz").write_bytes(gzip.compress(b"a" * 2**24, 1))
    with pytest.raises(tokenloom.LimitError, match=r"corpus\.txt\.gz: one record is past"):
        list(read_documents(path, **options))


def test_training_stops_at_a_line_without_an_end():
    with pytest.raises(tokenloom.LimitError, match="line 1: the line's size in bytes"):
        Tokenizer(tokenloom.BPE()).train(["/dev/zero"])


def test_many_steps_within_the_limits_work(tmp_path):
    sections = steps("normalizer", *[{"type": "Lowercase"}] * 1024)
    (tmp_path / "file").write_text(json.dumps({"model": MODEL | {"unk_token": "?"}} | sections))
    assert capped.outcomes([(tmp_path / "file", "A")]) == [{"ids": [0], "warnings": []}]


@pytest.mark.parametrize(
    ("call", "what"),
    [
        (lambda tok: tok.enable_padding(length=2**31 - 1), "padding length"),
        (lambda tok: tok.encode("the", padding={"pad_to_multiple_of": 2**31}), "padding length"),
        (lambda tok: tok.enable_padding(pad_token="p" * 1025), "inserted text"),
        (lambda tok: tok.encode("the").pad(2**31), "padding length"),
        (lambda tok: tok.encode_batch(["the"] * 99, padding=2**24), "padded batch"),
        (lambda tok: tok.encode_arrays(["the"] * 99, padding=2**24), "padded batch"),
        (lambda tok: tok.encode_flat(["the"] * 99, padding=2**24), "padded batch"),
        (lambda tok: tok.encode("on " * 2000, "on " * 2000, truncation=5).overflowing, "windows"),
        (lambda tok: tok.encode("on " * 20_000).truncate(10_000, 9_999), "tokens in overflow"),
    ],
)
def test_padding_and_overflow_have_limits(call, what):
    with pytest.raises(tokenloom.LimitError, match=what):
        call(tiny.bert())


@pytest.mark.parametrize("token", ["<0xF0>", "<0x80>", "<s>"])
def test_a_stream_does_not_go_over_a_long_run_again(token):
    """If each step looked at the whole run, this would take minutes."""
    model = tokenloom.models.BPE({token: 0, "a": 1}, [], byte_fallback=True)
    tokenizer = Tokenizer(model)
    tokenizer.add_special_tokens(["<s>"])
    ids, stream = [0] * 50_000 + [1], tokenizer.decode_stream()
    text = "".join(filter(None, map(stream.step, ids)))
    assert text == ("a" if token == "<s>" else "\ufffd" * 50_000 + "a")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_one_long_string_takes_a_few_bytes_for_each_of_its_own():
    program = """
import tiny
from benchmarks.measure import timed
tokenizer, text = tiny.bert(), "The cat sat on the mats. " * 200_000
with timed(touch=False) as measurement:
    encoding = tokenizer.encode(text)
print(len(encoding), measurement.growth / len(text))
"""
    prelude = f"import sys; sys.path[:0] = {sys.path!r}"
    tokens, ratio = subprocess.check_output([sys.executable, "-c", prelude + program]).split()
    assert int(tokens) == 8 * 200_000 + 2
    assert float(ratio) < 12
