"""The forms that a corpus may take, and what is said when it or an option is bad."""

import bz2
import collections
import gzip
import lzma
import os
import pickle
import tarfile
import threading
import warnings

import datasets
import pyarrow as pa
import pytest

import data
import tiny
import trained
from tokenloom import BPE, Tokenizer, WordCounts, errors, implementations, normalizers, trainers
from tokenloom._native import buffers, check, ffi, lib
from tokenloom._reader import text_lines
from tokenloom.corpus import read_documents

pytestmark = trained.on_any_build
TEXT = "the café sat\non the mat\n"
WORDS = {"the": 2, "café": 1, "mat": 1, "on": 1, "sat": 1}
#: A frame of eight bytes that a Zstandard reader must skip.
SKIPPABLE = b"\x50\x2a\x4d\x18\x08\0\0\0" + bytes(8)


def zstd(raw):
    return pa.compress(raw, "zstd", asbytes=True)


@pytest.fixture
def write(tmp_path):
    def write(content, name="corpus.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def unchanged():
    """A tokenizer that the test must leave as it was."""
    made = trained.on(["old words"], special_tokens=["<s>"])
    before = made.to_str()
    yield made
    assert made.to_str() == before


def words_in(path, split="Whitespace", **options):
    return dict(trained.tokenizer(split=split).count_words(path, **options).most_common())


def words_in_c(path, encoding="utf-8"):
    """As `words_in`, through the engine's own reader."""
    made, counts = trained.tokenizer(), path.with_name("counts")
    run = buffers.read_object("training", lib.tl_training_new, made._handle, b"", 0)
    file = ffi.new("char[]", os.fsencode(path))
    check(lib.tl_training_add_files(run, [file], 1, encoding.encode()))
    check(lib.tl_training_save_counts(run, os.fsencode(counts)))
    return dict(WordCounts.load(counts).most_common())


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (TEXT.encode(), "utf-8"),
        (TEXT.encode("utf-8-sig"), "utf-8"),
        (TEXT.rstrip().encode(), "UTF8"),
        (TEXT.replace("\n", "\r\n").encode(), "utf-8"),
        (TEXT.encode("latin-1"), "latin-1"),
        (TEXT.encode("cp1252"), "cp1252"),
        (TEXT.encode("utf-16"), "utf-16"),
        (b"\xfe\xff" + TEXT.encode("utf-16-be"), "utf-16"),
        (TEXT.encode("utf-16-be"), "utf_16_be"),
        (TEXT.encode("utf-16-le"), "utf-16"),
        (gzip.compress(TEXT.encode("utf-8-sig"), mtime=0), "utf-8"),
        (
            gzip.compress(TEXT.encode()[:8], mtime=0) + gzip.compress(TEXT.encode()[8:], mtime=0),
            "utf-8",
        ),
        (zstd(TEXT.encode()), "utf-8"),
        (SKIPPABLE + zstd(TEXT.encode()[:8]) + SKIPPABLE + zstd(TEXT.encode()[8:]), "utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[:4].hex(),
)
def test_a_file_gives_the_same_words_however_it_was_saved(write, content, encoding):
    assert words_in(write(content), encoding=encoding) == WORDS
    assert words_in_c(write(content), encoding) == WORDS


@pytest.mark.parametrize(
    ("label", "content", "word"),
    [
        ("shift_jis", b"\xfb\xfc", "髙"),
        ("x-sjis", b"\x89\x4a", "雨"),
        ("euc-jp", b"\xad\xa1", "①"),
        ("euc-kr", b"\x8c\x63", "똠"),
        ("gb2312", b"\xe9\x46", "镕"),
        ("windows-874", b"\xa1", "ก"),
        ("x-mac-cyrillic", b"\x80", "А"),
        ("iso-8859-8-i", b"\xe0", "א"),
        ("cp1252", b"\x80\x81", "€\x81"),
        ("latin-1", b"\x80", "\x80"),
    ],
)
def test_a_label_means_the_same_to_every_reader(write, label, content, word):
    path = write(content)
    assert words_in(path, encoding=label) == words_in_c(path, label) == {word: 1}
    assert [*read_documents(path, encoding=label)] == [[word]]


def test_training_takes_what_packing_takes(write, tmp_path):
    write(lzma.compress(TEXT[:13].encode("cp437")), "a.txt.xz")
    write(bz2.compress(b'{"body": "on the mat"}\n{"body": null}'), "b.jsonl.bz2")
    bad = []
    assert words_in(tmp_path, field="body", encoding="cp437", on_bad=bad.append) == WORDS
    assert [record.line for record in bad] == [2]
    assert words_in(write(b"a\n\xff b\nc", "c.csv"), input_format="text", on_bad=bad.append) == {
        "a": 1,
        "c": 1,
    }
    with pytest.raises(errors.TextError, match="not valid ascii"):
        words_in(write(TEXT), encoding="ascii")


@pytest.mark.parametrize(
    "preset",
    [
        *("BertWordPieceTokenizer", "ByteLevelBPETokenizer", "CharBPETokenizer"),
        *("SentencePieceBPETokenizer", "SentencePieceUnigramTokenizer"),
    ],
)
def test_a_preset_takes_records(write, preset):
    made, expected = getattr(implementations, preset)(), getattr(implementations, preset)()
    made.train(write("id;body\n1;the cat\n2;the mat\n"), field="body", input_format="csv")
    expected.train_from_iterator(["the cat", "the mat"])
    assert made.to_str() == expected.to_str()


def test_a_line_may_be_longer_than_a_chunk_and_than_a_record(write, monkeypatch):
    monkeypatch.setattr(text_lines, "CHUNK_BYTES", 1001)
    monkeypatch.setattr(text_lines, "MAX_RECORD_BYTES", 5000)
    files = [write("é雨😁 " * 50_000 + "\nend"), write("ing", "more.txt")]
    assert words_in(files, "WhitespaceSplit") == {"é雨😁": 50_000, "end": 1, "ing": 1}


def test_a_corpus_of_several_rounds(write):
    assert words_in(write(f"{'a ' * 50}b\n" * 100_000)) == {"a": 5_000_000, "b": 100_000}


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd])
def test_a_large_file_counts_as_its_lines_do(write, compress):
    text = data.stdlib_text(600_000).replace("e", "é")
    made, lines = trained.tokenizer(split="ByteLevel"), [f"{line}\n" for line in text.split("\n")]
    counts = made.count_words(write(compress("".join(lines).encode())))
    assert counts == made.count_words_from_iterator(lines)


@pytest.mark.parametrize("split", ["ByteLevel", "Metaspace", "Metaspace+Digits", "Punctuation"])
def test_one_long_line_counts_as_one_text(write, reference, split):
    line = data.stdlib_text(280_000).replace("\n", " ")
    splitter = trained.tokenizer(split=split, library=reference).pre_tokenizer
    expected = collections.Counter(word for word, _ in splitter.pre_tokenize_str(line))
    assert words_in(write(line), split) == expected
    assert (
        dict(trained.tokenizer(split=split).count_words_from_iterator([line]).most_common())
        == expected
    )


def test_long_and_short_texts_may_alternate():
    texts = ["ab cd " * 70_000, "", "ef", "ab cd " * 50_000, "ef"]
    counts = trained.tokenizer().count_words_from_iterator(texts)
    assert counts.most_common() == [("ab", 120_000), ("cd", 120_000), ("ef", 2)]


def test_a_datasets_column_is_read_whole_or_in_batches():
    rows = datasets.Dataset.from_dict({"text": TEXT.splitlines()})
    for texts in (rows["text"], (batch["text"] for batch in rows.iter(1)), rows.data["text"]):
        assert dict(trained.tokenizer().count_words_from_iterator(texts).most_common()) == WORDS
    with pytest.raises(TypeError, match="column"):
        trained.tokenizer().count_words_from_iterator(rows)


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[TEXT.encode()], daemon=True).start()
    assert words_in(pipe) == WORDS


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        lambda lines: [lines[:1], (), tuple(lines[1:])],
        lambda lines: [lines[0], iter(lines[1:])],
        pa.array,
        lambda lines: pa.chunked_array([[line] for line in lines], pa.large_string()),
        lambda lines: (pa.array([line]) for line in lines),
        lambda lines: iter(pa.array(lines)),
        lambda lines: pa.array(lines).to_numpy(zero_copy_only=False),
    ],
)
def test_texts_may_come_singly_or_in_batches(form):
    counts = trained.tokenizer().count_words_from_iterator(form(TEXT.splitlines()))
    assert dict(counts.most_common()) == WORDS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"fine\n" * 599_999 + b"caf\xe9\n", "600000.*(0xe9.*UTF-8|UTF-8.*0xe9).*encoding"),
        (b"fine\ncut \xe9\x9b", "2: .*not.* UTF-8"),
        (TEXT.encode("utf-16"), '1: .*"utf-16"'),
        (gzip.compress(TEXT.encode())[:-9], "damaged.* or cut short"),
        (zstd(TEXT.encode())[:-3], "damaged.* or cut short"),
        (zstd(TEXT.encode()) + SKIPPABLE[:-1], "damaged.* or cut short"),
        (gzip.compress(tarfile.TarInfo("a.txt").tobuf() + bytes(1024)), "a tar archive"),
    ],
    ids=["latin-1", "cut character", "utf-16", "cut gzip", "cut zstd", "cut frame", "tar"],
)
def test_a_bad_file_is_named(write, unchanged, content, message):
    with pytest.raises(errors.CorpusError, match=f"bad.txt.*{message}"):
        unchanged.train([write(TEXT), write(content, "bad.txt")])
    with pytest.raises(errors.TokenloomError, match=f"bad.txt.*{message}"):
        words_in_c(write(content, "bad.txt"))


def test_every_file_is_opened_before_the_first_is_read(write, unchanged, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none\.txt"):
        unchanged.train([write(b"\xff"), tmp_path / "none.txt"])


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a b\r\nc\r\n", "carriage return"), ("a b\n".encode("utf-16-le"), "UTF-16")],
)
def test_valid_text_that_is_unlikely_to_be_meant_gets_a_warning(write, content, message):
    with pytest.warns(errors.TokenloomWarning, match=f"corpus.txt.*{message}"):
        words_in(write(content), "ByteLevel")


@pytest.mark.parametrize(
    ("texts", "kind", "message"),
    [
        ("one text", TypeError, "put a text in a list"),
        (7, TypeError, "iterator must be an iterable"),
        (["a", None], TypeError, "item 1 must be a str.*None"),
        (["a", b"b"], TypeError, "item 1 must be a str.*bytes"),
        ([{"text": "a"}], TypeError, "item 0 .*column"),
        (pa.table({"text": ["a"]}), TypeError, "column"),
        (pa.array(["a", None]), TypeError, "item 1 .*None"),
        ([["a"], ["b", 7]], TypeError, "text 1 of item 1 must be a str"),
        (["a", "b\ud800"], ValueError, "item 1 has a lone surrogate.*position 1"),
        ([], errors.TrainingError, "the corpus is empty"),
        (["", " \n", "<s>"], errors.TrainingError, "nothing but white space and special tokens"),
    ],
)
def test_a_bad_iterator_is_explained(unchanged, texts, kind, message):
    with pytest.raises(kind, match=message) as caught:
        unchanged.train_from_iterator(texts)
    assert isinstance(caught.value, errors.TokenloomError)


def test_the_iterator_s_own_error_comes_through(unchanged):
    def texts():
        yield from ["some words " * 100] * 5000
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        unchanged.train_from_iterator(texts())


@pytest.mark.parametrize(
    ("trainer", "extend", "message"),
    [
        (trainers.BpeTrainer(vocab_size=3, special_tokens=["<s>"]), False, "is 3, but 5 .* 4 for"),
        (trainers.BpeTrainer(vocab_size=5), True, "is 5, and the tokenizer already has 13"),
        (trainers.BpeTrainer(end_of_word_suffix="</w>"), True, "leave the option out"),
        (trainers.BpeTrainer(special_tokens=[""]), False, "cannot be empty"),
        (trainers.UnigramTrainer(), False, "can only train a Unigram model.*use BpeTrainer"),
    ],
)
def test_an_option_that_cannot_be_met_is_explained(unchanged, trainer, extend, message):
    with pytest.raises(ValueError, match=message):
        unchanged.train_from_iterator(["abcd"], trainer, extend=extend)


def test_other_bad_arguments_are_explained(write, unchanged):
    with pytest.raises(ValueError, match='encoding "klingon" is not known'):
        unchanged.train(write(TEXT), encoding="klingon")
    with pytest.raises(TypeError, match=r"files\[1\] must be"):
        unchanged.train([write(TEXT), 7])
    with pytest.raises(TypeError, match=r"trainer must be a trainer.*not the class BpeTrainer"):
        unchanged.train(write(TEXT), trainers.BpeTrainer)
    with pytest.raises(ValueError, match=r"vocab_size must be .* not -1"):
        trainers.BpeTrainer(vocab_size=-1)
    with pytest.raises(ValueError, match="only a BPE model can be extended"):
        tiny.bert().train(write(TEXT), extend=True)
    with pytest.raises(ValueError, match=r"shrinking_factor must be between 0 and 1, not 1\.5"):
        trained.on(["a"], "Unigram", shrinking_factor=1.5)


def test_an_unknown_token_that_is_not_special_gets_a_warning():
    made = trained.tokenizer(unk_token="[UNK]")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", r".*\[UNK\].*special_tokens")
        with pytest.raises(errors.TokenloomWarning):
            made.train_from_iterator(["a"])
    assert made.get_vocab_size() == 0


class TestWordCounts:
    @pytest.fixture
    def counts(self):
        return trained.tokenizer().count_words_from_iterator([TEXT])

    def test_they_read_like_a_counter(self, counts):
        assert (len(counts), counts.total(), counts["the"], counts["dog"]) == (5, 6, 2, 0)
        assert (list(counts), counts.most_common(1)) == (list(WORDS), [("the", 2)])
        assert dict(counts) == dict(counts.items()) == WORDS
        assert counts.values() == list(WORDS.values())
        assert ("on" in counts, "dog" in counts) == (True, False)

    @pytest.mark.parametrize("model", trained.MODELS)
    def test_parts_add_up_to_the_whole_corpus(self, tmp_path, model):
        lines = data.stdlib_text(30_000).splitlines()
        made, trainer = trained.tokenizer(model), trained.trainer(model, vocab_size=500)
        parts = [made.count_words_from_iterator(lines[n::3], trainer) for n in range(3)]
        parts[0].save(tmp_path / "counts")
        whole = sum([WordCounts.load(tmp_path / "counts"), pickle.loads(pickle.dumps(parts[1]))])
        whole += parts[2]
        for size in (300, 500):
            trainer.vocab_size = size
            made.train_from_counts(whole, trainer)
            assert made.to_str() == trained.on(lines, model, vocab_size=size).to_str()

    def test_adding_leaves_the_operands_alone(self, counts):
        assert ((counts + counts)["the"], counts["the"]) == (4, 2)

    def test_those_of_another_pipeline_are_refused(self, counts):
        other = trained.tokenizer()
        other.normalizer = normalizers.Lowercase()
        with pytest.raises(errors.TrainingError, match="another normalizer"):
            other.train_from_counts(counts)
        with pytest.raises(errors.TrainingError, match="another pre-tokenizer"):
            counts + trained.tokenizer(split="Metaspace").count_words_from_iterator(["a"])

    VERSION_1 = (
        '{"format":"tokenloom-word-counts","version":1,"words":2,"normalizer":null,'
        '"pre_tokenizer":{"type":"Whitespace"}}\n["ab",5000000000]\n["cd",3000000000]\n'
    )

    def test_version_1_is_read_and_written(self, write, tmp_path):
        WordCounts.load(write("\ufeff" + self.VERSION_1.replace("\n", "\r\n"))).save(
            tmp_path / "out"
        )
        assert (tmp_path / "out").read_text() == self.VERSION_1

    def test_counts_beyond_32_bits_rank_merges(self, write):
        (made := trained.tokenizer()).train_from_counts(WordCounts.load(write(self.VERSION_1)))
        assert trained.model_of(made)["merges"] == [["a", "b"], ["c", "d"]]

    @pytest.mark.parametrize(
        ("old", "new", "message"),
        [
            ('"version":1', '"version":2', "version 2.*upgrade"),
            ("tokenloom-word", "other", "not word counts"),
            ('["cd",3000000000]\n', "", "promises 2 words, and there are 1"),
            ("3000000000", "-1", "line 3"),
        ],
    )
    def test_a_bad_file_is_named(self, write, old, new, message):
        with pytest.raises(errors.FormatError, match=f"corpus.txt.*{message}"):
            WordCounts.load(write(self.VERSION_1.replace(old, new)))


@pytest.mark.parametrize(
    "content",
    [
        b"a b\n",
        b"a b\nc",
        b"\xef\xbb\xbfa\r\nb",
        b"\xef\xbb\xbf",
        b"a\n\xff\n",
        b"\xff\xfea\0",
        b"",
    ],
)
def test_a_small_file_counts_as_a_large_one_does(write, monkeypatch, content):
    tokenizer, trainer = Tokenizer(BPE()), trainers.BpeTrainer(show_progress=False)

    def outcome():
        try:
            return tokenizer.count_words(write(content), trainer).items()
        except errors.CorpusError as error:
            return type(error), str(error)

    at_once = outcome()
    monkeypatch.setattr(text_lines, "small_and_plain", lambda *_: None)
    assert at_once == outcome()
