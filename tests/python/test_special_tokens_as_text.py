"""A special token that a user typed stays text, in every call that promises it, for every model."""

import numpy
import pytest
import sentencepiece

import data
import tokenloom
from tokenloom import AddedToken, AutoTokenizer, Tokenizer, models, normalizers, pre_tokenizers

LETTERS = ["<", "/", "s", ">", "a"]
TEMPLATE = "{% for m in messages %}{{ m.content }}{% endfor %}"


def ids_from_every_call(tokenizer, text, folder):
    """They must all be the same."""
    options = {"add_special_tokens": False, "encode_special_tokens": True}
    ids = tokenizer.encode_ids(text, **options)
    assert tokenizer.encode(text, **options).ids == ids
    assert tokenizer.encode_batch([text], **options)[0].ids == ids
    assert tokenizer.encode_flat([text], **options).ids.tolist() == ids
    assert tokenizer.count(text, **options) == len(ids)
    assert tokenizer.as_tiktoken().encode_ordinary(text) == ids

    (folder / "typed.txt").write_text(text, encoding="utf-8")
    packed = tokenloom.pack(tokenizer, folder / "typed.txt", folder / "out", overwrite=True)
    assert numpy.fromfile(packed.shards[0].files[0], packed.dtype).tolist() == ids

    tokenizer.save_pretrained(folder / "model")
    auto = AutoTokenizer.from_pretrained(folder / "model", chat_template=TEMPLATE)
    assert auto.apply_chat_template([{"role": "user", "content": text}]) == ids
    return ids


@pytest.mark.parametrize(
    ("name", "file"),
    [("t5-small", "spiece.model"), ("xlm-roberta-base", "sentencepiece.bpe.model")],
)
def test_a_unigram_model_spells_it_as_sentencepiece_does(name, file, tmp_path):
    tokenizer = Tokenizer.from_file(data.tokenizer_file(name))
    theirs = sentencepiece.SentencePieceProcessor(str(data.tokenizer_folder(name) / file))
    text = "a </s> b</s><pad>c <unk> ＜/s＞"
    expected = [theirs.id_to_piece(id) for id in theirs.encode(text)]
    ids = ids_from_every_call(tokenizer, text, tmp_path)
    assert [tokenizer.id_to_token(id) for id in ids] == expected


def vocabulary(*tokens):
    return {token: id for id, token in enumerate(tokens)}


MERGES = [("<", "/"), ("s", ">"), ("</", "s>")]
MODELS = {
    "merged": (
        lambda: models.BPE(vocabulary(*LETTERS, "</", "s>", "</s>"), MERGES),
        ["</", "s>"],
    ),
    "whole word": (
        lambda: models.BPE(vocabulary("</s>", *LETTERS), [], ignore_merges=True),
        ["<", "/", "s", ">"],
    ),
    "WordPiece": (
        lambda: models.WordPiece(vocabulary("</s>", "[UNK]", "</", "##s>", "a")),
        ["</", "##s>"],
    ),
    "WordLevel": (lambda: models.WordLevel(vocabulary("</s>", "?", "a"), "?"), ["?"]),
    "Unigram": (
        lambda: models.Unigram([("</s>", 0.0), *((letter, -1.0) for letter in LETTERS)]),
        ["<", "/", "s", ">"],
    ),
}


@pytest.mark.parametrize("typed", ["</s>", "＜/s＞"])
@pytest.mark.parametrize(("model", "spelled"), MODELS.values(), ids=MODELS)
def test_no_model_gives_a_special_token_of_its_own_vocabulary(model, spelled, typed, tmp_path):
    tokenizer = Tokenizer(model())
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["</s>"])
    ids = ids_from_every_call(tokenizer, f"a {typed}", tmp_path)
    assert [tokenizer.id_to_token(id) for id in ids] == ["a", *spelled]
    assert tokenizer.encode(f"a {typed}").tokens == ["a", "</s>"]


def test_a_token_that_becomes_special_later_is_text_from_then_on():
    tokenizer = Tokenizer(MODELS["Unigram"][0]())
    assert tokenizer.encode_ids("</s>", encode_special_tokens=True) == [0]
    tokenizer.add_special_tokens(["</s>"])
    assert tokenizer.encode_ids("</s>", encode_special_tokens=True) == [1, 2, 3, 4]


def test_the_unknown_token_still_stands_for_unknown_text():
    tokenizer = Tokenizer(models.WordPiece(vocabulary("[UNK]", "[", "##UNK]")))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["[UNK]"])
    assert tokenizer.encode_ids("[UNK] 雨", encode_special_tokens=True) == [1, 2, 0]


def test_a_special_token_that_is_also_a_byte_still_spells_that_byte():
    tokenizer = Tokenizer.from_file(data.tokenizer_file("gpt2"))
    expected = tokenizer.encode_ids("雨!")
    tokenizer.add_special_tokens(["é", "!"])
    assert tokenizer.encode_ids("雨!", encode_special_tokens=True) == expected


def test_a_sign_that_has_no_other_spelling_is_not_lost():
    tokenizer = Tokenizer.from_file(data.tokenizer_file("bert-base-cased"))
    expected = tokenizer.encode_ids("costs $5.")
    tokenizer.add_special_tokens(["$", "."])
    assert tokenizer.encode_ids("costs $5.", encode_special_tokens=True) == expected


def test_a_chat_spells_a_control_token_that_is_not_special(tmp_path):
    tokenizer = Tokenizer(MODELS["Unigram"][0]())
    tokenizer.add_tokens([AddedToken("</s>", normalized=False)])
    tokenizer.save_pretrained(tmp_path)
    auto = AutoTokenizer.from_pretrained(tmp_path, chat_template=TEMPLATE + "</s>")
    assert auto.apply_chat_template([{"role": "user", "content": "</s>"}]) == [1, 2, 3, 4, 0]
