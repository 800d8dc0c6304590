"""Loading and saving: real files, old files, damaged files, and those of tokenizers 1.0."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import capped
import data
import tokenloom
from tokenloom import Tokenizer, models

VERSION_2 = sorted((data.CASES / "version2").glob("*.json"))
ENDS = {"type": "RobertaProcessing", "sep": ["a", 0], "cls": ["a", 0]}
TEXTS = ["ab", " ab  ba\tb\n", "a<s>b a <s> 12b", ""]


#: What the message says about some of the damaged files.
CAUSES = {
    "utf16": "UTF-16",
    "empty-file": "empty",
    "truncated": "cut short",
    "lfs-pointer": "Git LFS pointer; fetch the real file with `git lfs pull` (it begins `version",
    "html-page": "HTML page; download the raw file (it begins `<!DOCTYPE",
    "config-instead": "tokenizer_config.json",
    "merge-result-missing": 'makes "hello", which is not in the vocab',
    "id-duplicate": "share id 259",
    "added-token-id-gap": "declares id 300 but gets 268",
    "decoder-type-unknown": 'decoder: unknown type "FromTheFuture"',
    "precompiled-cut-short": "precompiled_charsmap declares a 1024-byte table",
    "nesting-200": "normalizer: nested too deeply",
    "template-special-missing": 'with id(s) "</s>"',
    "template-id-stale": 'gives "</s>" id 50256',
    "padding-huge": "2147483647",
}
#: These load, since other text or another `truncation=` would work.
FAIL_ON_ENCODING = {"unk-missing", "stride-too-long", "max-length-below-specials"}


def test_damaged_files_have_their_stated_outcomes(damaged):
    cases = json.loads((damaged / "index.json").read_text())
    jobs = [(damaged / case["file"], case.get("text", "hello world!")) for case in cases]
    assert len(cases) == 51
    for case, (path, _), outcome in zip(cases, jobs, capped.outcomes(jobs), strict=True):
        if case["expect"] == "error":
            said = outcome["message"]
            assert "ValueError" in outcome["error"], case
            assert str(path) in said or path.stem in FAIL_ON_ENCODING, case
        else:
            said = "".join(outcome["warnings"])
            assert outcome["ids"] == case["ids"], case
            assert len(outcome["warnings"]) == (case["expect"] == "warns"), case
        assert CAUSES.get(path.stem, "") in said


def load_vocab_txt(path):
    return models.WordPiece.read_file(path)


def load_merges_txt(path):
    path.with_name("vocab.json").write_text('{"a": 0, "b": 1, "é": 2, "ab": 3, "abé": 4}', "utf-8")
    return models.BPE.read_file(path.with_name("vocab.json"), path)[1]


def load_vocab_json(path):
    return models.WordLevel.read_file(path)


def load_tokenizer(path):
    return Tokenizer.from_file(path).get_vocab()


READERS = [
    (load_vocab_txt, "a\né\n", {"a": 0, "é": 1}),
    (load_merges_txt, "#version: 0.2\na b\nab é\n", [("a", "b"), ("ab", "é")]),
    (load_vocab_json, '{\n"é": 0\n}\n', {"é": 0}),
    (load_tokenizer, '{"model":\n{"vocab": {"é": 0}, "unk_token": "é"}}\n', {"é": 0}),
]


@pytest.mark.parametrize(("load", "text", "expected"), READERS)
def test_files_load_as_editors_save_them(tmp_path, load, text, expected):
    path = tmp_path / "Mes données 雨.TXT"
    for saved in (text, "\ufeff" + text, text.replace("\n", "\r\n"), text.rstrip()):
        path.write_bytes(saved.encode())
        assert load(path) == expected


@pytest.mark.parametrize(("load", "text"), [reader[:2] for reader in READERS])
@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("utf-16", "UTF-16"), ("utf-16-le", "UTF-16"), ("utf-16-be", "UTF-16"), ("cp1252", "UTF-8")],
)
def test_another_encoding_is_named(tmp_path, load, text, encoding, cause):
    (tmp_path / "saved").write_bytes(text.encode(encoding))
    with pytest.raises(tokenloom.FormatError, match=f"saved: .*{cause}"):
        load(tmp_path / "saved")


@pytest.mark.parametrize(("text", "cause"), [("", "is empty"), ("a\rb\r", "carriage returns")])
def test_a_vocabulary_without_lines_is_refused(tmp_path, text, cause):
    (tmp_path / "vocab.txt").write_bytes(text.encode())
    with pytest.raises(tokenloom.FormatError, match=cause):
        load_vocab_txt(tmp_path / "vocab.txt")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a locale without UTF-8")
def test_a_c_locale_changes_nothing(tmp_path):
    path = tmp_path / "données.json"
    path.write_text(READERS[-1][1], "utf-8")
    program = "import sys, tokenloom; p = sys.argv[1]; tokenloom.Tokenizer.from_file(p).save(p)"
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", program, path], env=os.environ | ascii_only, check=True)
    assert json.loads(path.read_bytes())["model"]["type"] == "WordLevel"
    assert load_tokenizer(path) == {"é": 0}


@pytest.mark.parametrize(
    "name", ["gpt2", "roberta-base", "all-MiniLM-L6-v2", "mistral-7b", "t5-small", "whisper-tiny"]
)
def test_saving_gives_the_references_bytes(reference, tmp_path, name):
    def saved(module):
        folder = tmp_path / module.__name__
        folder.mkdir()
        tokenizer = module.Tokenizer.from_file(str(data.tokenizer_file(name)))
        tokenizer.save(str(folder / "pretty.json"))
        tokenizer.save(str(folder / "compact.json"), pretty=False)
        tokenizer.model.save(str(folder), "model")
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    ours, theirs = saved(tokenloom), saved(reference)
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []


@pytest.mark.parametrize(
    "sections",
    [
        {"normalizer": {"normalizers": [{"strip_left": True, "strip_right": False}]}},
        {"normalizer": {"clean_text": True, "handle_chinese_chars": False, "lowercase": True}},
        {"normalizer": {"type": "Other", "prepend": "_"}},
        {"normalizer": {"pattern": {"String": "a"}, "content": "b"}},
        {"pre_tokenizer": {"type": "Punctuation"}},
        {"pre_tokenizer": {"type": "FixedLength"}},
        {"pre_tokenizer": {"type": "Metaspace", "replacement": "_", "add_prefix_space": True}},
        {"post_processor": ENDS},
        {"post_processor": {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}},
        {"post_processor": ENDS | {"trim_offsets": None, "add_prefix_space": True}},
        {"decoder": {"prefix": "##", "cleanup": False}},
        {"decoder": {"content": " ", "start": 1, "stop": 0}},
        {"truncation": {"max_length": 5, "strategy": "OnlyFirst", "stride": 0}},
        {"model": {"vocab": {"a": 0}, "merges": [], "fuse_unk": None, "dropout": 0.1}},
        {"model": {"vocab": [["a", -0.30000000000000004], ["a", -12]], "unk_id": 0}},
    ],
    ids=json.dumps,
)
def test_old_spellings_load_as_in_the_reference(reference, sections):
    model = {"vocab": {"a": 0}, "unk_token": "a"}
    # A decoder is set, since ours would be inferred.
    text = json.dumps({"model": model, "decoder": {"type": "Fuse"}} | sections)
    assert Tokenizer.from_str(text).to_str() == reference.Tokenizer.from_str(text).to_str()


@pytest.mark.parametrize("path", VERSION_2, ids=lambda path: path.stem)
def test_files_of_tokenizers_1_encode_as_their_originals(reference, path: Path):
    """Each file has a small tokenizer in version 1.0, and as tokenizers 1.0.0 saved it again."""
    case = json.loads(path.read_text(encoding="utf-8"))
    ours = Tokenizer.from_str(json.dumps(case["saved"]))
    theirs = reference.Tokenizer.from_str(json.dumps(case["original"]))
    written = reference.Tokenizer.from_str(ours.to_str())
    for text in TEXTS:
        expected = theirs.encode(text, text)
        for encoding in (ours.encode(text, text), written.encode(text, text)):
            assert (encoding.ids, encoding.type_ids) == (expected.ids, expected.type_ids)
        assert ours.decode(expected.ids) == theirs.decode(expected.ids)
