"""`make parity`: the languages agree, and it would notice if they did not."""

import dataclasses
import functools
import subprocess
import sys

import pytest

import data
import tiny
from benchmarks import programs
from tests.parity import cases
from tests.parity.__main__ import PROGRAMS
from tests.parity.compare import answers, compare
from tests.parity.protocol import unpack

#: One of each kind. `make parity` takes them all.
REAL = ["gpt2", "bert-base-uncased", "t5-small", "mistral-7b", "SmolLM2-135M-Instruct"]
C = functools.cache(PROGRAMS["C"])
LANGUAGES = {"Python": PROGRAMS["Python"], "C": C}
if data.has_swift():
    LANGUAGES["Swift"] = functools.cache(PROGRAMS["Swift"])

pytestmark = pytest.mark.usefixtures("swift_turn")


@pytest.fixture
def requests(tmp_path):
    tiny.bert().save(tmp_path / "tiny.json")
    return list(cases.own(tmp_path, tmp_path / "tiny.json", "the mat\nthe cat"))


def test_the_languages_agree(tmp_path):
    report = compare(LANGUAGES, list(cases.builtin(tmp_path, REAL)))
    assert report.passed, str(report)
    assert report.asked["training", "C"] == 4
    for heading in (
        "chats",
        "chunks",
        "truncation",
        "stop strings",
        "other formats",
        "compiled form",
    ):
        assert report.asked[heading, "C"] == report.asked[heading, "Python"] > 0


def test_a_damaged_file_has_the_same_outcome_in_each_language(damaged):
    files = sorted(damaged.iterdir())
    requests = [cases.Request("loading", file.name, "load", [file]) for file in files]
    outcomes = map(unpack, answers(PROGRAMS["Python"], requests))
    kinds = [fields[0] if outcome == "error" else None for outcome, fields in outcomes]
    assert {None, "format", "limit"} <= set(kinds)
    expected = [dataclasses.replace(r, error=k) for r, k in zip(requests, kinds, strict=True)]
    report = compare(LANGUAGES, expected)
    assert report.passed, str(report)


def test_a_planted_difference_is_caught(requests):
    swap = f"s/{b'cat'.hex()}/{b'mat'.hex()}/"
    planted = ["sh", "-c", f'"$0" | sed {swap}', *C()]
    report = compare({"Python": PROGRAMS["Python"], "C": lambda: planted}, requests)
    assert not report.passed
    assert (report.wrong["tokens", "C"], report.wrong["ids", "C"]) == (2, 0)
    assert "tiny.json, line 2, tokens: C has" in str(report)


def test_a_language_that_does_not_run_fails(requests, monkeypatch):
    monkeypatch.setattr(programs, "SWIFT", ["./no-such-swift"])
    report = compare({"C": C, "Swift": PROGRAMS["Swift"], "Silent": lambda: ["true"]}, requests)
    assert (report.passed, report.faults, list(report.not_run)) == (False, [], ["Swift", "Silent"])
    assert "no `./no-such-swift`" in str(report)


def test_a_failure_in_every_language_is_no_agreement():
    assert not compare({"C": C}, [cases.Request("loading", "a page", "parse", ["<html>"])]).passed


def test_a_failure_is_named_and_stops_no_program(tmp_path):
    report = compare(LANGUAGES, list(cases.own(tmp_path, None, "")))
    assert report.not_run == {}
    assert "failed with training: 'the corpus is empty" in report.faults[0]


def parity(*arguments):
    command = [sys.executable, "-m", "tests.parity", *arguments]
    return subprocess.run(command, cwd=data.ROOT, capture_output=True, encoding="utf-8")


def test_a_users_own_tokenizer_and_text(tmp_path):
    data.need_swift()
    tiny.bert().save(tokenizer := tmp_path / "my tokenizer.JSON")
    (text := tmp_path / "téxt.txt").write_bytes("\ufeffThe cats\r\n\0é".encode())
    result = parity("--tokenizer", tokenizer, "--text", text)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "The languages agree.")
    assert "tokens" + " 3 same" * 3 in " ".join(result.stdout.split())


def test_a_users_text_must_be_utf8(tmp_path):
    (text := tmp_path / "text.txt").write_text("cat", encoding="utf-16")
    result = parity("--text", text)
    assert (result.returncode, "text.txt is not UTF-8" in result.stderr) == (1, True)
