"""The corpus readers: every format, files as people save them, and bad records."""

import bz2
import codecs
import csv
import glob
import gzip
import io
import json
import lzma
import os
import select
import subprocess
import sys
import tarfile
import threading

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shards
import tiny
import trained
from tokenloom import CorpusError, MissingFileError, OptionError, TokenloomWarning, corpus, pack
from tokenloom._reader import arrow as _arrow
from tokenloom._reader import (
    documents,
    json_records,
    records,
    text_lines,
)
from tokenloom._reader import parquet as _parquet
from tokenloom._reader.records import Reading, Span

TEXTS = shards.texts(60)
LINES = shards.json_lines(TEXTS)
READABLE = shards.json_lines(TEXTS, ensure_ascii=False)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for module in (_arrow, json_records, text_lines, _parquet, records):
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


def arrow(column, new=pa.ipc.new_stream, **options):
    table, options = pa.table({"id": range(len(column)), "Text": column}), options or None
    options = options and pa.ipc.IpcWriteOptions(**options)
    with new(sink := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=25)
    return sink.getvalue()


def table(header=("id", "text", "score"), **dialect):
    rows = ((id, text, "1,5")[: len(header)] for id, text in enumerate(TEXTS))
    csv.writer(sink := io.StringIO(), **dialect).writerows([header, *rows])
    return sink.getvalue()


RECORDS = [{"id": id, "text": text, "tags": ["]", {"n": 1.5e10}]} for id, text in enumerate(TEXTS)]
ARRAY = json.dumps(RECORDS).encode()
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
    "views.parquet": parquet(pa.array(TEXTS, pa.string_view())),
    "deltas.parquet": parquet(
        TEXTS, use_dictionary=False, column_encoding={"text": "DELTA_BYTE_ARRAY"}
    ),
    "capital.jsonl": LINES.replace(b'"text"', b'"Text"'),
    "padded-key.jsonl": LINES.replace(b'"text"', b'" TEXT "'),
    "padded-streams.jsonl.xz": lzma.compress(LINES[:999]) + bytes(8) + lzma.compress(LINES[999:]),
    "two-streams.jsonl.bz2": bz2.compress(LINES[:999]) + bz2.compress(LINES[999:]),
    "gzip-in-disguise.jsonl": gzip.compress(LINES),
    "xz-in-disguise.jsonl.gz": lzma.compress(LINES),
    "array.json": ARRAY,
    "indented.json": json.dumps(RECORDS, indent=2, ensure_ascii=False).encode("utf-8-sig"),
    "trailing-comma.json": ARRAY[:-1] + b",\r\n]\r\n",
    "strings.json.xz": lzma.compress(json.dumps(TEXTS).encode()),
    "joined.json": f"{json.dumps(RECORDS[:9])}\n[]{json.dumps(RECORDS[9:])}".encode(),
    "plain.csv": table().encode(),
    "excel.csv": table(("Id", "Text ", "Score, %"), delimiter=";").encode("utf-8-sig"),
    "declared.csv": f"sep=^\r\n{table(delimiter='^')}".encode(),
    "blank-rows.csv": f",,\r\n\r\n{table()},,\r\n \r\n\r\n".encode(),
    "quoted.csv.bz2": bz2.compress(table(quoting=csv.QUOTE_ALL, lineterminator="\r").encode()),
    "unicode-text.tsv": table(delimiter="\t").encode("utf-16"),
    "stream.arrow": arrow(TEXTS),
    "stream.arrow.gz": gzip.compress(arrow(TEXTS)),
    "file.feather": arrow(TEXTS, pa.ipc.new_file, compression="lz4"),
    "dictionary.arrow": arrow(pa.array(TEXTS).dictionary_encode(), pa.ipc.new_file),
    "views.arrow": arrow(pa.array(TEXTS, pa.string_view())),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_a_corpus_gives_the_same_documents(name):
    steps = []
    assert read(write(name, FILES[name]), progress=steps.append) == TEXTS
    assert sum(steps) == len(FILES[name])


SOME = [
    *("WINDOWS.JSONL", "c4-style.json.gz", "gzip-in-disguise.jsonl", "indented.json"),
    *("excel.csv", "row-groups.parquet", "stream.arrow", "file.feather"),
]


@trained.on_any_build
@pytest.mark.parametrize("name", SOME)
def test_training_counts_the_documents_that_are_read(name):
    made = trained.tokenizer(split="ByteLevel")
    assert made.count_words(write(name, FILES[name])) == made.count_words_from_iterator(TEXTS)


@pytest.mark.parametrize("name", SOME)
def test_a_span_may_start_at_any_chunk(name, tmp_path):
    reading, path = Reading("text", None, "file", "utf-8"), tmp_path / write(name, FILES[name])

    def parsed(start):
        chunks = documents.chunks([Span(0, path, start)], reading)
        return [(chunk.offset, chunk.parse()) for chunk in chunks]

    def sum_up(chunks):
        return [text for _, it in chunks for text in it.strings()], sum(c.lines for _, c in chunks)

    whole = parsed(0)
    assert len(whole) > 3
    for index, (offset, _) in enumerate(whole):
        assert sum_up(parsed(offset)) == sum_up(whole[index:])


@pytest.mark.parametrize("name", SOME)
def test_a_stopped_job_resumes(name):
    def stop(progress):
        if progress.shards >= 2:
            raise KeyboardInterrupt

    def job(output, **options):
        return pack(tiny.byte_level(), name, output, shard_tokens=200, **options)

    write(name, FILES[name])
    with pytest.raises(KeyboardInterrupt):
        job("stopped", progress=stop)
    resumed, whole = job("stopped"), job("whole")
    assert 2 <= resumed.resumed_shards < len(whole.shards)
    assert resumed.to_dict()["shards"] == whole.to_dict()["shards"]


@pytest.mark.parametrize("size", [1, 97, 1000])
@pytest.mark.parametrize("name", SOME)
def test_shares_hold_every_document_once(name, size, tmp_path):
    reading, path = Reading("text", None, "file", "utf-8"), tmp_path / write(name, FILES[name])
    shares = documents.divide([Span(0, path), Span(1, path)], reading, size)
    chunks = (chunk for share in shares for chunk in documents.chunks(share, reading))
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


@trained.on_any_build
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.gz", gzip.compress(zstd(LINES)), "Zstandard data"),
        ("a.xlsx", b"PK\x03\x04", "a zip archive: .* save it as CSV"),
        ("a.bin", arrow(TEXTS), 'Arrow: pass input_format="arrow"'),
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
    with pytest.raises(CorpusError, match=f"{name}:1: this is {cause}"):
        trained.tokenizer().train(name)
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
        read("a.txt", encoding="utf-32")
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
        (b"[", 'pass input_format="json"'),
        (b"```json", "A Markdown code fence"),
        (b'{"Text": "a", "TEXT": "b"}', "'Text' and 'TEXT' could both be 'text'"),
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


def test_parquet_s_page_checksums_are_verified():
    content = parquet(["some text"], write_page_checksum=True, compression="none")
    with pytest.raises(CorpusError, match=r"a\.parquet .*checksum"):
        read(write("a.parquet", content.replace(b"some text", b"same text", 1)))


def test_a_null_in_a_dictionary_is_a_bad_row():
    bad, column = [], pa.DictionaryArray.from_arrays([0, 1, None], ["a", None])
    assert read(write("a.arrow", arrow(column)), on_bad=bad.append) == ["a"]
    assert [record.line for record in bad] == [2, 3]


def test_damaged_offsets_in_arrow_are_an_error():
    content = arrow(["abcde", "fg"]).replace(b"\5\0\0\0\7\0\0\0", b"\0\0\0\x70\7\0\0\0")
    with pytest.raises(CorpusError, match="cannot be read as Arrow"):
        read(write("a.arrow", content))


@pytest.mark.parametrize("name", ["a.parquet", "large-group.parquet", "typed.parquet", "a.arrow"])
def test_a_repeated_text_is_decoded_a_few_rows_at_a_time(name, monkeypatch):
    monkeypatch.setattr(_parquet, "CHUNK_BYTES", 2 << 20)
    if name == "large-group.parquet":
        monkeypatch.setattr(_parquet, "_MOST_BYTES", 900_000)
    column = pa.DictionaryArray.from_arrays([0] * 2000 + [1] * 150, ["a", "b" * 1_000_000])
    content = parquet(column, store_schema=name == "typed.parquet")
    write(name, arrow(column) if name == "a.arrow" else content)
    before = pa.total_allocated_bytes()
    used = [pa.total_allocated_bytes() for batch in corpus.read_documents(name) for _ in batch]
    assert len(used) == len(column)
    assert max(used) - before < 80 << 20


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\na, b; c\n\n"d\r\ne"\n""\n', ["a, b; c", "d\r\ne", ""]),
        ('id, text\n1, "a, b"\n2, c\n', ["a, b", "c"]),
        ("id,text\n1, a \n2,\n3,b", [" a ", "", "b"]),
        ("id,text,\n1,a,\n2,b\n", ["a", "b"]),
        ('"the\nid"|Text|text\n1|a|b\n', ["b"]),
        ("id,text\n1,a\n\ufeffid,text\n2,b\n", ["a", "b"]),
        (
            'id\ttext\n1\t"Hi," I said\n2\t"open\n3\t5" disk\n4\t"last',
            ['"Hi," I said', '"open', '5" disk', '"last'],
        ),
        (f"id,text\n1,{'long ' * 99_000}\n", ["long " * 99_000]),
        ("id,text\n", []),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_the_rows_of_a_table(content, texts):
    assert read(write("a.csv", content.encode())) == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"id;body\n1;a", "1: there is no field 'text'; the fields are 'id', 'body'$"),
        ("a.csv", b"Report,\n,\nid,text\n1,a", "1: .*If line 3 is the header"),
        ("a.csv", b"text,text\na,b", "1: .*could both be"),
        ("a.csv", b'id,text\n1,"cut\noff', "2: a quoted text is not closed"),
        ("a.tsv", b'id\ttext\n1\t"a\n2\tb"\n', "2: .* may be one row .* or a row each"),
        ("a.json", ARRAY[:-1], "1: .*cut short: it has no closing bracket"),
        ("a.json", b'[\n"a",\n"b', "3: .*cut short: Unterminated string"),
        ("a.json", b'["a"\n"b"]', "2: .*no comma follows item 1"),
        ("a.json", b'["a"] "b"', "1: .*more follows the end"),
        ("a.json", b"[" * 100_000, "1: .*nested too deeply|cut short"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_whose_records_cannot_be_told_apart_is_never_skipped(name, content, message):
    with pytest.raises(CorpusError, match=f"^{name}:{message}"):
        read(write(name, content), on_bad=print)


@pytest.mark.parametrize(
    ("rows", "message"), [(b",kg\na,1", "2: .*units"), (b"a,1\n,1\n,\n", "3: .*totals")]
)
def test_a_row_of_units_or_totals_gets_a_warning(rows, message):
    with pytest.warns(TokenloomWarning, match=f"a.csv:{message}"):
        assert sorted(read(write("a.csv", b"text,weight\n" + rows))) == ["", "a"]


def test_bad_rows_of_a_table():
    good = table(("id", "text")).encode()
    bad, rows = [], b'1,a,b\n2\n3,"a" b\n4,caf\xe9\n5,end\n'
    assert read(write("a.csv", good + rows), on_bad=bad.append) == [*TEXTS, "end"]
    first = len(good.splitlines()) + 1
    assert [record.line for record in bad] == [*range(first, first + 4)]
    reasons = ["has 3 fields, and the header 2", "has 1 field,", "not doubled", "0xe9 is not UTF-8"]
    assert all(reason in record.reason for reason, record in zip(reasons, bad, strict=True))


def test_bad_items_of_an_array():
    bad, items = [], b',\n{"text": null},\n7, "caf\xe9",\n"\\ud83d", {"Text": "end", "n": NaN}]'
    assert read(write("a.json", ARRAY[:-1] + items), on_bad=bad.append) == [*TEXTS, "end"]
    assert [str(record).partition(";")[0] for record in bad] == [
        "a.json:2: item 61: field 'text' is null, not a string",
        "a.json:3: item 62: it must be an object or a string, not a number",
        "a.json:3: item 63: byte 0xe9 is not UTF-8",
        "a.json:4: item 64: the text has a lone surrogate, U+D83D",
    ]


@pytest.mark.parametrize(
    "name",
    [
        *("c4-style.json.gz", "two-frames.jsonl.zst", "padded-streams.jsonl.xz", "quoted.csv.bz2"),
        *("large.parquet", "stream.arrow", "stream.arrow.gz", "file.feather"),
    ],
)
def test_a_damaged_file_is_never_skipped(name):
    for content in (FILES[name][:-20], b"<html>Not found</html>", b""):
        with pytest.raises(CorpusError, match=name):
            read(write(name, content), on_bad=print)
    with pytest.raises(CorpusError, match="a Git LFS pointer"):
        read(write(name, b"version https://git-lfs.github.com/spec/v1\n"))


@pytest.mark.parametrize("compress", [gzip.compress, zstd, lzma.compress, bz2.compress])
def test_a_damaged_later_stream_is_not_the_end(compress):
    with pytest.raises(CorpusError, match="damaged"):
        read(write("a.jsonl", compress(LINES) + b"?" + compress(LINES)[1:]))


def test_folders_and_globs_are_sorted_and_inputs_keep_their_order(tmp_path):
    for name in ("d/b.txt", "d/a/z.md", "d/.git/config", "d/.DS_Store", "e[1].txt", "f.txt"):
        write(name)
    (tmp_path / "d/a/loop").symlink_to(tmp_path / "d")
    found = corpus.find_files(["f.txt", "d", "e[1].txt"])
    assert [*map(str, found)] == ["f.txt", "d/a/z.md", "d/b.txt", "e[1].txt"]
    os.mkdir("empty")
    for nothing in ("absent.txt", "*.jsonl", "empty"):
        with pytest.raises(MissingFileError) as error:
            corpus.find_files(["f.txt", nothing])
        assert error.value.filename == nothing


def names(inputs):
    return [*map(str, corpus.find_files(inputs))]


def test_a_file_that_comes_twice_gets_a_warning(tmp_path):
    write("d/a.txt"), write("d/b.txt"), os.link("d/a.txt", "hard.txt")
    os.symlink(tmp_path / "d/a.txt", "soft.txt")
    for again in ("d/*.txt", "d/../d", "h*.txt", "s*.txt"):
        with pytest.warns(TokenloomWarning, match=r"a\.txt.* twice; reading it once"):
            assert names(["d/a.txt", "d/b.txt", again]) == ["d/a.txt", "d/b.txt"]
    with pytest.warns(TokenloomWarning, match=r"soft\.txt \(the same file as d/a\.txt\) twice"):
        assert names(["d/a.txt", "soft.txt"]) == ["d/a.txt", "soft.txt"]


@pytest.mark.filterwarnings("error")
def test_what_spark_leaves_is_no_corpus():
    for name in ("part-0.json", "_temporary/0/part-0.json", "_SUCCESS", ".part-0.json.crc"):
        write(f"_spark/{name}")
    for inputs in ("_spark", "_spark/*", "_s*/**/*.json"):
        assert names(inputs) == ["_spark/part-0.json"]
    assert names("_spark/_temporary") == ["_spark/_temporary/0/part-0.json"]
    with pytest.warns(TokenloomWarning, match="passing over _spark/_temporary"):
        assert names(glob.glob("_spark/*")) == ["_spark/part-0.json"]
    write("book/_preface"), write("book/1.txt")
    assert names(["book/_preface", "book/1.txt"]) == ["book/_preface", "book/1.txt"]
    write("code/__init__.py"), write("code/a.py")
    assert names("code/*.py") == ["code/__init__.py", "code/a.py"]
    with pytest.warns(TokenloomWarning, match="passing over code/__init__"):
        assert names("code") == ["code/a.py"]


def test_a_saved_tokenizer_is_no_corpus():
    write("d/a.txt"), write("d/b.md")
    tokenizer = tiny.byte_level()
    tokenizer.chat_template = {"default": "usual", "rag": "sources"}
    tokenizer.save_pretrained("d/model")
    tokenizer.model.save("d/model")
    with pytest.warns(TokenloomWarning, match="a saved tokenizer"):
        assert names(["d/a.txt", "d/model"]) == ["d/a.txt"]
        assert names("d/**") == ["d/a.txt", "d/b.md"]
    tokenizer.save("d/mine.json", pretty=False), tokenizer.save_compiled("d/mine.loom")
    with pytest.warns(TokenloomWarning, match=r"d/mine\.json and 7 more: a saved tokenizer"):
        assert names("d") == ["d/a.txt", "d/b.md"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("output", ["d", "d/out"])
def test_a_job_s_output_is_no_corpus(output):
    def stop(progress):
        if progress.shards:
            raise KeyboardInterrupt

    write("d/a.md", b"line\n" * 999)
    options = {"format": "parquet", "split": "line", "shard_tokens": 500}
    with pytest.raises(KeyboardInterrupt):
        pack(tiny.byte_level(), "d", output, progress=stop, **options)
    assert names("d") == names("d/**/*.*") == ["d/a.md"]
    pack(tiny.byte_level(), "d", output, **options)
    assert names("d") == names("d/**/*.*") == ["d/a.md"]
    theirs = [write("e/manifest.json", b"{}"), write("e/shard-000000.parquet")]
    assert names("e") == theirs


@pytest.mark.filterwarnings("error::tokenloom.TokenloomWarning")
def test_a_folder_that_datasets_saved():
    datasets.DatasetDict(train=datasets.Dataset.from_dict({"text": TEXTS})).save_to_disk("saved")
    datasets.load_from_disk("saved").map(lambda row: {"size": len(row["text"])})
    assert read("saved") == TEXTS


def test_a_data_sets_readme_is_no_document():
    write("d/README.md"), write("d/train.jsonl", b'{"text": "a"}'), write("d/more.txt", b"b")
    with pytest.warns(TokenloomWarning, match=r"README\.md"):
        assert read("d") == ["b", "a"]
    assert read("d", input_format="text") == ["text", "b", '{"text": "a"}']


def test_standard_input_and_pipes(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LINES)))
    assert read("-", input_format="jsonl") == TEXTS
    for name in ("quoted.csv.bz2", "array.json", "stream.arrow"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
        assert read("-", input_format=name.split(".")[1]) == TEXTS
    os.mkfifo("pipe.jsonl")
    threading.Thread(target=write, args=("pipe.jsonl", LINES), daemon=True).start()
    assert read("pipe.jsonl") == TEXTS


@pytest.mark.parametrize(
    ("command", "talk"),
    [
        ("encode -l --no-special", [("the\n", "4\n"), ("cat\r\n", "5\n")]),
        ("encode --input-format jsonl --no-special", [('{"text": "cat"}\n', "5\n")] * 2),
        ("decode -l", [("4\n", "the\n"), ("5\n", "cat\n")]),
    ],
)
def test_a_live_pipe_is_answered_line_by_line(command, talk):
    tiny.bert().save("bert.json")
    arguments = [sys.executable, "-m", "tokenloom", *command.split(), "-t", "bert.json"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for question, answer in talk:
            os.write(process.stdin.fileno(), question.encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline().decode() == answer
    assert process.returncode == 0
