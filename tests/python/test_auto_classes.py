"""Every tokenizer class of transformers, on a small folder that the class itself has saved."""

import inspect
import json
import pickle
import string
import warnings

import pytest
import transformers
from tokenizers.models import Unigram
from transformers.models.auto import tokenization_auto as registry

from tokenloom import AutoTokenizer, OptionError, TokenloomWarning, UnsupportedTokenizerError

#: Their calls take boxes, markup or passages, or a Python library splits their words.
OUT_OF_REACH = {
    *("LayoutLMv2Tokenizer", "LayoutLMv3Tokenizer", "LayoutXLMTokenizer", "UdopTokenizer"),
    *("MarkupLMTokenizer", "DPRReaderTokenizer", "RoFormerTokenizer", "CpmTokenizer"),
}
MAPPED = {name.removesuffix("Fast") for name in registry.TOKENIZER_MAPPING_NAMES.values() if name}
NAMES = sorted(MAPPED | {"DPRContextEncoderTokenizer", "DPRReaderTokenizer"})
SPECIALS = "<s> <pad> </s> <unk> <mask> [CLS] [SEP] [UNK] [PAD] [MASK] <sep> <cls> <mask_2>"
LANGUAGES = {
    "MBartTokenizer": ("de_DE", "ro_RO"),
    "MBart50Tokenizer": ("de_DE", "sl_SI"),
    "NllbTokenizer": ("deu_Latn", "fra_Latn"),
    "SeamlessM4TTokenizer": ("deu", "__fra__"),
}
TEXTS = ["a cat sat.", "be"]


def is_served(name):
    kind = registry.tokenizer_class_from_name(name)
    has_backend = isinstance(kind, type) and issubclass(kind, transformers.TokenizersBackend)
    return has_backend and name not in OUT_OF_REACH


def saved(name, folder, **settings):
    """Our tokenizer and theirs. The config names the class, and leaves all else to it."""
    kind = registry.tokenizer_class_from_name(name)
    letters = [*string.ascii_lowercase, "."]
    tokens = [*SPECIALS.split(), "<|endoftext|>", "▁", "Ġ", *letters]
    tokens += [form % letter for form in ("##%s", "%s</w>") for letter in letters]
    vocab = {token: id for id, token in enumerate(tokens)}
    is_unigram = "Unigram(" in inspect.getsource(kind.__init__) or kind.model is Unigram
    parts = {"vocab": [(token, 0.0) for token in tokens] if is_unigram else vocab}
    if name == "SeamlessM4TTokenizer":
        settings["additional_special_tokens"] = ["__eng__", "__deu__", "__fra__"]
    kind(**parts, **settings).backend_tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": name, **settings}))
    theirs = kind.from_pretrained(folder)
    if name == "RemBertTokenizer":  # It has its special tokens around a text only once loaded.
        theirs.backend_tokenizer.save(str(folder / "tokenizer.json"))
    return AutoTokenizer.from_pretrained(folder), theirs


@pytest.mark.parametrize("name", [*filter(is_served, NAMES)])
def test_a_class_that_a_file_can_serve(name, tmp_path):
    ours, theirs = saved(name, tmp_path)
    for key in ("model_input_names", "padding_side", "pad_token_type_id", "all_special_tokens"):
        mine, expected = getattr(ours, key), getattr(theirs, key)
        assert {*mine} <= {*expected} if key == "all_special_tokens" else mine == expected, key
    for key in theirs.SPECIAL_TOKENS_ATTRIBUTES[:7]:
        assert getattr(ours, key) == getattr(theirs, key), key
    options = {"padding": theirs.pad_token is not None, "return_token_type_ids": True}
    for texts in [(TEXTS,), (TEXTS, TEXTS)]:
        expected = theirs(*texts, **options)
        assert ours(*texts, **options) == dict(expected)
    ids = [row + row[-1:] for row in expected["input_ids"]]
    assert ours.batch_decode(ids, True) == theirs.batch_decode(ids, True)
    # Now the config has every key that the class writes, including those that it never reads.
    theirs.save_pretrained(tmp_path)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*needs Whisper's tokenizer")  # Its tokens are missing.
        again = AutoTokenizer.from_pretrained(tmp_path)
    assert again("A Cat  sat, é.") == dict(type(theirs).from_pretrained(tmp_path)("A Cat  sat, é."))


@pytest.mark.parametrize("name", [name for name in NAMES if not is_served(name)])
def test_any_other_class_is_refused(name, tmp_path):
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": name}))
    with pytest.raises(UnsupportedTokenizerError, match=f"{name} is not known"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_a_model_type_implies_a_class_that_is_served_or_refused(tmp_path):
    saved("GPT2Tokenizer", tmp_path)
    (tmp_path / "tokenizer_config.json").unlink()
    for model_type, name in registry.TOKENIZER_MAPPING_NAMES.items():
        (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
        if name and not is_served(name):
            with pytest.raises(UnsupportedTokenizerError, match=name):
                AutoTokenizer.from_pretrained(tmp_path)
        elif name and name != "TokenizersBackend":
            expected = registry.tokenizer_class_from_name(name).model_input_names
            assert AutoTokenizer.from_pretrained(tmp_path).model_input_names == expected, model_type


def test_a_bare_vocabulary_does_not_say_how_such_a_class_splits(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n")
    (tmp_path / "config.json").write_text('{"model_type": "splinter"}')
    with pytest.raises(UnsupportedTokenizerError, match=r"only with a tokenizer\.json"):
        AutoTokenizer.from_pretrained(tmp_path)
    with pytest.warns(TokenloomWarning, match="SplinterTokenizer"):
        AutoTokenizer.from_pretrained(tmp_path, strict=False)


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("name", LANGUAGES)
def test_languages(name, legacy, tmp_path):
    def translate(tokenizer, **options):
        return dict(tokenizer(TEXTS, text_target=TEXTS[::-1], padding=True, **options))

    source, target = LANGUAGES[name]
    ours, theirs = saved(name, tmp_path, legacy_behaviour=legacy)
    assert translate(ours) == translate(theirs)
    for_one_call = translate(ours, src_lang=source, tgt_lang=target)
    passed = AutoTokenizer.from_pretrained(tmp_path, src_lang=source, tgt_lang=target)
    for tokenizer in (ours, theirs):
        tokenizer.src_lang, tokenizer.tgt_lang = source, target
    ours.save_pretrained(tmp_path / "saved")
    again = [
        it.from_pretrained(tmp_path / "saved") for it in (AutoTokenizer, transformers.AutoTokenizer)
    ]
    ours.save_compiled(tmp_path / "saved.loom")
    again.append(AutoTokenizer.from_pretrained(tmp_path / "saved.loom"))
    for tokenizer in (theirs, ours, passed, pickle.loads(pickle.dumps(ours)), *again):
        assert translate(tokenizer) == for_one_call
        assert tokenizer.src_lang == theirs.src_lang
    assert ours.encode_ids("a") == theirs("a").input_ids
    with pytest.raises(OptionError, match="not one of this tokenizer's languages"):
        ours.tgt_lang = "a"


def test_only_a_translation_model_has_languages(tmp_path):
    ours, _ = saved("T5Tokenizer", tmp_path)
    with pytest.raises(OptionError, match="translation model"):
        ours.src_lang = "eng_Latn"
