"""`show`, `diff` and `inspect` take a long document in sections, with the same result."""

import subprocess
import sys

import pytest

import data
import tiny
from command_line import PROGRAM, run
from tokenloom import Tokenizer, models
from tokenloom._cli import sections, show
from tokenloom._reader import text_lines

NAMES = ["gpt2", "roberta-base", "bert-base-uncased", "t5-small", "mistral-7b"]


@pytest.fixture
def text(tmp_path):
    parts = [*data.documents("english", 20_000), *data.documents("multilingual", 20_000)]
    (path := tmp_path / "long.txt").write_bytes("\n".join(parts).encode())
    return path


def shorten_sections(monkeypatch):
    for module in (sections, show):
        monkeypatch.setattr(module, "SECTION", 300)
    monkeypatch.setattr(sections, "_WINDOW", 40)
    monkeypatch.setattr(sections, "_STRIDE", 50)
    monkeypatch.setattr(text_lines, "CHUNK_BYTES", 1000)


@pytest.mark.parametrize("name", NAMES)
def test_sections_have_the_tokens_of_the_whole(text, monkeypatch, name):
    shorten_sections(monkeypatch)
    tokenizer, whole = Tokenizer.from_file(data.tokenizer_file(name)), text.read_bytes().decode()
    found = [*sections.sections([tokenizer], [whole[:777], "", whole[777:]])]
    assert len(found) > 20
    assert "".join(section.text for section in found) == whole
    expected = tokenizer.encode(whole, add_special_tokens=False)
    assert [id for each in found for id in each.ids(tokenizer).tolist()] == expected.ids
    assert [tuple(s) for each in found for s in each.offsets(tokenizer)] == expected.offsets
    assert sum(each.size(tokenizer, True) for each in found) == tokenizer.count(whole)


@pytest.mark.parametrize("name", NAMES)
def test_the_commands_print_the_same(text, monkeypatch, name):
    source, other = data.tokenizer_file(name), data.tokenizer_file("gpt2")
    commands = [
        ("show", "--ids", "--max-tokens", "70"),
        ("show", "--html", "--max-tokens", "3000"),
        ("inspect", "--json"),
        ("diff", "-t", other, "--json", "-n", "400"),
    ]
    whole = [run(command, text, "-t", source, *rest) for command, *rest in commands]
    assert not any(result.status for result in whole)
    shorten_sections(monkeypatch)
    assert [run(command, text, "-t", source, *rest) for command, *rest in commands] == whole


def test_show_of_a_text_whose_end_decides_its_start(tmp_path, monkeypatch):
    shorten_sections(monkeypatch)
    Tokenizer(models.Unigram([("a", -3.0), ("aa", -1.0), ("ab", -1.0), ("b", -9.0)])).save(
        source := tmp_path / "unigram.json"
    )
    for length in (5000, 5001):
        ids = Tokenizer.from_file(source).encode_ids(whole := "a" * length + "b")
        shown = run("show", "-t", source, "--ids", "--max-tokens", "1", stdin=whole).out
        assert shown.startswith(["a₀", "aa₁"][ids[0]])


def test_show_names_the_line_of_a_bad_byte(tmp_path, monkeypatch):
    shorten_sections(monkeypatch)
    tiny.bert().save(source := tmp_path / "bert.json")
    (path := tmp_path / "a.txt").write_bytes(
        "cat\n雨雨".encode() + "é ".encode() * 2000 + b"\n\xff"
    )
    assert "a.txt:3: byte 0xff" in run("show", "-t", source, path).err


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of a process's memory")
def test_show_holds_little_of_a_file_of_one_long_line(tmp_path):
    tiny.bert().save(source := tmp_path / "bert.json")
    # A process inherits the peak of the one that starts it, so a small one stands in between.
    peak = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True, "
        "check=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)"
    )
    peaks = []
    for megabytes in (10, 50):
        (path := tmp_path / "long.txt").write_text(
            ("the cat " * 124 + "sat mat ") * megabytes * 1000
        )
        command = [*PROGRAM, "show", "-t", source, path, "--max-tokens", "10"]
        peaks.append(int(subprocess.check_output([sys.executable, "-c", peak, *command])))
    assert peaks[1] - peaks[0] < 20e6
