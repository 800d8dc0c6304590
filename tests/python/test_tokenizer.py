"""Loading, saving, copying and editing a Tokenizer, and looking tokens up."""

import copy
import gc
import os
import pickle
import subprocess
import sys
import weakref

import pytest

import tiny
import tokenloom
from tiny import CAT, CLS, SEP, THE, UNK
from tokenloom import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers


class Labelled(Tokenizer):
    pass


def test_every_way_to_load_gives_the_same_tokenizer(tmp_path):
    text = tiny.bert().to_str()
    tiny.bert().save(path := tmp_path / "tokenizer.json")
    loaded = [
        Tokenizer.from_file(path),
        Tokenizer.from_file(str(path)),
        Tokenizer.from_pretrained(tmp_path),
        Tokenizer.from_str(text),
        Tokenizer.from_str("\ufeff" + text),
        Tokenizer.from_buffer(bytearray(text.encode())),
    ]
    assert [tokenizer.to_str() for tokenizer in loaded] == [text] * len(loaded)


@pytest.mark.parametrize("name", ["a b 雨.JSON", os.fsdecode(b"caf\xe9.json")])
def test_any_file_name_works(tmp_path, name):
    tiny.bert().save(tmp_path / name)
    assert Tokenizer.from_file(tmp_path / name).encode_ids("cat") == [CLS, CAT, SEP]


def test_file_errors_are_the_built_in_ones_too(tmp_path):
    with pytest.raises(FileNotFoundError) as missing:
        Tokenizer.from_file(tmp_path / "none.json")
    assert missing.value.filename == str(tmp_path / "none.json")
    with pytest.raises(IsADirectoryError) as folder:
        Tokenizer.from_file(tmp_path)
    with pytest.raises(FileNotFoundError) as unsaved:
        tiny.bert().save(tmp_path / "none" / "tokenizer.json")
    for raised in (missing, folder, unsaved):
        assert isinstance(raised.value, tokenloom.FileError)
        assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_malformed_json_names_the_file(tmp_path):
    (path := tmp_path / "cut.json").write_text(tiny.bert().to_str()[:50])
    with pytest.raises(tokenloom.FormatError, match=r"cut\.json"):
        Tokenizer.from_file(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: Tokenizer("gpt2"), "Model, not str"),
        (lambda t: Tokenizer.from_file(3), "path must be a str or an os.PathLike, not int"),
        (lambda t: Tokenizer.from_str(b"{}"), "json must be a str, not bytes"),
        (lambda t: Tokenizer.from_buffer("{}"), "buffer must be bytes, not str"),
        (lambda t: t.add_tokens("cat"), "tokens must be a list"),
        (lambda t: t.add_tokens({"a", "b"}), "tokens must be a list .*not set"),
        (lambda t: t.add_tokens([3]), "a token must be a str or an AddedToken, not int"),
        (lambda t: t.token_to_id(["cat"]), "token must be a str, not list"),
        (lambda t: t.id_to_token("cat"), "id must be an int, not str"),
        (lambda t: t.enable_padding(pad_id="0"), "pad_id must be an int, not str"),
        (lambda t: setattr(t, "normalizer", decoders.Fuse()), "Normalizer, not Fuse"),
    ],
)
def test_a_wrong_type_is_named(call, message):
    with pytest.raises(tokenloom.ArgumentTypeError, match=message):
        call(tiny.bert())


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
)
def test_a_copy_has_everything_and_shares_nothing(duplicate):
    original = Labelled.from_str(tiny.bert().to_str())
    original.label, original.encode_special_tokens = "mine", True
    original.enable_truncation(9)
    twin = duplicate(original)
    assert (type(twin), vars(twin), twin.encode_special_tokens) == (Labelled, vars(original), True)
    assert twin.to_str() == original.to_str()
    twin.add_tokens(["dog"])
    twin.model.unk_token = "cat"
    assert original.encode_ids("dog") == [CLS, UNK, SEP]


def test_an_inferred_decoder_still_follows_the_pipeline_after_pickling():
    tokenizer = pickle.loads(pickle.dumps(tiny.byte_level()))
    assert isinstance(tokenizer.decoder, decoders.ByteLevel)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    assert isinstance(tokenizer.decoder, decoders.Metaspace)


def test_a_component_stays_attached_until_it_is_replaced():
    tokenizer = tiny.bert()
    tokenizer.normalizer = normalizer = normalizers.BertNormalizer()
    assert tokenizer.normalizer is normalizer
    normalizer.lowercase = False
    assert tokenizer.encode_ids("The") == [CLS, UNK, SEP]
    tokenizer.normalizer = normalizers.Lowercase()
    normalizer.strip_accents = True
    assert tokenizer.encode_ids("The") == [CLS, THE, SEP]


def test_a_tokenizer_is_freed_at_once_and_its_results_outlive_it():
    tokenizer = tiny.bert()
    held = weakref.ref(tokenizer), tokenizer.model
    encoding, stream = tokenizer.encode("cat"), tokenizer.decode_stream()
    ids, mask = tokenizer.encode_flat(["cat"]).ids, tokenizer.encode_arrays(["cat"]).attention_mask
    del tokenizer
    assert held[0]() is None
    gc.collect()
    tiny.bert().encode_flat(["the the"])
    assert (encoding.tokens, stream.step(CAT)) == (["[CLS]", "cat", "[SEP]"], "cat")
    assert (ids.tolist(), mask.tolist()) == ([CLS, CAT, SEP], [[1, 1, 1]])


def test_kept_answers_follow_edits():
    tokenizer = tiny.bert()

    def answers():
        size, added = tokenizer.get_vocab_size(), tokenizer.get_added_tokens_decoder()
        return tokenizer.token_to_id("dog"), tokenizer.id_to_token(12), size, added.get(12)

    assert answers() == (None, None, 12, None)
    assert tokenizer.add_tokens(["dog"]) == 1
    assert answers() == (12, "dog", 13, AddedToken("dog"))
    assert (tokenizer.token_to_id("cat"), tokenizer.num_special_tokens_to_add(True)) == (CAT, 3)
    tokenizer.model, tokenizer.post_processor = models.WordLevel({"cat": 99}, "cat"), None
    assert (tokenizer.token_to_id("cat"), tokenizer.num_special_tokens_to_add(True)) == (99, 0)


def test_a_walk_through_a_large_vocabulary_gives_every_token():
    vocab = {f"{id}\0;": id for id in range(6000)}
    tokenizer = Tokenizer(models.WordLevel(vocab, "0\0;"))
    tokenizer.add_tokens(["last"])
    vocab["last"] = 6000
    assert tokenizer.get_vocab() == vocab
    assert [tokenizer.token_to_id(token) for token in vocab] == list(vocab.values())
    assert [tokenizer.id_to_token(id) for id in vocab.values()] == list(vocab)
    assert [tokenizer.id_to_token(id) for id in (-1, 6001, 2**70)] == [None] * 3


def test_stored_settings_read_back_as_in_the_reference(reference):
    ours, theirs = tiny.bert(), reference.Tokenizer.from_str(tiny.bert().to_str())
    steps = [
        lambda t: t.enable_truncation(9, stride=2, strategy="only_second", direction="left"),
        lambda t: t.enable_padding(pad_id=3, pad_to_multiple_of=4),
        lambda t: t.enable_padding(direction="left", length=7, pad_token="雨", pad_type_id=2),
        lambda t: t.no_truncation(),
        lambda t: t.no_padding(),
    ]
    for step in steps:
        step(ours), step(theirs)
        assert (ours.truncation, ours.padding) == (theirs.truncation, theirs.padding)


def test_a_refused_setting_changes_nothing():
    tokenizer = tiny.bert()
    with pytest.raises(tokenloom.OptionError, match="direction must be one of 'right', 'left'"):
        tokenizer.enable_truncation(9, direction="up")
    with pytest.raises(tokenloom.OptionError):
        tokenizer.enable_truncation(4, stride=9)
    with pytest.raises(tokenloom.LimitError):
        tokenizer.enable_padding(length=2**40)
    assert tokenizer.truncation is tokenizer.padding is None


def test_explain_tells_the_paths_apart():
    tokenizer = tiny.byte_level()
    assert tokenizer.explain().fast
    assert tokenizer.explain().simd in tokenizer.explain()
    tokenizer.pre_tokenizer = pre_tokenizers.UnicodeScripts()
    assert not tokenizer.explain().fast
    assert "general" in repr(tokenizer.explain())


def test_importing_and_encoding_load_no_heavy_package():
    program = """
import sys, tokenloom
tokenloom.Tokenizer(tokenloom.BPE()).encode("text").ids
print({"numpy", "pyarrow", "huggingface_hub", "asyncio", "rich", "tqdm"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
