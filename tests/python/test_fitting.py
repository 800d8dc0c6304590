"""Truncating and chunking keep their promises, for every family of model and every kind of text."""

import functools
import json
import pickle
import random
import re
from itertools import accumulate, pairwise

import pyarrow
import pytest
import regex

import data
import random_text
import tiny
from command_line import error, output
from tokenloom import (
    ArgumentTypeError,
    AutoTokenizer,
    BertWordPieceTokenizer,
    Chunk,
    OptionError,
    TextError,
    Tokenizer,
    models,
    pre_tokenizers,
    processors,
)
from tokenloom._native import ffi, lib
from tokenloom._native.buffers import new_buffer

#: Byte-level BPE, SentencePiece's BPE, WordPiece and Unigram, and SentencePiece's own files.
NAMES = [
    "gpt2",
    "roberta-base",
    "qwen3",
    "mistral-7b",
    "bert-base-uncased",
    "t5-small",
    "t5-small/spiece.model",
    "words",
    "general",
]
FAMILY = "👩\u200d👩\u200d👧"


@functools.cache
def load(name):
    folder, _, file = name.partition("/")
    if file:
        return Tokenizer.from_sentencepiece(data.tokenizer_folder(folder) / file)
    if name == "words":
        return words()
    tok = Tokenizer.from_file(data.tokenizer_file("bert-base-cased" if name == "general" else name))
    if name == "general":
        tok.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.UnicodeScripts(), pre_tokenizers.Whitespace()]
        )
    return tok


def words():
    """One token for each run of characters between white space."""
    tok = Tokenizer(models.WordLevel({"?": 0, "<s>": 1}, unk_token="?"))
    tok.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tok


def letters():
    """One token for each character."""
    return Tokenizer(models.BPE({"?": 0}, [], unk_token="?"))


def texts_of(chunks):
    return [chunk.text for chunk in chunks]


def samples(seed):
    """Random text, and some of each corpus. A budget of 100 holds any of their graphemes."""
    rng = random.Random(seed)
    made = [
        "".join(random_text.text(rng, ["<|endoftext|>", "</s>", "[SEP]"]) for _ in range(8))
        for _ in range(4 * data.EFFORT)
    ]
    made = [text for text in made if max(map(len, regex.findall(r"\X", text)), default=0) < 8]
    real = [rng.choice(data.documents(corpus, 200_000))[:2500] for corpus in data.CORPORA]
    return rng, made + real


def grapheme_bounds(text):
    return {0, *(found.end() for found in regex.finditer(r"\X", text))}


def check(tok, text, chunks, max_tokens, overlap=0, specials=True):
    for chunk in chunks:
        assert chunk.text == text[chunk.start : chunk.end]
        assert chunk.token_count == tok.count(chunk.text, specials) <= max_tokens
    edges = [Chunk("", -1, 0, 0), *chunks, Chunk("", len(text), len(text) + 1, 0)]
    for last, chunk in pairwise(edges):
        assert last.start < chunk.start
        assert last.end < chunk.end
        assert not text[last.end : chunk.start].strip()
        if shared := text[chunk.start : last.end]:
            assert 0 < overlap >= tok.count(shared, False)


@pytest.mark.parametrize("name", NAMES)
def test_chunks_fit_alone_and_leave_out_only_white_space(name):
    tok, (rng, texts) = load(name), samples(name)
    for text in texts:
        max_tokens, specials = rng.randint(40, 120), rng.random() < 0.7
        overlap = rng.choice([0, 1, 10, 30])
        chunks = tok.chunk(text, max_tokens, overlap, add_special_tokens=specials)
        check(tok, text, chunks, max_tokens, overlap, specials)
        assert {at for chunk in chunks for at in (chunk.start, chunk.end)} <= grapheme_bounds(text)
    assert tok.chunk_batch(texts, 64, 8) == [tok.chunk(text, 64, 8) for text in texts]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("keep", ["start", "end"])
def test_a_truncated_text_fits_and_one_more_grapheme_would_not(name, keep):
    tok, (rng, texts) = load(name), samples(name + keep)
    for text in texts:
        max_tokens = rng.randint(40, 200)
        kept = tok.truncate(text, max_tokens, keep)
        bounds = sorted(grapheme_bounds(text))
        slices = [text[:at] for at in bounds] if keep == "start" else [text[at:] for at in bounds]
        slices.sort(key=len)
        assert tok.count(kept) <= max_tokens
        assert kept == text or tok.count(slices[slices.index(kept) + 1]) > max_tokens
        assert tok.truncate(text, tok.count(text), keep) == text


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("separator", ["\n\n", "\n", ". ", " "])
def test_what_fits_between_two_boundaries_is_never_divided(name, separator):
    tok, rng = load(name), random.Random(name)
    vocabulary = ["Washington", "Cats", "Unaffable", "A", "Tokenizers", "Übung"]

    def part(separators):
        if not separators:
            return rng.choice(vocabulary)
        return separators[0].join(part(separators[1:]) for _ in range(rng.randint(1, 3)))

    levels = ["\n\n", "\n", ". ", " "]
    parts = [part(levels[levels.index(separator) + 1 :]) + separator.strip() for _ in range(20)]
    blank = separator.lstrip(".")
    max_tokens = max(map(tok.count, parts))
    ends = [at - len(blank) for at in accumulate(len(each + blank) for each in parts)]
    text = blank.join(parts)
    for chunk in tok.chunk(text, max_tokens):
        following = ends[ends.index(chunk.end) + 1 :]
        assert not following or tok.count(text[chunk.start : following[0]]) > max_tokens


@pytest.mark.parametrize(
    ("text", "max_tokens", "expected"),
    [
        ("a\r\n \r\nb\r\nc\r\n", 8, ["a", "b\r\nc"]),
        ("a\u2029b\u2028c d", 5, ["a", "b\u2028c d"]),
        ("Ab\nCd. Ef", 8, ["Ab", "Cd. Ef"]),
        ('"Go!" He ran off', 13, ['"Go!"', "He ran off"]),
        ("Hi. See e.g. this", 15, ["Hi.", "See e.g. this"]),
        ("one. two three", 11, ["one.", "two three"]),
        ("Pi is 3.14 or so", 12, ["Pi is 3.14", "or so"]),
        ("他说：“好。”我们走吧！", 9, ["他说：“好。”", "我们走吧！"]),
        ("今天下雨，明天也下雨", 7, ["今天下雨，", "明天也下雨"]),
        ("ab cdefgh", 4, ["ab", "cdef", "gh"]),
        ("น้ำน้ำน้ำ", 4, ["น้ำ"] * 3),
        ("🇫🇷🇩🇪🇮🇹", 5, ["🇫🇷🇩🇪", "🇮🇹"]),
        ("a \u0301b", 2, ["a", " \u0301", "b"]),
        # A paragraph that has to be divided anyway starts where there is room.
        ("Title\n\nab\ncdef\nghijkl", 10, ["Title\n\nab", "cdef", "ghijkl"]),
        (" \n\t", 5, []),
        ("", 5, []),
    ],
)
def test_a_chunk_ends_at_the_best_boundary_that_fits(text, max_tokens, expected):
    assert texts_of(letters().chunk(text, max_tokens)) == expected


def test_an_overlap_repeats_whole_words_where_there_are_any():
    assert texts_of(words().chunk("a b c d e f g", 4, 2)) == ["a b c d", "c d e f", "e f g"]
    assert texts_of(letters().chunk("abc de fgh ijklmn", 7, 4)) == ["abc de", "de fgh", "ijklmn"]
    spans = [chunk[1:3] for chunk in letters().chunk("雨" * 100, 50, 10)]
    assert spans == [(0, 50), (40, 90), (80, 100)]


@pytest.mark.parametrize("name", ["qwen3", "mistral-7b", "bert-base-uncased", "t5-small"])
@pytest.mark.parametrize(
    "unit", ["x", "aGVsbG8", "中文字", "ภาษาไทย", " ", "\0", "\U00013000", "ﷺ"]
)
def test_a_long_line_without_spaces(name, unit):
    tok, text = load(name), f"a {unit * (6000 // len(unit.encode()))} b"
    chunks = tok.chunk(text, 128)
    check(tok, text, chunks, 128)
    assert len(chunks) <= tok.count(text) / 110 + 3


def test_a_text_of_many_windows_is_the_same_on_one_thread_and_on_all():
    tok, text = load("gpt2"), "".join(data.documents("english", 1_200_000))
    chunks = tok.chunk(text, 512, 32)
    assert tok.chunk_batch([text, ""], 512, 32) == [chunks, []]
    check(tok, text, chunks, 512, 32)


def test_a_long_word_from_which_the_model_drops_characters():
    tok, text = Tokenizer(models.BPE({"a": 0}, [])), "a.." * 20_000
    check(tok, text, tok.chunk(text, 50), 50)
    assert tok.truncate(text, 2) == "a..a.."


def test_one_unknown_token_can_be_a_huge_word():
    tok, word = load("bert-base-uncased"), "x" * 20_000
    assert tok.truncate(f"{word} cat dog", 4) == f"{word} cat "
    assert tok.truncate(f"cat dog {word}", 4, keep="end") == f" dog {word}"
    assert texts_of(tok.chunk(f"cat {word} dog", 4)) == [f"cat {word}", "dog"]


@pytest.mark.parametrize("last", ["", "🇫"])
def test_the_end_of_a_long_row_of_flags_starts_with_a_whole_one(last):
    assert (
        letters().truncate("🇩🇪" * 5000 + last, 4 - len(last), "end")
        == "🇩🇪" * (2 - len(last)) + last
    )


@pytest.mark.parametrize("letter", ["a", "é", "雨", "😁"])
def test_truncating_reads_only_the_end_that_it_keeps(letter):
    text = f"{letter} " * 10_000
    assert words().truncate(text + "\ud800", 2) == f"{letter} {letter} "
    assert words().truncate("\ud800" + text, 2, "end") == f" {letter} {letter} "
    assert words().truncate(text, 2, "end") == f" {letter} {letter} "
    with pytest.raises(TextError, match="position 20000"):
        words().truncate(text + "\ud800", 2, "end")


def test_a_budget_counts_what_the_template_adds_and_nothing_that_is_stored():
    tok = words()
    tok.post_processor = processors.TemplateProcessing("<s> $A $A", special_tokens=[("<s>", 1)])
    tok.enable_truncation(2)
    tok.enable_padding(length=50)
    assert tok.chunk("a b c", 6) == [("a b", 0, 3, 5), ("c", 4, 5, 3)]
    assert tok.truncate("a b c", 6, add_special_tokens=False) == "a b c"


def test_a_special_token_in_the_text_can_count_as_text():
    tok, text = load("gpt2"), "<|endoftext|>"
    assert tok.truncate(text, 2) == text
    assert tok.truncate(text, 2, encode_special_tokens=True) == "<|"
    assert tok.chunk(text, 9, encode_special_tokens=True)[0].token_count == 7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: letters().chunk(f"ab {FAMILY}", 4), "max_tokens is 4, but .* takes 5"),
        (lambda: letters().truncate(f"{FAMILY}ab", 4), "max_tokens is 4, but .* takes 5"),
        (lambda: letters().chunk_batch(["a", FAMILY], 4), "item 1: max_tokens is 4"),
        (lambda: tiny.bert().chunk("a", 2), "no room for text .* adds 2 special tokens"),
        (lambda: tiny.bert().truncate("", 1), "no room for text"),
        (lambda: tiny.bert().chunk("a", 6, overlap=4), "overlap is 4, .* less than 4"),
        (lambda: letters().chunk("a", -1), "max_tokens must be from 0"),
        (lambda: letters().truncate("a", 5, keep="left"), "'start', 'end'"),
        (lambda: Tokenizer(models.BPE({"a": 0}, [], dropout=0.1)).chunk("a", 5), "at random"),
    ],
)
def test_what_cannot_fit_is_a_clear_error(call, message):
    with pytest.raises(OptionError, match=message):
        call()


def test_the_kinds_of_argument():
    tok = words()
    assert tok.chunk_batch(pyarrow.array(["a", ""]), 2**63) == [[("a", 0, 1, 1)], []]
    assert tok.chunk_batch(iter([]), 5) == []
    assert pickle.loads(pickle.dumps(tok.chunk("a", 5)))[0].token_count == 1
    for call in (tok.truncate, tok.chunk, tok.chunk_batch):
        with pytest.raises(ArgumentTypeError, match="text"):
            call(b"a", 5)


def test_the_command_gives_each_chunk_its_source_and_span(tmp_path):
    words().save(tokenizer := tmp_path / "tokenizer.json")
    (notes := tmp_path / "notes.txt").write_text("é b\n\nc d", encoding="utf-8")
    (records := tmp_path / "records.jsonl").write_text('{"text": "a"}\n{"text": " b"}\n')
    lines = output("chunk", "-t", tokenizer, notes, records, "--max-tokens", 3).splitlines()
    fields = ("source", "document", "start", "end", "token_count", "text")
    assert [tuple(json.loads(line)[field] for field in fields) for line in lines] == [
        (str(notes), 1, 0, 3, 2, "é b"),
        (str(notes), 1, 5, 8, 2, "c d"),
        (str(records), 1, 0, 1, 1, "a"),
        (str(records), 2, 1, 2, 1, "b"),
    ]
    arguments = ("chunk", "-t", tokenizer, "--max-tokens", 2, "--overlap")
    assert re.findall('"text": "(.*)"', output(*arguments, 1, stdin="a b c")) == ["a b", "b c"]
    assert error(*arguments, 2, stdin="a b c").startswith("error: --overlap is 2, which leaves no")


def test_the_command_names_the_document_that_cannot_fit(tmp_path):
    letters().save(tokenizer := tmp_path / "tokenizer.json")
    arguments = ("chunk", "-t", tokenizer, "--max-tokens", 4, "--lines")
    assert error(*arguments, stdin=f"a\n{FAMILY}").startswith("error: line 2: --max-tokens is 4")


def test_the_command_names_the_budget_that_leaves_no_room(tmp_path):
    tiny.bert().save(tokenizer := tmp_path / "tokenizer.json")
    message = error("chunk", "-t", tokenizer, "--max-tokens", 2, stdin="a")
    assert message.startswith("error: --max-tokens is 2, which leaves no room")


def test_a_model_with_its_config_and_a_preset_fit_text_too():
    auto = AutoTokenizer.from_pretrained(data.tokenizer_folder("bert-base-cased"))
    assert auto.truncate("One two three", 4) == "One two "
    assert texts_of(auto.chunk("One two. Three", 5)) == ["One two.", "Three"]
    stream = auto.decode_stream(stop=auto.sep_token)
    assert (stream.step(auto.encode_ids("One")), stream.stopped) == ("One", "[SEP]")
    preset = BertWordPieceTokenizer(auto.get_vocab(), lowercase=False)
    assert preset.chunk("One two. Three", 5) == auto.chunk("One two. Three", 5)


def test_c_counts_in_bytes_and_reads_only_the_end_that_it_keeps():
    tok, text, kept = letters(), "雨".encode() * 5000, ffi.new("size_t *")
    for keep, damaged in ((lib.TL_KEEP_START, text + b"\xff"), (lib.TL_KEEP_END, b"\xff" + text)):
        arguments = (tok._handle, damaged, len(damaged))
        assert (lib.tl_truncate(*arguments, 2, keep, ffi.NULL, kept), kept[0]) == (0, 6)
        assert lib.tl_truncate(*arguments, 5000, keep, ffi.NULL, kept) == lib.TL_STATUS_TEXT
    assert lib.tl_truncate(*arguments, 2, 7, ffi.NULL, kept) == lib.TL_STATUS_ARGUMENT
    with new_buffer("passages") as out:
        assert lib.tl_chunk(tok._handle, text, 9, 2, 0, ffi.NULL, out) == 0
        found = [(each.start, each.end, each.token_count) for each in out.data[0 : out.len]]
    assert found == [(0, 6, 2), (6, 9, 1)]
