"""SentencePiece's `.model` files, beside its own library."""

import functools
import json
import unicodedata

import pytest
import sentencepiece

import data
from formats import (
    LLAMA,
    RECIPES,
    assert_same_ids,
    assert_same_pieces,
    is_fast,
    texts,
    train_pieces,
)
from tokenloom import (
    AutoTokenizer,
    FormatError,
    LimitError,
    Tokenizer,
    UnsupportedTokenizerError,
)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_trained_sentencepiece_model(recipe, tmp_path):
    path, theirs = train_pieces(tmp_path / "m.model", **RECIPES[recipe])
    ours = Tokenizer.from_sentencepiece(path)
    if recipe.startswith("unigram"):
        assert_same_pieces(ours, theirs)
    else:
        assert_same_ids(ours, theirs.encode)
    assert_same_ids(Tokenizer.from_str(ours.to_str()), ours.encode_ids)
    assert is_fast(ours) == (recipe not in ("unigram, only squeezed", "bpe with own pieces"))
    for ids in theirs.encode(texts()):
        assert theirs.unk_id() in ids or ours.decode(ids) == theirs.decode(ids)


@pytest.mark.parametrize("name", ["t5-small", "xlm-roberta-base"])
def test_a_real_sentencepiece_model(name):
    path = next(data.tokenizer_folder(name).glob("*.model"))
    ours = Tokenizer.from_sentencepiece(path)
    assert_same_pieces(ours, sentencepiece.SentencePieceProcessor(model_file=str(path)))
    assert is_fast(ours)


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
@pytest.mark.parametrize("prefix", [True, False])
def test_a_user_defined_piece_is_not_normalized(kind, prefix, tmp_path):
    options = {"normalization_rule_name": "nmt_nfkc_cf", "user_defined_symbols": ["\n", "[CLS]"]}
    path, theirs = train_pieces(tmp_path / "m", model_type=kind, add_dummy_prefix=prefix, **options)
    ours = Tokenizer.from_sentencepiece(path)
    for text in ["\n", "[CLS] A\nB [CLS][cls]", " a  \n\n \tb\n "]:
        assert ours.encode_ids(text) == theirs.encode(text)


def test_a_character_map_differs_from_sentencepieces_as_the_references_does(reference):
    path = data.tokenizer_folder("xlm-roberta-base") / "sentencepiece.bpe.model"
    ours = Tokenizer.from_sentencepiece(path)
    saved = reference.Tokenizer.from_str(ours.to_str())
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(path))
    for text in ["\uff76\uff9e", "\u1112\u1161\u11ab", "Vie\u0323\u0302t", "\uff21\u0301"]:
        assert ours.encode_ids(text) == saved.encode(text).ids != theirs.encode(text)
        assert ours.encode_ids(unicodedata.normalize("NFKC", text)) == theirs.encode(text)
    assert ours.encode_ids("the\x85") == theirs.encode("the") != theirs.encode("the\x85")


def test_a_folder_with_only_a_llama_model(tmp_path):
    _, theirs = train_pieces(tmp_path / "tokenizer.model", **LLAMA)
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    ours = AutoTokenizer.from_pretrained(tmp_path)
    assert_same_ids(ours, functools.partial(theirs.encode, add_bos=True), add_special_tokens=True)
    assert is_fast(ours)


def test_a_sentencepiece_model_that_is_cut_or_of_another_kind_is_refused(tmp_path):
    path, _ = train_pieces(tmp_path / "m.model", **LLAMA)
    whole = path.read_bytes()
    for length in range(1, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(FormatError, match=r"m\.model: .*cut short"):
            Tokenizer.from_sentencepiece(path)
    path.write_bytes(whole + b"\n\0")
    with pytest.raises(FormatError, match=r"piece \d+ is empty"):
        Tokenizer.from_sentencepiece(path)
    path.write_bytes(whole + b"\n\0" * 2**24)
    with pytest.raises(LimitError, match="past the limit"):
        Tokenizer.from_sentencepiece(path)
    with pytest.raises(UnsupportedTokenizerError, match="whole words"):
        Tokenizer.from_sentencepiece(train_pieces(path, model_type="word")[0])
