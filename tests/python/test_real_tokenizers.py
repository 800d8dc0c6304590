"""Every real tokenizer gives the reference's results."""

import copy
import json
import random

import pytest

import data
import random_text
from tokenloom import AddedToken, Tokenizer
from twins import assert_same, assert_same_encoding, assert_same_results

SAMPLE_BYTES = 10_000 * data.EFFORT
CASES = [json.loads(line) for line in (data.CASES / "encode.jsonl").read_bytes().splitlines()]


@pytest.fixture(scope="module", params=data.TOKENIZERS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def ours(name):
    return Tokenizer.from_file(data.tokenizer_file(name))


@pytest.fixture(scope="module")
def theirs(name, reference):
    return reference.Tokenizer.from_file(str(data.tokenizer_file(name)))


@pytest.fixture
def both(ours, theirs):
    """The two tokenizers, without the padding and truncation that some files store."""
    for tokenizer in (ours, theirs):
        tokenizer.no_padding()
        tokenizer.no_truncation()
    return ours, theirs


def test_stored_settings_apply(name, theirs, ours):
    assert (ours.padding, ours.truncation) == (theirs.padding, theirs.truncation)
    texts = ["", "Hello there!", "word " * 200]
    for text in texts:
        assert_same_encoding(ours.encode(text), theirs.encode(text), text)
    # Calls that give ids alone wait for the program to ask.
    if ours.padding:
        ours.enable_padding(**ours.padding)
    if ours.truncation:
        ours.enable_truncation(**ours.truncation)
    assert_same_results(ours, theirs, texts)


@pytest.mark.parametrize("corpus", data.CORPORA)
def test_corpus_sample(both, corpus):
    ours, theirs = both
    texts = data.documents(corpus, SAMPLE_BYTES)
    assert_same_results(ours, theirs, texts)
    for ids in map(ours.encode_ids, texts):
        for skip in (True, False):
            assert_same(ours.decode(ids, skip), theirs.decode(ids, skip), "decoded text")


def test_words_on_either_side_of_each_length_where_merging_changes_its_way(both):
    letters = "".join(random.Random(0).choices("etaoinshr", k=1100))
    lengths = [edge + step for edge in (16, 32, 256, 1024) for step in range(-3, 4)]
    words = [text[:length] for length in lengths for text in (letters, "=" * length, "雨" * length)]
    texts = [*words, " ".join(words)]
    ours, theirs = ([(it.ids, it.offsets) for it in each.encode_batch(texts)] for each in both)
    assert ours == theirs


def test_random_text_with_added_tokens(both, name):
    ours, theirs = both
    rng = random.Random(name)
    added = sorted(token.content for token in theirs.get_added_tokens_decoder().values())
    extra = rng.sample(added, min(len(added), 8))
    assert_same_results(
        ours, theirs, [random_text.text(rng, extra) for _ in range(80 * data.EFFORT)]
    )


def test_pairs_overflow_and_padding(both):
    text = data.stdlib_text(3000)
    pairs = [(text[:40], text[40:1500]), (text[1500:1510], text[1510:1600]), ("", text[2000:])]
    for tokenizer in both:
        tokenizer.enable_truncation(64, stride=9, strategy="only_second")
        tokenizer.enable_padding(pad_to_multiple_of=8)
    for pair, mine, other in zip(pairs, *(t.encode_batch(pairs) for t in both), strict=True):
        assert_same_encoding(mine, other, pair)


def test_presplit_words(both):
    words = [*data.stdlib_text(600).split(), "", "two words", " é雨😁"]
    assert_same_encoding(*(t.encode(words, words[:3], is_pretokenized=True) for t in both), words)


def test_every_id_survives_the_trip_through_its_token(ours, theirs):
    vocab = theirs.get_vocab()
    assert ours.get_vocab() == vocab
    assert ours.get_vocab_size() == theirs.get_vocab_size()
    ids = sorted(vocab.values())
    assert_same([ours.token_to_id(ours.id_to_token(id)) for id in ids], ids, "ids")


@pytest.mark.parametrize("tokenizer_name", sorted({case["tokenizer"] for case in CASES}))
def test_reported_kinds_of_input(tokenizer_name):
    loaded = Tokenizer.from_file(data.tokenizer_file(tokenizer_name))
    for case in (case for case in CASES if case["tokenizer"] == tokenizer_name):
        tokenizer = copy.copy(loaded) if "add_tokens" in case else loaded
        tokenizer.add_tokens([AddedToken(**token) for token in case.get("add_tokens", [])])
        encoding = tokenizer.encode(
            case["text"], case.get("pair"), add_special_tokens=case["add_special_tokens"]
        )
        found = {
            "ids": encoding.ids,
            "offsets": list(map(list, encoding.offsets)),
            "type_ids": encoding.type_ids,
            "decoded": tokenizer.decode(encoding.ids, skip_special_tokens=False),
        }
        assert case == case | {field: found[field] for field in found.keys() & case.keys()}


def test_offsets_that_a_leading_deletion_shifts_stay_shifted_in_a_long_text(reference):
    path = str(data.tokenizer_file("t5-small"))
    texts = ["\x01" + "hello world " * 10_000]
    assert_same_results(Tokenizer.from_file(path), reference.Tokenizer.from_file(path), texts)
