"""The five presets build, train and encode as the reference's do."""

import copy
import importlib
import json
import pickle

import pytest

import data
import tokenloom
from tokenloom import decoders, implementations, pre_tokenizers, processors
from twins import assert_same_encoding

TEXT = "Héllo  there, ﬁne def __init__(self): 雨!"
BPE = {"<unk>": 0, "e": 1, "l": 2, "el": 3}, [("e", "l")]
BERT = {token: id for id, token in enumerate(["[UNK]", "[CLS]", "[SEP]", "[MASK]", "he", "##llo"])}
PRESETS = sorted(set(implementations.__all__) - {"BaseTokenizer"})


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        *((name, (), {}) for name in PRESETS),
        ("ByteLevelBPETokenizer", BPE, {"lowercase": True, "unicode_normalizer": "nfc"}),
        ("ByteLevelBPETokenizer", BPE, {"add_prefix_space": True, "trim_offsets": True}),
        ("CharBPETokenizer", BPE, {"lowercase": True, "suffix": "_"}),
        ("CharBPETokenizer", BPE, {"bert_normalizer": False, "split_on_whitespace_only": True}),
        ("SentencePieceBPETokenizer", BPE, {"add_prefix_space": False, "fuse_unk": True}),
        ("SentencePieceUnigramTokenizer", ([("a", -1.0)], "_", False), {}),
        ("BertWordPieceTokenizer", (BERT,), {"lowercase": False, "strip_accents": True}),
    ],
)
def test_a_preset_builds_the_references_pipeline(reference, name, arguments, options):
    ours, theirs = (getattr(lib, name)(*arguments, **options) for lib in (tokenloom, reference))
    assert json.loads(ours.to_str()) == json.loads(theirs.to_str())
    assert repr(ours).split(",")[:2] == repr(theirs).split(",")[:2]


@pytest.mark.parametrize("name", implementations.__all__)
def test_a_preset_is_in_the_module_that_the_reference_has_it_in(reference, name):
    module = getattr(reference.implementations, name).__module__.replace("tokenizers", "tokenloom")
    assert getattr(importlib.import_module(module), name) is getattr(implementations, name)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_trains_from_a_file_or_an_iterator(reference, name, tmp_path):
    lines = data.stdlib_text(20_000).splitlines(keepends=True)
    (tmp_path / "corpus.txt").write_bytes("".join(lines).encode("utf-16"))
    from_file, from_lines = getattr(tokenloom, name)(), getattr(tokenloom, name)()
    from_file.train(str(tmp_path / "corpus.txt"), 400, show_progress=False, encoding="utf-16")
    from_lines.train_from_iterator(iter(lines), vocab_size=400, show_progress=False)
    assert from_file.to_str() == from_lines.to_str()
    assert from_file.get_vocab_size() == 400

    reloaded, text = reference.Tokenizer.from_str(from_file.to_str()), "import the future module"
    assert_same_encoding(from_file.encode(text), reloaded.encode(text), text)
    assert from_file.decode(from_file.encode_ids(text)) == text


def test_presets_from_real_files(reference):
    gpt2, bert = data.tokenizer_folder("gpt2"), data.tokenizer_folder("bert-base-uncased")
    for name, files in (
        ("ByteLevelBPETokenizer", (gpt2 / "vocab.json", gpt2 / "merges.txt")),
        ("BertWordPieceTokenizer", (bert / "vocab.txt",)),
    ):
        ours = getattr(tokenloom, name).from_file(*files)
        theirs = getattr(reference, name).from_file(*map(str, files))
        assert_same_encoding(ours.encode(TEXT, "pair"), theirs.encode(TEXT, "pair"), TEXT)


def test_the_unigram_preset_reads_a_sentencepiece_model(reference):
    folder = data.tokenizer_folder("t5-small")
    preset = tokenloom.SentencePieceUnigramTokenizer.from_spm(folder / "spiece.model")
    converted = reference.Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert preset.encode(TEXT).ids == converted.encode(TEXT, add_special_tokens=False).ids


def test_a_preset_and_its_inner_tokenizer_are_one():
    preset = tokenloom.SentencePieceBPETokenizer(*BPE)
    preset._tokenizer.post_processor = processors.BertProcessing(("l", 2), ("e", 1))
    preset.pre_tokenizer = None
    assert preset.encode("el").ids == preset._tokenizer.encode("el").ids == [1, 3, 2]
    assert preset.normalize("ﬁ") == "fi"


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_preset_still_infers_its_decoder(duplicate):
    preset = tokenloom.SentencePieceBPETokenizer(*BPE)
    twin = duplicate(preset)
    twin.pre_tokenizer = pre_tokenizers.ByteLevel()
    assert isinstance(twin.decoder, decoders.ByteLevel)
    assert isinstance(preset.decoder, decoders.Metaspace)


def test_files_that_could_not_be_loaded_again_are_not_written(tmp_path):
    preset = implementations.SentencePieceBPETokenizer()
    preset.train_from_iterator(["let a = 1;\n", "let b = 2;\n"] * 9, show_progress=False)
    with pytest.raises(tokenloom.FormatError, match=r"merges\.txt .* \";\" and \"\\n\""):
        preset.save_model(tmp_path)
    for pair in (("a ", "b"), ("#version", "b")):
        vocab = {token: id for id, token in enumerate([*pair, "".join(pair)])}
        with pytest.raises(tokenloom.FormatError, match=r"merges\.txt"):
            tokenloom.BPE(vocab, [pair]).save(tmp_path)
    for token in ("a\n", "a ", "\ufeffa"):
        with pytest.raises(tokenloom.FormatError, match=r"vocab\.txt"):
            tokenloom.models.WordPiece({token: 0}).save(tmp_path)
    assert not [*tmp_path.iterdir()]


def test_a_carriage_return_in_a_merge_is_not_taken_for_a_line_ending(tmp_path):
    merges = [(";", "\r"), (")", ";\r")]
    vocab = {token: id for id, token in enumerate([")", ";", "\r", ";\r", ");\r"])}
    files = tokenloom.BPE(vocab, merges).save(tmp_path)
    assert tokenloom.BPE.read_file(*files) == (vocab, merges)
    (path := tmp_path / "merges.txt").write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert tokenloom.BPE.read_file(*files) == (vocab, merges)
