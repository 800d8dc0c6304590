"""The commands that report on tokenizers: inspect and diff."""

from collections import Counter

import pytest

import data
import tiny
from command_line import on_terminal, output, run
from tokenloom import Tokenizer, decoders, models, pre_tokenizers


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.bert().save("bert.json")
    tiny.byte_level().save("bytes.json")
    return tmp_path


def words(path, *vocabulary):
    tokenizer = Tokenizer(models.WordPiece({t: id for id, t in enumerate(("[UNK]", *vocabulary))}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(path)
    return path


def test_inspect_describes_a_tokenizer():
    report = run("inspect", "-t", "bert.json", "--json").json()
    assert (report["model"], report["vocab_size"], report["highest_id"]) == ("WordPiece", 12, 11)
    assert report["template"] == ["[CLS]", None, "[SEP]"]
    assert report["added_tokens"][0] == {
        "id": 0,
        "content": "[UNK]",
        "special": True,
        "roles": ["unk"],
    }
    assert {stage["name"]: stage["detail"] for stage in report["stages"]}[
        "normalizer"
    ] == "Lowercase"
    assert (report["sample"], report["problems"]) == (None, [])
    text = output("inspect", "-t", "bert.json")
    assert "[CLS] … [SEP]" in text and "12 tokens" in text and "Sample" not in text
    assert " \n" not in text


def test_inspect_measures_a_sample():
    command = ("inspect", "-t", "bert.json", "--lines")
    sample = run(*command, "--json", stdin="the cat\nthe 雨\n").json()["sample"]
    assert (sample["bytes_per_token"], sample["unknown_rate"]) == (14 / 4, 1 / 4)
    assert (sample["round_trip"], sample["changed_documents"]) == (False, 1)
    change = {"place": "line 2", "offset": 4, "text": "the 雨", "decoded": "the [UNK]"}
    assert sample["first_change"] == change
    assert "25% (1 token)" in output(*command, stdin="the cat\nthe 雨\n")
    assert "gives the text back exactly" in output("inspect", "-t", "bytes.json", "--text", " 雨\n")


def test_inspect_counts_unigrams_unknown_tokens():
    Tokenizer(models.Unigram([("a", -1.0), ("?", 0.0)], 1)).save("unigram.json")
    report = run("inspect", "-t", "unigram.json", "--json", "--text", "ab").json()
    assert report["sample"]["unknown_rate"] == 0.5


def test_inspect_names_a_decoder_that_cannot_undo_the_pre_tokenizer():
    tokenizer = tiny.byte_level()
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.save("garbled.json")
    status, out, err = run("inspect", "-t", "garbled.json", "--text", "a b")
    assert (status, err) == (0, "")
    assert "WordPiece decoder cannot undo the ByteLevel pre-tokenizer" in out
    assert "decoders.ByteLevel()" in out


def test_inspect_shows_a_files_text_as_text():
    tokenizer = tiny.bert()
    tokenizer.add_special_tokens(["[bold]\x1b[2J:smile:", *(f"<{n}>" for n in range(20))])
    tokenizer.save("odd.json")
    shown = on_terminal("inspect", "-t", "odd.json")
    assert "[bold]␛[2J:smile:" in shown and "\x1b[2J" not in shown
    assert "and 13 more" in shown
    assert "<19>" in output("inspect", "-t", "odd.json", "--all")


def test_inspect_names_the_roles_of_a_models_tokens():
    report = run("inspect", "-t", data.tokenizer_folder("gpt2"), "--json").json()
    assert report["added_tokens"][0]["roles"] == ["bos", "eos", "unk"]


def test_diff_finds_where_the_cuts_differ(folder):
    a, b = words("a.json", "the", "cats", "sat"), words("b.json", "sat", "the", "cat", "##s")
    (folder / "text.txt").write_text("the\nthe cats sat cats\n")
    report = run("diff", "-t", a, "-t", b, "--json", "-n", "1", "text.txt").json()
    assert [side["tokens"] for side in report["tokenizers"]] == [5, 7]
    assert report["differences"] == [
        {
            "kind": "cuts",
            "place": "text.txt",
            "start": 8,
            "end": 12,
            "text": "cats",
            "tokens": [["cats"], ["cat", "##s"]],
            "ids": [[2], [3, 4]],
        }
    ]
    text = output("diff", "-t", a, "-t", b, "text.txt")
    assert "+40.0%" in text
    assert "text.txt, line 2, column 5\n  a.json  the↵the │cats│ sat" in text
    assert "  b.json  the↵the │cat│s│ sat" in text


def test_diff_falls_back_on_ids():
    a, b = words("a.json", "the", "cat", "sat"), words("b.json", "the", "sat", "cat")
    report = run("diff", "-t", a, "-t", b, "--json", "-l", stdin="the\nthe cat\n").json()
    assert (report["documents"], report["differing_documents"]) == (2, 1)
    (difference,) = report["differences"]
    assert [difference[key] for key in ("kind", "place", "ids")] == ["ids", "line 2", [[2], [3]]]


def test_diff_sees_tokens_that_only_one_side_has():
    report = run(
        "diff", "-t", "bytes.json", "-t", words("a.json", "a"), "--json", stdin="a\n"
    ).json()
    assert [each["tokens"] for each in report["differences"]] == [[["Ċ"], []]]
    assert "(no token)" in output("diff", "-t", "bytes.json", "-t", "a.json", stdin="a\n")


def test_diff_finds_every_place_and_no_other():
    files = [data.tokenizer_file(name) for name in ("gpt2", "mistral-7b")]
    text = "".join(document[:300] for document in data.documents("multilingual", 40_000))
    command = ("diff", "-t", files[0], "-t", files[1], "--json", "-n", "99999")
    differences = run(*command, stdin=text).json()["differences"]
    ends = [
        Counter(
            end for _, end in Tokenizer.from_file(file).encode(text, None, False, False).offsets
        )
        for file in files
    ]
    disputed = {*(ends[0] - ends[1]), *(ends[1] - ends[0])}
    covered = [disputed & {*range(each["start"], each["end"] + 1)} for each in differences]
    assert all(covered) and set().union(*covered) == disputed


def test_diff_of_equals_and_its_exit_code():
    bare = tiny.bert()
    bare.post_processor = None
    bare.save("bare.json")
    command = ("diff", "--exit-code", "--text", "the cat", "-t", "bert.json", "-t")
    assert "the same ids" in output(*command, "bert.json")
    assert "the same ids" in output(*command, "bare.json", "--no-special")
    status, out, _ = run(*command, "bare.json")
    assert status == 1 and "[1, 2] against none" in out
