"""What all commands share, and the three that compose in pipes: encode, decode and count."""

import gzip
import json
import os
import shlex
import signal
import subprocess
import sys

import pyarrow.parquet
import pytest

import hub_server
import tiny
import tokenloom
from command_line import PROGRAM, error, on_terminal, output, run
from tiny import CAT, CLS, MAT, SAT, SEP, THE, UNK
from tokenloom._cli import COMMANDS

AWKWARD = "one\r\n\ttwo  \x1b]0;title\x07 \x9b2J 雨😁 \u202e\n\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TOKENLOOM_TOKENIZER", raising=False)
    tiny.bert().save("bert.json")
    tiny.byte_level().save("bytes.json")
    (tmp_path / "a.txt").write_bytes(b"the cat sat\non the mat\n")
    (tmp_path / "awkward.txt").write_bytes(AWKWARD.encode())
    return tmp_path


def line(*ids):
    return " ".join(map(str, ids)) + "\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_whose_options_exist(command):
    text = output(command, "--help")
    examples = text.partition("Examples:")[2].partition("Options:")[0]
    mine = [part for row in examples.splitlines() for part in row.split(" | ") if command in part]
    assert mine
    for word in (word for example in mine for word in shlex.split(example) if word[0] == "-"):
        assert word in text.partition("Options:")[2].replace(",", " ").split()


def test_no_command_lists_them_all():
    assert all(f"  {command} " in output() for command in COMMANDS)
    assert output("--version") == f"tokenloom {tokenloom.__version__}\n"


def test_the_installed_script():
    script = os.path.join(os.path.dirname(sys.executable), "tokenloom")
    assert subprocess.check_output([script, "count", "-t", "bert.json", "a.txt"]) == b"8 a.txt\n"


def test_encode_prints_a_line_for_each_document(folder):
    (folder / "b.jsonl").write_text('{"text": "cat"}\n\n{"text": ""}\n')
    assert output("encode", "-t", "bert.json", stdin="The cat") == line(CLS, THE, CAT, SEP)
    assert output("encode", "-t", "bert.json", "--no-special", "b.jsonl") == line(CAT) + "\n"
    lines = output("encode", "-t", "bert.json", "--no-special", "-l", stdin="cat\r\n\r\nmat")
    assert lines == line(CAT) + "\n" + line(MAT)
    assert output("encode", "-t", "bert.json", "--tokens", "--text", "cats") == (
        "[CLS] cat ##s [SEP]\n"
    )


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_line_ending_gives_the_same_lines(ending):
    ids = output("encode", "-t", "bert.json", "--no-special", "-l", stdin=f"cat{ending}mat{ending}")
    assert ids == line(CAT) + line(MAT)
    assert output("decode", "-t", "bert.json", stdin=ids.replace("\n", ending)) == "cat\nmat\n"
    pack = ("pack", "-t", "bert.json", "-l", "-o", "out", "--json")
    assert run(*pack, stdin=f"cat{ending}mat{ending}").json()["documents"] == 2


def test_a_very_long_line_of_ids():
    assert output("encode", "-t", "bert.json", stdin="cat " * 70_000) == line(
        CLS, *[CAT] * 70_000, SEP
    )


def test_an_empty_text_is_still_a_text(folder):
    (folder / "empty.txt").touch()
    assert output("encode", "-t", "bert.json", "empty.txt") == line(CLS, SEP)
    assert output("count", "-t", "bert.json", "empty.txt") == "2 empty.txt\n"
    assert output("count", "-t", "bytes.json") == "0\n"


def test_encode_as_json():
    assert run("encode", "-t", "bert.json", "--json", "--text", "É cat").json() == {
        "ids": [CLS, tiny.E, CAT, SEP],
        "tokens": ["[CLS]", "é", "cat", "[SEP]"],
        "offsets": [[0, 0], [0, 1], [2, 5], [0, 0]],
    }


def test_special_tokens_in_the_input():
    command = ("encode", "-t", "bert.json", "--no-special", "--text", "[SEP]")
    assert output(*command) == line(SEP)
    assert output(*command, "--special-as-text") == line(UNK, UNK, UNK)


def test_stored_truncation_and_padding_are_ignored():
    tokenizer = tiny.bert()
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=20)
    tokenizer.save("cut.json")
    assert output("encode", "-t", "cut.json", "a.txt") == output(
        "encode", "-t", "bert.json", "a.txt"
    )


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_pipe_gives_the_very_bytes_back(options):
    ids = output("encode", "-t", "bytes.json", *options, "awkward.txt")
    assert output("decode", "-t", "bytes.json", stdin=ids) == AWKWARD


@pytest.mark.parametrize("text", ["one\n", "one\n\nthree\n"])
def test_a_pipe_gives_lines_back(text):
    ids = output("encode", "-t", "bytes.json", "--lines", stdin=text)
    assert output("decode", "-t", "bytes.json", "--lines", stdin=ids) == text


def test_the_locale_changes_nothing():
    environment = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "latin-1"}

    def pipe(command, data):
        arguments = [*PROGRAM, command, "-t", "bytes.json"]
        return subprocess.check_output(arguments, input=data, env=environment)

    assert pipe("decode", pipe("encode", AWKWARD.encode())) == AWKWARD.encode()


@pytest.mark.parametrize(
    "ids",
    [
        "4 5",
        "4,5\n",
        "[4, 5]",
        "\ufeff4\t5\r\n",
        "[\n  4,\n  5\n]\n",
        "[[4 5]]",
        '{"input_ids": [4, 5]}',
    ],
)
def test_decode_reads_ids_as_programs_print_them(ids):
    assert output("decode", "-t", "bert.json", stdin=ids) == "the cat"


def test_decode_of_several_texts():
    for ids in ("4 5\n6\n", "[[4, 5],\n [6]]"):
        assert output("decode", "-t", "bert.json", stdin=ids) == "the cat\nsat\n"
    kept = output("decode", "-t", "bert.json", "--keep-special", "--json", "--ids", f"{CLS} {SAT}")
    assert json.loads(kept) == {"text": "[CLS] sat"}


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("4\n5 cat", "line 2: 'cat' is not an id"),
        ("4.0", "'4.0' is not an id"),
        ("[4, 5", "line 1: this list has no closing bracket"),
        ("[4] 5", "'5' is outside the list"),
        ('{"ids": [true]}', "no list of whole numbers"),
        ('{"ids": [4', "not a whole JSON object"),
    ],
)
def test_decode_names_what_is_no_id(ids, message):
    assert message in error("decode", "-t", "bert.json", stdin=ids)


def test_decode_of_an_unknown_id():
    status, out, err = run("decode", "-t", "bert.json", "--ids", "4 -100 999")
    assert (status, out) == (0, "the")
    assert err.startswith("warning: ") and "999" in err and err.count("\n") == 1
    assert "--unknown skip" in err
    assert "999" in error("decode", "-t", "bert.json", "--unknown", "error", stdin="999")


def test_count_reads_like_wc(folder):
    (folder / "b.txt").write_text("x")
    assert output("count", "-t", "bytes.json", stdin="four") == "4\n"
    assert output("count", "-t", "bytes.json", "a.txt") == "23 a.txt\n"
    assert output("count", "-t", "bytes.json", "?.txt") == "23 a.txt\n 1 b.txt\n24 total\n"
    assert output("count", "-t", "bytes.json", "--total", "a.txt", "-", stdin="x") == "24\n"


def test_count_shares_the_corpus_readers(folder):
    texts = ["雨", "two"]
    (folder / "data").mkdir()
    lines = "".join(json.dumps({"body": text}) + "\n" for text in texts)
    (folder / "data/a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    pyarrow.parquet.write_table(pyarrow.table({"body": texts}), folder / "data/b.parquet")
    each = {"tokens": 6, "documents": 2, "bytes": 6}
    assert run("count", "-t", "bytes.json", "--field", "body", "--json", "data").json() == {
        **{key: 2 * value for key, value in each.items()},
        "files": [{"path": "data/a.jsonl.gz", **each}, {"path": "data/b.parquet", **each}],
    }
    assert "'body'" in error("count", "-t", "bytes.json", "data")


def test_count_in_bulk():
    assert (
        output("count", "-t", "bert.json", "-l", stdin=("cat " * 300 + "\n") * 1000) == "302000\n"
    )


def test_bad_records(folder):
    (folder / "bad.jsonl").write_text('{"text": "ab"}\n{"text": \n{"text": "c"}\n')
    assert "bad.jsonl:2" in error("count", "-t", "bytes.json", "bad.jsonl")
    status, out, err = run("count", "-t", "bytes.json", "--skip-bad", "bad.jsonl")
    assert (status, out) == (0, "3 bad.jsonl\n")
    assert err.startswith("warning: skipped bad.jsonl:2")


def test_another_encoding(folder):
    (folder / "wide.txt").write_text("雨", encoding="utf-16")
    assert "--encoding" in error("count", "-t", "bytes.json", "wide.txt")
    assert output("count", "-t", "bytes.json", "--encoding", "utf-16", "wide.txt") == "3 wide.txt\n"


def test_standard_input_that_is_no_text_is_named():
    message = error("count", "-t", "bytes.json", stdin="text".encode("utf-16"))
    assert "standard input, line 1: this is UTF-16: pass --encoding utf-16" in message
    assert output("count", "-t", "bytes.json", stdin=gzip.compress(b"text")) == "4\n"


def test_count_starts_without_the_heavy_imports():
    command = [
        sys.executable,
        "-X",
        "importtime",
        *PROGRAM[1:],
        "count",
        "-t",
        "bert.json",
        "a.txt",
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in log.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pyarrow", "rich", "huggingface_hub"}


def test_a_tokenizer_from_the_hub(folder):
    for revision, tokenizer in (("main", tiny.bert()), ("v2", tiny.byte_level())):
        (folder / revision).mkdir()
        tokenizer.save(folder / revision / "tokenizer.json")
    with hub_server.Hub(lambda name, revision: folder / revision) as hub:
        environment = hub_server.client_variables(hub.endpoint, folder / "cache")

        def count(name):
            command = [*PROGRAM, "count", "-t", name, "--text", "a cat"]
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        assert count("owner/model@v2").stdout == "5\n"
        refusal = count("owner/gated").stderr
        assert refusal.count("\n") == 1 and "HF_TOKEN" in refusal and "token=" not in refusal


def test_the_tokenizer_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("TOKENLOOM_TOKENIZER", "bytes.json")
    assert output("count", stdin="four") == "4\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cuont", "did you mean 'count'"),
        ("count a.txt", "--tokenizer"),
        ("count -t none.json a.txt", "none.json: No such file"),
        ("count -t a.txt a.txt", "a.txt"),
        ("count -t ~no-such-user/model a.txt", "model: No such file"),
        ("count -t bert.json --input-format parquet", "cannot be read from standard input"),
        ("count -t bert.json a.txt none.txt", "none.txt: No such file"),
        ("count -t bert.json *.csv", "*.csv"),
        ("count -t bert.json --encoding klingon", "'klingon' is not a text encoding"),
        ("show -t bert.json 'the cat'", "--text"),
        ("show -t bert.json --text the cat", "quotes"),
        ("show -t bert.json --text \udcff", "--text is not valid"),
        ("diff -t bert.json -t bytes.json --text ''", "no text to compare"),
        ("diff -t bert.json a.txt", "two tokenizers"),
        ("count -t bert.json 'no\x1b[2J\nfile'", "no␛[2J↵file"),
    ],
)
def test_an_error_is_one_line(command, message):
    assert message in error(*shlex.split(command))


@pytest.mark.parametrize("command", ["encode", "show", "inspect"])
def test_a_closed_pipe_ends_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*PROGRAM, command, "-t", "bert.json", "a.txt"]
    result = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_closed_standard_error_changes_nothing():
    arguments = [*PROGRAM, "count", "-t", "bert.json", "a.txt"]
    assert subprocess.check_output(arguments, preexec_fn=lambda: os.close(2)) == b"8 a.txt\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        arguments = [*PROGRAM, "encode", "-t", "bert.json", "a.txt"]
        result = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"error: No space left on device\n")


def test_ctrl_c_ends_quietly():
    os.mkfifo("pipe")
    child = subprocess.Popen(
        [*PROGRAM, "count", "-t", "bert.json", "pipe"],
        stderr=subprocess.PIPE,
        # A shell starts its background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("pipe", "w"):  # This returns once the child is reading.
        child.send_signal(signal.SIGINT)
    assert child.communicate()[1] == b""
    assert child.returncode == 130


@pytest.mark.parametrize("options", [(), ("--lines",)])
def test_one_ctrl_d_ends_what_is_typed(options):
    shown = on_terminal("count", "-t", "bert.json", *options, typed="the cat\n\x04")
    assert "Ctrl-D" in shown and shown.endswith("\n4\n")


def test_decoded_escape_sequences_do_not_reach_a_terminal():
    ids = output("encode", "-t", "bytes.json", "awkward.txt")
    shown = on_terminal("decode", "-t", "bytes.json", "--ids", ids)
    assert shown == "one␍\n\ttwo  ␛]0;title␇ ⟨U+009B⟩2J 雨😁 ⟨U+202E⟩\n\n"


def test_json_escapes_what_a_terminal_would_act_on():
    ids = output("encode", "-t", "bytes.json", "awkward.txt")
    printed = output("decode", "-t", "bytes.json", "--json", stdin=ids)
    assert printed[:-1].isprintable() and "雨" in printed
    assert json.loads(printed) == {"text": AWKWARD}


def test_an_option_that_takes_one_value_is_refused_twice():
    assert "-t/--tokenizer is given 2 times" in error("count", "-tbert.json", "-t", "bytes.json")
    assert "--field is given 2" in error("encode", "-t", "bert.json", "--field=a", "--field=b")
    assert output("count", "-t", "bert.json", "--text", "-t", "--text", "cat") == "7\n"


@pytest.mark.parametrize(
    "name",
    ["vocab_size", "shard_tokens", "eos x", 'encoding="x"', "split it by line"],
)
def test_a_message_has_the_users_own_words_as_they_are(name):
    assert name in error("count", "-t", "bert.json", name)
