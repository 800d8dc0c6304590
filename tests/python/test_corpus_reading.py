"""The corpus readers: every format, files as people save them, and bad records."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import tarfile
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shards
from tokenloom import CorpusError, MissingFileError, OptionError, TokenloomWarning, corpus
from tokenloom.corpus import _lines, _parquet, _reading
from tokenloom.corpus._records import Reading, Span

TEXTS = shards.texts(60)
LINES = shards.json_lines(TEXTS)
READABLE = shards.json_lines(TEXTS, ensure_ascii=False)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for module in (_lines, _parquet):
        monkeypatch.setattr(module, "CHUNK_BYTES", 300)


def write(name, content=b"text"):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "wb") as file:
        file.write(content)
    return name


def read(inputs, **options):
    return [text for batch in corpus.read_documents(inputs, **options) for text in batch]


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def parquet(column, **options):
    pq.write_table(
        pa.table({"id": range(len(column)), "text": column}), sink := io.BytesIO(), **options
    )
    return sink.getvalue()


FILES = {
    "plain.jsonl": LINES,
    "readable.ndjson": READABLE,
    "WINDOWS.JSONL": codecs.BOM_UTF8 + READABLE.replace(b"\n", b"\r\n"),
    "blank-lines.jsonl": b"\n" + LINES.replace(b"\n", b"\n \t\r\n\n"),
    "no-last-newline.jsonl": LINES[:-1],
    "joined-with-cat.jsonl": LINES.replace(b'{"id"', codecs.BOM_UTF8 + b'{"id"'),
    "from-python.jsonl": LINES.replace(b'"id": 1', b'"score": NaN'),
    "c4-style.json.gz": gzip.compress(codecs.BOM_UTF8 + LINES),
    "two-members.jsonl.gz": gzip.compress(LINES[:999]) + gzip.compress(LINES[999:]),
    "two-frames.jsonl.zst": zstd(LINES[:999]) + zstd(LINES[999:]),
    "row-groups.parquet": parquet(TEXTS, row_group_size=7),
    "large.parquet": parquet(pa.array(TEXTS, pa.large_string())),
    "dictionary.parquet": parquet(pa.array(TEXTS).dictionary_encode()),
    "binary.parquet": parquet(pa.array(TEXTS, pa.binary())),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_a_corpus_gives_the_same_documents(name):
    steps = []
    assert read(write(name, FILES[name]), progress=steps.append) == TEXTS
    assert sum(steps) == len(FILES[name])


@pytest.mark.parametrize("size", [1, 97, 1000])
@pytest.mark.parametrize("name", ["WINDOWS.JSONL", "c4-style.json.gz", "row-groups.parquet"])
def test_shares_hold_every_document_once(name, size, tmp_path):
    reading, path = Reading("text", None, "file", "utf-8"), tmp_path / write(name, FILES[name])
    shares = _reading.divide([Span(0, path), Span(1, path)], reading, size)
    chunks = (chunk for share in shares for chunk in _reading.chunks(share, reading))
    assert [text for chunk in chunks for text in chunk.parse().strings()] == TEXTS * 2


def test_a_text_file_is_one_document_or_one_for_each_line():
    text = "one\r\n\ntwo\x0b\u2028still two\n" * 40 + "last"
    lines = io.StringIO(text, newline="\n").readlines()
    for name in (
        write("a.txt", text.encode("utf-8-sig")),
        write("a.gz", gzip.compress(text.encode())),
    ):
        assert read(name) == [text]
        assert read(name, split="line") == lines
    assert read([write("empty.txt", b""), write("mark.txt", codecs.BOM_UTF8)]) == []


def test_carriage_returns_end_the_lines_of_a_file_that_has_no_line_feed():
    text = "one\rtwo\r" * 100
    assert read(write("mac.txt", text.encode()), split="line") == ["one\r", "two\r"] * 100
    assert read("mac.txt", split="line_feed") == read("mac.txt") == [text]
    first = "a" * 400 + "\n"  # A chunk of its own, so the next one has no line feed.
    assert read(write("mixed.txt", (first + text).encode()), split="line") == [first, text]


def tar(content):
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo("a.txt")).size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return sink.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", gzip.compress(LINES), r"gzip data: .* ends in \.gz"),
        ("a.txt", zstd(LINES), r"Zstandard data: .* ends in \.zst"),
        ("a.xz", lzma.compress(LINES), "xz data"),
        ("a.bz2", bz2.compress(LINES), "bzip2 data"),
        ("a.tar.gz", tar(LINES), "a tar archive"),
        ("a.pq", parquet(TEXTS), 'Parquet: .*input_format="parquet"'),
        ("a.txt", b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        *(
            ("a.txt", LINES.decode().encode(name), f'UTF-..: pass encoding="{name}"')
            for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_file_that_is_no_text_is_named_for_what_it_is(name, content, cause):
    write(name, content)
    for options in ({"split": "line"}, {"input_format": "jsonl"}):
        with pytest.raises(CorpusError, match=f"{name}:1: this is {cause}"):
            read(name, on_bad=print, **options)
    bad = []
    assert read([name, write("b.txt")], on_bad=bad.append) == ["text"]
    assert [record.path for record in bad] == [name]


def test_another_encoding_is_named_and_never_guessed():
    assert read(write("a.jsonl", READABLE.decode().encode("utf-16")), encoding="utf-16") == TEXTS
    write("a.txt", "ok\ncafé €".encode("cp1252"))
    assert read("a.txt", encoding="cp1252") == ["ok\ncafé €"]
    with pytest.raises(CorpusError, match=r"a\.txt:2: byte 0xe9 is not UTF-8"):
        read("a.txt")
    with pytest.raises(CorpusError, match=r"a\.txt:2: .* not valid ascii"):
        read("a.txt", encoding="ascii")
    with pytest.raises(CorpusError, match=r"a\.txt does not have the encoding named"):
        read("a.txt", encoding="utf-16")
    with pytest.raises(OptionError, match="base64"):
        read("a.txt", encoding="base64")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"body": "a", "url": 1}', "no field 'text'; the fields are 'body', 'url'"),
        (b'{"text": null}', "is null, not a string"),
        (b'{"text": 5}', "is a number, not a string"),
        (b'{"text": ["a"]}', "is an array, not a string"),
        (b'[{"text": "a"}]', "one JSON object, not an array"),
        (b'{"text": "cut off', "not JSON: Unterminated string"),
        (b'{"text": "a"} {"text": "b"}', "not JSON: Extra data at column 15"),
        (b'{"text": "a"}\r{"text": "b"}', "bare carriage return"),
        (b"{", "one object on each"),
        (b'{"text": "\\ud83d"}', "lone surrogate, U\\+D83D"),
        (b'{"text": "caf\xe9"}', "0xe9 is not UTF-8"),
        (b"[" * 100_000, "nested too deeply|not JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_record_is_named_by_file_and_line(line, reason):
    files = [write("good.jsonl", LINES), write("bad.jsonl", LINES + b"\n" + line + b"\n" + LINES)]
    with pytest.raises(CorpusError, match=rf"^bad\.jsonl:62: .*({reason})"):
        read(files)
    bad = []
    assert read(files, on_bad=bad.append) == TEXTS * 3
    assert [(record.path, record.line) for record in bad] == [("bad.jsonl", 62)]


def test_bad_rows_and_columns_of_parquet():
    column = pa.array([*map(str.encode, TEXTS), None, b"\xff", b"end"], pa.binary())
    bad, name = [], write("a.parquet", parquet(column.view(pa.string()), row_group_size=9))
    assert read(name, on_bad=bad.append) == [*TEXTS, "end"]
    assert [*map(str, bad)] == [
        "a.parquet:61: field 'text' is null, not a string",
        "a.parquet:62: byte 0xff is not UTF-8",
    ]
    with pytest.raises(CorpusError, match="no field 'body'; the fields are 'id', 'text'"):
        read(name, field="body")
    with pytest.raises(CorpusError, match="'id' holds int64"):
        read(name, field="id")


@pytest.mark.parametrize("name", ["c4-style.json.gz", "two-frames.jsonl.zst", "large.parquet"])
def test_a_damaged_file_is_never_skipped(name):
    for content in (FILES[name][:-20], b"<html>Not found</html>"):
        with pytest.raises(CorpusError, match=name):
            read(write(name, content), on_bad=print)


def test_folders_and_globs_are_sorted_and_inputs_keep_their_order(tmp_path):
    for name in ("d/b.txt", "d/a/z.md", "d/.git/config", "d/.DS_Store", "e[1].txt", "f.txt"):
        write(name)
    (tmp_path / "d/a/loop").symlink_to(tmp_path / "d")
    found = corpus.find_files(["f.txt", "d", "e[1].txt", "?/*.txt"])
    assert [*map(str, found)] == ["f.txt", "d/a/z.md", "d/b.txt", "e[1].txt", "d/b.txt"]
    os.mkdir("empty")
    for nothing in ("absent.txt", "*.jsonl", "empty"):
        with pytest.raises(MissingFileError) as error:
            corpus.find_files(["f.txt", nothing])
        assert error.value.filename == nothing


def test_a_data_sets_readme_is_no_document():
    write("d/README.md"), write("d/train.jsonl", b'{"text": "a"}'), write("d/more.txt", b"b")
    with pytest.warns(TokenloomWarning, match=r"README\.md"):
        assert read("d") == ["b", "a"]
    assert read("d", input_format="text") == ["text", "b", '{"text": "a"}']


def test_standard_input_and_pipes(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LINES)))
    assert read("-", input_format="jsonl") == TEXTS
    os.mkfifo("pipe.jsonl")
    threading.Thread(target=write, args=("pipe.jsonl", LINES), daemon=True).start()
    assert read("pipe.jsonl") == TEXTS
