"""The keys of a config that change ids or decoded text, beside transformers."""

import json
import pickle

import pytest

import data
import tiny
from formats import LLAMA, train_pieces
from tokenloom import (
    AutoTokenizer,
    FormatError,
    LimitError,
    OptionError,
    TokenloomWarning,
    normalizers,
)

pytestmark = pytest.mark.filterwarnings("error::tokenloom.TokenloomWarning")

TEXTS = [
    "Café 山水",
    "Hello world , it's ☃ NAÏVE",
    "a</s>b <|endoftext|>c[SEP]d <extra_id_103>",
    "",
]
FORCE = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
#: Each has a vocabulary in files of its own too.
EITHER_WAY = [
    ("bert-base-uncased", {"tokenize_chinese_chars": False}),
    ("bert-base-uncased", {"do_lower_case": False}),
    ("bert-base-uncased", {"strip_accents": False}),
    ("bert-base-cased", {"do_lower_case": True}),
    ("bert-base-cased", {"strip_accents": True}),
    ("bert-base-cased", {"cls_token": "[MASK]", "sep_token": "[PAD]", "unk_token": "[unused1]"}),
    ("bert-base-cased", {"split_special_tokens": True}),
    ("all-MiniLM-L6-v2", {"do_lower_case": False, "strip_accents": True}),
    ("gpt2", {"add_prefix_space": True}),
    ("gpt2", {"clean_up_tokenization_spaces": True, FORCE: True}),
    ("roberta-base", {"add_prefix_space": True}),
    ("roberta-base", {"trim_offsets": False}),
    ("whisper-tiny", {"eos_token": "<|nocaptions|>"}),
    ("whisper-tiny", {"language": "French", "task": "translate"}),
    ("whisper-tiny", {"language": "haw", "predict_timestamps": True, "add_prefix_space": True}),
    ("xlm-roberta-base", {"add_prefix_space": False}),
]
WITH_THE_FILE = [
    ("t5-small", {"extra_ids": 105, "additional_special_tokens": None}),
    ("mistral-7b", {"legacy": False}),
    ("mistral-7b", {"add_prefix_space": False}),
    ("qwen3", {"add_prefix_space": True}),
]
CASES = [(*case, whole) for case in EITHER_WAY for whole in (True, False)]
CASES += [(*case, True) for case in WITH_THE_FILE]


def variant(source, folder, keys=(), whole=True):
    """A model's folder with further keys in its config. None takes a key away."""
    folder.mkdir()
    for file in source.iterdir():
        if file.name != "tokenizer_config.json" and (whole or file.name != "tokenizer.json"):
            (folder / file.name).symlink_to(file)
    config = json.loads((source / "tokenizer_config.json").read_bytes()) | dict(keys)
    config = {key: value for key, value in config.items() if dict(keys).get(key, 0) is not None}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def write(folder, tokenizer, **config):
    folder.mkdir(exist_ok=True)
    tokenizer.save(folder / "tokenizer.json")
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def results(tokenizer, with_offsets=False):
    """Ids, type ids and decoded text, from either library."""
    seen = []
    for inputs in [*zip(TEXTS), TEXTS[:2]]:
        is_ours = isinstance(tokenizer, AutoTokenizer)
        encoding = tokenizer.encode(*inputs) if is_ours else tokenizer(*inputs).encodings[0]
        text = tokenizer.decode(encoding.ids, skip_special_tokens=True)
        seen.append((encoding.ids, encoding.type_ids, text, with_offsets and encoding.offsets))
    return seen


@pytest.mark.parametrize(("name", "keys", "whole"), CASES, ids=str)
def test_a_key_does_what_it_does_in_transformers(name, keys, whole, tmp_path, transformers):
    source = data.tokenizer_folder(name)
    plain = variant(source, tmp_path / "plain", whole=whole)
    written = variant(source, tmp_path / "written", keys, whole)
    offsets = name == "roberta-base"
    expected = results(transformers.AutoTokenizer.from_pretrained(written), offsets)
    assert results(AutoTokenizer.from_pretrained(written), offsets) == expected
    ours = AutoTokenizer.from_pretrained(plain, **keys)
    assert results(ours, offsets) == expected
    if whole or data.EFFORT > 1:
        assert results(pickle.loads(pickle.dumps(ours)), offsets) == expected
        ours.save_pretrained(saved := tmp_path / "saved")
        for library in (AutoTokenizer, transformers.AutoTokenizer):
            assert results(library.from_pretrained(saved), offsets) == expected


def test_chinese_characters_are_left_in_their_word(tmp_path):
    source, keys = data.tokenizer_folder("bert-base-uncased"), {"tokenize_chinese_chars": False}
    loaded = AutoTokenizer.from_pretrained(variant(source, tmp_path / "bert", keys))
    assert loaded.encode_ids("Café 山水") == [101, 7668, 1831, 30419, 102]


def test_a_default_in_a_classs_code_yields_to_the_file(tmp_path):
    cased = tiny.bert()
    cased.normalizer = normalizers.BertNormalizer(lowercase=False, strip_accents=True)
    for name in ("BertTokenizer", "T5Tokenizer"):
        loaded = AutoTokenizer.from_pretrained(write(tmp_path, cased, tokenizer_class=name))
        assert loaded.normalizer.normalize_str("CÉ") == "CE"
        assert loaded.get_vocab_size() == len(tiny.TOKENS)
    write(tmp_path, cased, tokenizer_class="BertTokenizer", strip_accents=None)
    assert AutoTokenizer.from_pretrained(tmp_path).normalizer.normalize_str("CÉ") == "CÉ"


def test_a_key_that_the_class_does_not_read_counts_only_as_an_argument(tmp_path):
    cased = tiny.bert()
    cased.normalizer = normalizers.BertNormalizer(lowercase=False)
    write(tmp_path, cased, tokenizer_class="PreTrainedTokenizerFast", do_lower_case=True, task=5)
    assert AutoTokenizer.from_pretrained(tmp_path).encode_ids("CAT", False) == [tiny.UNK]
    lowered = AutoTokenizer.from_pretrained(tmp_path, do_lower_case=True)
    assert lowered.encode_ids("CAT", False) == [tiny.CAT]


def test_berts_keys_hold_for_a_class_that_is_not_known_or_only_registered(tmp_path):
    cased = tiny.bert()
    cased.normalizer = normalizers.BertNormalizer(lowercase=False)
    write(tmp_path, cased, tokenizer_class="LikeBertTokenizer", do_lower_case=True)
    with pytest.warns(TokenloomWarning, match="is not known"):
        loaded = AutoTokenizer.from_pretrained(tmp_path, strict=False)
    assert loaded.encode_ids("CAT", False) == [tiny.CAT]
    AutoTokenizer.register("LoweringTokenizer", do_lower_case=True)
    for written, expected in [({}, tiny.CAT), ({"do_lower_case": False}, tiny.UNK)]:
        write(tmp_path, cased, tokenizer_class="LoweringTokenizer", **written)
        assert AutoTokenizer.from_pretrained(tmp_path).encode_ids("CAT", False) == [expected]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"do_lower_case": True, "tokenize_chinese_chars": False}, "é山"),
        ({"do_lower_case": False}, "É山"),
        ({"strip_accents": True, "tokenize_chinese_chars": True}, "e 山 "),
    ],
)
def test_berts_keys_edit_a_normalizer_that_was_put_together_by_hand(keys, expected, tmp_path):
    write(tmp_path, tiny.bert(), tokenizer_class="BertTokenizer", **keys)
    normalizer = AutoTokenizer.from_pretrained(tmp_path).normalizer or normalizers.Sequence([])
    assert normalizer.normalize_str("É山") == expected


@pytest.mark.parametrize("legacy", [True, False])
@pytest.mark.parametrize("prefix", [True, False])
def test_llamas_keys_without_the_file_and_with_one_that_disagrees(
    legacy, prefix, tmp_path, transformers
):
    (bare := tmp_path / "bare").mkdir()
    train_pieces(bare / "tokenizer.model", **LLAMA)
    (bare / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    keys = {"legacy": legacy, "add_prefix_space": prefix}
    keys |= {"add_bos_token": legacy, "add_eos_token": prefix}
    written = variant(bare, tmp_path / "written", keys)
    expected = results(transformers.AutoTokenizer.from_pretrained(written))
    opposite = AutoTokenizer.from_pretrained(bare, **{key: not on for key, on in keys.items()})
    whole = write(tmp_path / "whole", opposite, tokenizer_class="LlamaTokenizer", **keys)
    for folder, arguments in [(written, {}), (bare, keys), (whole, {})]:
        assert results(AutoTokenizer.from_pretrained(folder, **arguments)) == expected


def test_a_written_bos_token_takes_the_place_of_the_files(tmp_path):
    source, keys = data.tokenizer_folder("mistral-7b"), {"bos_token": "<unk>"}
    loaded = AutoTokenizer.from_pretrained(variant(source, tmp_path / "llama", keys))
    assert loaded.encode("a").tokens == ["<unk>", "▁a"]


def test_only_the_first_word_loses_or_gains_its_space():
    t5 = AutoTokenizer.from_pretrained(data.tokenizer_folder("t5-small"), add_prefix_space=False)
    assert t5.encode("in  the\nhouse ").tokens == ["in", "▁the", "▁house", "</s>"]
    folder = data.tokenizer_folder("SmolLM2-135M-Instruct")
    spaced = AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    for text in ("in 12", " in 12"):
        assert spaced.encode(text).tokens == ["Ġin", "Ġ", "1", "2"]


def test_every_language_of_whisper(tmp_path, transformers):
    whisper = transformers.models.whisper.tokenization_whisper
    tokenizer = tiny.byte_level()
    tokenizer.add_special_tokens(
        [f"<|{code}|>" for code in ["startoftranscript", *whisper.LANGUAGES]]
    )
    write(tmp_path, tokenizer)
    for name, code in whisper.TO_LANGUAGE_CODE.items():
        loaded = AutoTokenizer.from_pretrained(tmp_path, language=name)
        assert loaded.encode("").tokens == ["<|startoftranscript|>", f"<|{code}|>"]


def test_mistrals_pattern_is_mended_for_mistrals_models_alone(tmp_path, transformers):
    source, text = data.tokenizer_folder("llama-3.1"), "'The' 12345 camelCase"
    folder = variant(source, tmp_path / "model", {"fix_mistral_regex": True})
    seen = []
    for kind in ("mistral", "llama"):
        (folder / "config.json").write_text(json.dumps({"model_type": kind}))
        theirs = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
        seen.append(AutoTokenizer.from_pretrained(folder).encode_ids(text))
        assert seen[-1] == theirs.encode(text)
    assert seen[0] != seen[1]
    with pytest.warns(TokenloomWarning, match="needs a Mistral model"):
        AutoTokenizer.from_pretrained(write(tmp_path, tiny.byte_level()), fix_mistral_regex=True)


@pytest.mark.parametrize("keys", [{"do_lower_case": True}, {"language": "en"}])
def test_an_argument_that_the_tokenizer_has_no_stage_for_is_refused(keys, tmp_path):
    with pytest.raises(OptionError, match=f"{next(iter(keys))} needs"):
        AutoTokenizer.from_pretrained(write(tmp_path, tiny.byte_level()), **keys)
    AutoTokenizer.from_pretrained(tmp_path, do_lower_case=False, legacy=False, language=None)


def test_such_a_key_in_a_config_is_warned_of(tmp_path):
    write(tmp_path, tiny.byte_level(), tokenizer_class="BertTokenizer", do_lower_case=True)
    with pytest.warns(TokenloomWarning, match="the config's do_lower_case needs"):
        AutoTokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("BertTokenizer", "do_lower_case", "yes"),
        ("WhisperTokenizer", "language", "klingon"),
        ("WhisperTokenizer", "task", "sing"),
        ("T5Tokenizer", "extra_ids", -1),
    ],
)
def test_a_bad_value_is_named(name, key, value, tmp_path):
    with pytest.raises(OptionError, match=key):
        AutoTokenizer.from_pretrained(write(tmp_path, tiny.bert()), **{key: value})
    write(tmp_path, tiny.bert(), tokenizer_class=name, **{key: value})
    with pytest.raises(FormatError, match=rf"tokenizer_config\.json: {key}"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_without_the_file_sentinels_count_down_from_the_last_id(tmp_path):
    source, keys = data.tokenizer_folder("t5-small"), {"additional_special_tokens": []}
    bare = variant(source, tmp_path / "t5", keys, whole=False)
    loaded = AutoTokenizer.from_pretrained(bare, extra_ids=10)
    assert loaded.encode_ids("<extra_id_0><extra_id_9>") == [32009, 32000, 1]
    assert (loaded.get_vocab_size(), len(loaded.additional_special_tokens)) == (32010, 10)


def test_sentinels_have_a_limit(tmp_path):
    write(tmp_path, tiny.bert(), tokenizer_class="T5Tokenizer", extra_ids=2**31)
    with pytest.raises(LimitError, match="extra_ids"):
        AutoTokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    "keyword",
    [
        {"do_lowercase": True},
        {"add_bso_token": True},
        {"pda_token": "[PAD]"},
        {"cachedir": object()},
        {"use_auth_token": "secret"},
    ],
)
def test_a_misspelt_keyword_is_a_type_error_before_any_download(keyword):
    for call in (AutoTokenizer.from_pretrained, AutoTokenizer.register):
        with pytest.raises(TypeError, match=f"{next(iter(keyword))} is not a setting"):
            call("no such name", **keyword)


def test_an_argument_wins_over_a_group_of_tokens_and_may_take_a_name_away(tmp_path):
    write(tmp_path, tiny.bert(), extra_special_tokens={"image_token": "<old>"})
    loaded = AutoTokenizer.from_pretrained(tmp_path, image_token="<new>")
    assert (loaded.image_token, loaded.image_token_id) == ("<new>", len(tiny.TOKENS))
    bare = AutoTokenizer.from_pretrained(data.tokenizer_folder("bert-base-NER"), cls_token=None)
    assert (bare.cls_token, bare.encode("").tokens) == (None, ["[CLS]", "[SEP]"])


def test_a_key_that_edits_the_pipeline_is_not_assigned_in_vain(tmp_path):
    loaded = AutoTokenizer.from_pretrained(write(tmp_path, tiny.bert()))
    with pytest.raises(OptionError, match="give it to from_pretrained"):
        loaded.do_lower_case = False
    loaded.language = "a note of the program's own"
    assert loaded.language.startswith("a note")
