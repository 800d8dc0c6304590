"""Extending a vocabulary: which tokens are learned, and where they come from."""

import copy
import re

import pytest

import data
import tiny
import trained
from tokenloom import Tokenizer, errors, models, recipe

pytestmark = [trained.on_any_build, pytest.mark.filterwarnings("ignore:the corpus gave")]

MIXED = ["Привіт, світе! Це kubernetes і їжак.", "ሰላም ለዓለም kubernetes 雨雪"] * 3


def small(preset="gpt"):
    tokenizer, trainer = recipe(preset, vocab_size=420)
    tokenizer.train_from_iterator([data.stdlib_text(5000)], trainer)
    return tokenizer


def extended(base, texts, more, **options):
    made = copy.copy(base)
    trainer = trained.trainer(vocab_size=base.get_vocab_size() + more)
    made.train_from_iterator(texts, trainer, extend=True, **options)
    return made


def assert_origins_spell_the_new_tokens(made, base):
    origins = made.origins(base)
    assert set(origins) == {id for it, id in made.get_vocab().items() if it not in base.get_vocab()}
    for id, old in origins.items():
        assert b"".join(map(base.token_bytes, old)) == made.token_bytes(id)


@pytest.mark.parametrize("preset", ["gpt", "llama"])
def test_origins_spell_each_new_token(preset):
    made = extended(base := small(preset), MIXED, 60)
    made.add_special_tokens(["<|tool|>"])
    assert_origins_spell_the_new_tokens(made, base)
    pieces = [made.token_bytes(id).decode(errors="replace") for id in made.origins(base)]
    assert any("\ufffd" in piece for piece in pieces) == (preset == "gpt")
    assert base.origins(base) == {}


@pytest.mark.parametrize(("old", "new"), [("gpt", "llama"), ("llama", "gpt")])
def test_origins_in_another_kind_of_vocabulary(old, new):
    base, made = small(old), extended(small(new), MIXED, 60)
    origins = made.origins(base)
    assert len(origins) > 60
    for id, ids in origins.items():
        assert b"".join(map(base.token_bytes, ids)) == made.token_bytes(id)


def test_an_added_token_starts_from_the_encoding_of_its_text():
    made = copy.copy(base := tiny.bert())
    made.add_tokens(["The Cats"])
    assert [*made.origins(base).values()] == [base.encode_ids("the cats", add_special_tokens=False)]


def test_origins_keep_a_token_s_place_in_its_word():
    old = {"[UNK]": 0, "a": 1, "b": 2, "##a": 3, "##b": 4}
    new = old | {"ab": 5, "##ab": 6, "##az": 7}
    base, made = (Tokenizer(models.WordPiece(it, unk_token="[UNK]")) for it in (old, new))
    assert made.origins(base) == {5: [1, 4], 6: [3, 4], 7: [3, 0]}


@pytest.mark.parametrize("preset", ["gpt", "llama"])
def test_scripts_leave_other_text_as_it_was(preset):
    made = extended(base := small(preset), MIXED, 25, scripts=["Cyrillic"])
    assert len(new := made.origins(base)) == 25
    assert all(
        re.search("[\u0400-\u04ff]", made.token_bytes(id).decode(errors="ignore")) for id in new
    )
    assert made.encode_ids(MIXED[1]) == base.encode_ids(MIXED[1])
    assert extended(base, MIXED, 100).encode_ids("kubernetes") != base.encode_ids("kubernetes")


def test_a_script_whose_letters_have_three_bytes():
    made = extended(base := small(), MIXED, 100, scripts="Ethi")
    assert made.count("ሰላም ለዓለም") == 2
    assert made.encode_ids(MIXED[0] + "雨雪") == base.encode_ids(MIXED[0] + "雨雪")


@pytest.mark.parametrize("scripts", [["Ukrainian"], ["Latin}|"], []])
def test_what_is_no_script(scripts):
    with pytest.raises(errors.OptionError, match="Unicode script"):
        extended(small(), MIXED, 5, scripts=scripts)


def test_scripts_need_an_extension():
    with pytest.raises(errors.OptionError, match="needs extend"):
        small().train_from_iterator(MIXED, scripts=["Cyrillic"])


def idle_tokens(made, base, texts):
    used = {token for text in texts for token in made.encode(text).tokens}
    needed = {part for merge in trained.model_of(made)["merges"] for part in merge}
    return made.get_vocab().keys() - base.get_vocab().keys() - used - needed


def test_a_token_that_is_never_used_gives_its_place_to_another():
    # The commonest pairs are in `bca`, which the model looks up whole.
    vocab = {token: id for id, token in enumerate(["a", "b", "c", "x", "y", "bca"])}
    base = Tokenizer(models.BPE(vocab, [], ignore_merges=True))
    texts = ["bca"] * 9 + ["xy"]
    made = extended(base, texts, 1)
    assert made.get_vocab().keys() - vocab.keys() == {"xy"}


def test_extending_llama_learns_only_what_is_needed():
    base = Tokenizer.from_file(data.tokenizer_file("llama-3.1"))
    lines = "".join(data.documents("multilingual", 100_000)).splitlines()
    made = extended(base, lines, 2000)
    assert made.get_vocab_size() == base.get_vocab_size() + 2000
    assert idle_tokens(made, base, lines) == set()
