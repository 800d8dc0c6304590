"""`compare`, and the reasons that `diff` gives."""

from pathlib import Path

import pytest

import data
import tiny
from command_line import error, output, run
from tokenloom import Tokenizer, models, normalizers, pre_tokenizers
from tokenloom._cli import scores

BOTH = ("-t", "bert.json", "-t", "bytes.json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.bert().save("bert.json")
    tiny.byte_level().save("bytes.json")
    Path("a.txt").write_text("the cats sat")
    Path("b.jsonl").write_text('{"text": "on the dog"}\n{"text": "cat"}\n')


def test_compare_measures_each_file_and_all_of_them():
    report = run("compare", *BOTH, "a.txt", "b.jsonl", "--json").json()
    keys = ("tokens", "bytes_per_token", "tokens_per_word", "unknown_tokens", "unused_tokens")
    tables = [*report["files"], report["total"]]
    assert [[table["tokenizers"][0][key] for key in keys] for table in tables] == [
        [4, 3, 4 / 3, 0, 8],
        [4, 13 / 4, 1, 1, 8],
        [8, 25 / 8, 8 / 7, 1, 6],
    ]
    assert [table["tokenizers"][0]["changed_documents"] for table in tables] == [0, 1, 1]
    assert report["total"]["tokenizers"][1]["bytes_per_token"] == 1
    text = output("compare", *BOTH, "a.txt", "b.jsonl")
    assert "b.jsonl: 13 bytes, 4 words" in text and "All files" in text and "6 of 12" in text


def test_compare_draws_bars_to_one_scale_and_keeps_names_as_text():
    Path("a.txt").rename("<b>.txt")
    output("compare", *BOTH, "<b>.txt", "--html", "page.html")
    page = Path("page.html").read_text()
    assert "&lt;b&gt;.txt" in page and "<b>" not in page
    assert '<rect width="100.0%"' in page and '<rect width="33.3%"' in page
    assert "would replace" in error("compare", *BOTH, "--html", "b.jsonl", "<b>.txt")


def test_compare_takes_a_pipe_and_an_empty_file():
    Path("empty.txt").touch()
    assert "standard input: 7 bytes" in output("compare", *BOTH, "-", "empty.txt", stdin="the cat")
    assert "no text" in error("compare", *BOTH, "empty.txt")


@pytest.mark.parametrize("text", ["", "abcdefghij", "ab  cd e fgh ij\n", " a b c "])
def test_words_are_counted_across_sections(text, monkeypatch):
    monkeypatch.setattr(scores, "SECTION", 3)
    assert scores.count_words(text) == len(text.split())


def structure(first, second):
    found = run("diff", "-t", first, "-t", second, "--json").json()["structure"]
    return [tuple(each.values()) for each in found]


def test_diff_without_text_compares_the_parts():
    other = tiny.bert()
    other.normalizer, other.model.max_input_chars_per_word = normalizers.NFC(), 7
    other.add_tokens(["dog"])
    other.save("other.json")
    assert structure("bert.json", "other.json") == [
        ("added tokens", "only here", None, '"dog"'),
        ("normalizer", "", "Lowercase", "NFC"),
        ("model", "max_input_chars_per_word", "100", "7"),
    ]
    assert run("diff", "-t", "bert.json", "-t", "other.json", "--exit-code").status == 1
    assert "same parts" in output("diff", "-t", "bert.json", "-t", "bert.json", "--exit-code")


def test_diff_tells_of_ids_merges_and_scores():
    Tokenizer(models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")])).save("1.json")
    Tokenizer(models.BPE({"b": 0, "a": 1}, [])).save("2.json")
    assert structure("1.json", "2.json") == [
        ("vocabulary", "only here", '"ab"', None),
        ("vocabulary", "another id", '"a" is 0, "b" is 1', '"a" is 1, "b" is 0'),
        ("merges", "only here", '"a b"', None),
    ]
    for score in (1, 2):
        Tokenizer(models.Unigram([("a", -score)])).save(f"{score}.json")
    assert structure("1.json", "2.json") == [
        ("vocabulary", "another score", '"a" is -1.0', '"a" is -2.0')
    ]


def test_diff_tells_of_special_tokens_and_templates_though_the_ids_agree():
    for name, eos, line in (("one", "[SEP]", "A"), ("two", "[PAD]", "B")):
        tokenizer = tiny.bert()
        tokenizer.eos_token, tokenizer.chat_template = eos, f"same\n{line}"
        tokenizer.save_pretrained(name)
    assert structure("one", "two") == [
        ("special tokens", "eos_token", '"[SEP]"', '"[PAD]"'),
        ("chat template", "default, line 2", "A", "B"),
    ]
    text = output("diff", "-t", "one", "-t", "two", "a.txt", "--exit-code")
    assert "the same ids" in text and "eos_token" in text


def causes(other, text):
    other.save("other.json")
    report = run("diff", "-t", "bert.json", "-t", "other.json", "--json", stdin=text).json()
    return [each["stage"] for each in report["causes"]]


def test_diff_blames_each_place_on_its_own_stage():
    other = tiny.bert()
    other.normalizer, other.pre_tokenizer = None, pre_tokenizers.WhitespaceSplit()
    other.model.max_input_chars_per_word = 3
    other.add_tokens(["dog"])
    found = [causes(other, text) for text in ("the dog", "the CAT", "the mat.", "the cats")]
    assert found == [["added tokens"], ["normalizer"], ["pre-tokenizer"], ["model"]]
    assert causes(other, "mat. on cats") == ["pre-tokenizer", "model"]


def test_diff_does_not_blame_a_stage_for_the_word_next_door():
    other = tiny.bert()
    other.normalizer, other.model.max_input_chars_per_word = None, 3
    assert causes(other, "cats.on.THE") == ["model"]


def test_diff_blames_the_vocabulary_for_other_ids_of_the_same_tokens():
    for id in (0, 1):
        Tokenizer(models.BPE({"a": id, "b": 1 - id}, [])).save(f"{id}.json")
    assert "differs: vocabulary" in output("diff", "-t", "0.json", "-t", "1.json", "--text", "a")


def test_diff_spells_out_parts_that_look_alike():
    for name, token in (("1.json", "\xe9"), ("2.json", "e\u0301")):
        Tokenizer(models.WordLevel({token: 0})).save(name)
    assert r'"\xe9"  "e\u0301"' in output("diff", "-t", "1.json", "-t", "2.json")


@pytest.mark.parametrize("text", ["cafe\u0301 ok", "a \u1112\u1161\u11ab b", "\ufb01ne"])
def test_diff_blames_the_normalizer_wherever_it_composes(text):
    tokenizer = Tokenizer.from_file(data.tokenizer_file("gpt2"))
    tokenizer.save("1.json")
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.save("2.json")
    report = run("diff", "-t", "1.json", "-t", "2.json", "--json", stdin=text).json()
    assert {each["stage"] for each in report["causes"]} == {"normalizer"}


def test_diff_keeps_a_mark_off_the_line_between_tokens():
    first, second = map(data.tokenizer_file, ("gpt2", "llama-3.1"))
    text = output("diff", "-t", first, "-t", second, "--text", "un cafe\u0301")
    assert text.count("cafe│\N{DOTTED CIRCLE}\u0301") == 2


def test_diff_shows_code_points_of_what_looks_alike():
    other = tiny.byte_level()
    other.normalizer = normalizers.NFC()
    other.save("other.json")
    text = output("diff", "-t", "bytes.json", "-t", "other.json", "--text", "cafe\u0301")
    assert "differs: normalizer" in text and "U+0065 U+0301" in text and "U+00E9" in text
