"""Decoding and streams: the reference's text, and the right text where it gives garbage."""

import json
import random
import warnings

import pytest

import data
import tiny
import tokenloom
from tokenloom import Tokenizer, decoders, models, pre_tokenizers

# Byte tokens here are whole characters: broken ones are a deliberate difference, tested below.
TOKENS = [
    *["x", "<0x0A>", "<0x41>", "▁a", "▁", "a▁▁b", "##b", "##", ".", "n't", "do not", "' ", "'s"],
    *["Ġc", "é", "Ľ", "¨", "雨", "d</w>", "</", "w>", "|", " ", "<pad>", "long " * 5],
]
STEPS = [
    {"type": "ByteFallback"},
    {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True},
    {"type": "Fuse"},
    {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"},
    {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "never"},
    {"type": "BPEDecoder", "suffix": "</w>"},
    {"type": "WordPiece", "prefix": "##", "cleanup": True},
    {"type": "WordPiece", "prefix": "##", "cleanup": False},
    {"type": "CTC", "pad_token": "<pad>", "word_delimiter_token": "|", "cleanup": True},
    {"type": "CTC", "pad_token": "x", "word_delimiter_token": "|", "cleanup": False},
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
    {"type": "Replace", "pattern": {"String": "</w>"}, "content": "$1"},
    {"type": "Replace", "pattern": {"Regex": "^a| +"}, "content": "_"},
    {"type": "Replace", "pattern": {"Regex": r"(?<!\n)^ "}, "content": ""},
    {"type": "Strip", "content": " ", "start": 2, "stop": 0},
]


def streamed(tokenizer, ids, **options):
    stream = tokenizer.decode_stream(**options)
    return "".join(stream.step(each) or "" for each in ids) + (stream.finish() or "")


@pytest.fixture(scope="module")
def mistral():
    return Tokenizer.from_file(data.tokenizer_file("mistral-7b"))


@pytest.mark.parametrize("seed", range(4))
def test_random_chains_give_the_references_text(reference, seed):
    rng = random.Random(seed)
    vocab = {token: index for index, token in enumerate(TOKENS)}
    for _ in range(100):
        steps = rng.choices(STEPS, k=rng.randrange(5))
        decoder = {"type": "Sequence", "decoders": steps} if steps else None
        model = {"type": "WordLevel", "vocab": vocab, "unk_token": "x"}
        text = json.dumps({"decoder": decoder, "model": model})
        ours, theirs = Tokenizer.from_str(text), reference.Tokenizer.from_str(text)
        for tokenizer in (ours, theirs):
            tokenizer.add_special_tokens(["<s>"])
        for _ in range(10):
            ids, skip = rng.choices(range(len(TOKENS) + 1), k=rng.randrange(10)), rng.random() < 0.5
            expected = theirs.decode(ids, skip)
            assert ours.decode(ids, skip) == expected, (steps, ids)
            assert streamed(ours, ids, skip_special_tokens=skip) == expected, (steps, ids)


@pytest.mark.parametrize("name", ["gpt2", "mistral-7b", "bert-base-cased", "t5-small"])
def test_every_id_decodes_as_in_the_reference(reference, name):
    path = str(data.tokenizer_file(name))
    ours, theirs = Tokenizer.from_file(path), reference.Tokenizer.from_file(path)
    batch = [[each, 1000, each] for each in range(theirs.get_vocab_size())]
    for skip in (True, False):
        assert ours.decode_batch(batch, skip) == theirs.decode_batch(batch, skip)


@pytest.mark.parametrize("normalized", [True, False])
def test_added_tokens_decode_as_in_the_reference(reference, normalized):
    results = []
    for module in (tokenloom, reference):
        tokenizer = module.Tokenizer(module.models.WordLevel({"a": 0}, unk_token="a"))
        tokenizer.normalizer = module.normalizers.Lowercase()
        tokenizer.add_tokens([module.AddedToken("New", normalized=normalized)])
        tokenizer.add_special_tokens([module.AddedToken("<S>", normalized=normalized), "<t>"])
        tokenizer.add_tokens(["<t>"])
        results.append([tokenizer.decode([0, 1, 2, 3]), *map(tokenizer.id_to_token, range(5))])
    assert results[0] == results[1]


def test_only_the_invalid_bytes_are_replaced(mistral):
    ids = [mistral.token_to_id(f"<0x{byte:02X}>") for byte in "\n雨😁".encode()[:-2]]
    assert mistral.decode(ids) == streamed(mistral, ids) == "\n雨\ufffd\ufffd"


def test_a_stream_goes_on_after_a_broken_character(mistral):
    stream = mistral.decode_stream()
    pieces = [stream.step(mistral.token_to_id(token)) for token in ["x", "<0x0A>", "<0xF0>", "x"]]
    assert pieces == ["x", "\n", None, "\ufffdx"]


def test_token_bytes_join_to_the_text(mistral):
    text = "The 𓀀 sign,\n\tand 雨."
    for tokenizer, prefix in (
        (Tokenizer.from_file(data.tokenizer_file("gpt2")), ""),
        (mistral, " "),
    ):
        ids = tokenizer.encode_ids(text, add_special_tokens=False)
        assert b"".join(map(tokenizer.token_bytes, ids)) == (prefix + text).encode()


@pytest.mark.parametrize(
    ("pre_tokenizer", "options", "tokens"),
    [
        (pre_tokenizers.ByteLevel(add_prefix_space=False), {}, ["a", "Ã", "©", "Ġ", "b"]),
        (pre_tokenizers.Metaspace(), {}, ["▁", "a", "é", "b"]),
        (pre_tokenizers.Metaspace(), {"byte_fallback": True}, ["▁", "a", "<0xC3>", "<0xA9>", "b"]),
        (pre_tokenizers.Whitespace(), {"end_of_word_suffix": "</w>"}, ["a", "é</w>", "b</w>"]),
        (pre_tokenizers.Whitespace(), {"continuing_subword_prefix": "##"}, ["a", "##é", "b"]),
    ],
)
def test_the_decoder_follows_the_pipeline_into_the_file(reference, pre_tokenizer, options, tokens):
    vocab = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocab, [], **options))
    tokenizer.pre_tokenizer = pre_tokenizer
    ids = tokenizer.encode("aé b").ids
    assert tokenizer.decode(ids) == "aé b"
    assert reference.Tokenizer.from_str(tokenizer.to_str()).decode(ids) == "aé b"


def test_a_decoder_that_cannot_undo_the_pre_tokenizer_warns_once():
    tokenizer = Tokenizer(models.BPE({"a": 0, "Ġ": 1}, []))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tokenizer.decoder = decoders.Metaspace()
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
        assert [tokenizer.decode([0, 1]) for _ in range(2)] == ["aĠ", "aĠ"]
    [message] = [str(warning.message) for warning in caught]
    assert "Metaspace decoder cannot undo the ByteLevel pre-tokenizer" in message


def test_a_files_decoder_that_cannot_undo_the_pre_tokenizer_warns():
    document = json.loads(tiny.byte_level().to_str()) | {"decoder": {"type": "Fuse"}}
    with pytest.warns(tokenloom.TokenloomWarning, match="Fuse decoder cannot undo the ByteLevel"):
        tokenizer = Tokenizer.from_str(json.dumps(document))
        assert tokenizer.decode(tokenizer.encode("a b").ids) == "aĠb"


def test_with_nothing_to_infer_tokens_are_joined_by_spaces():
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    assert (tokenizer.decode([0, 1]), tokenizer.decoder) == ("a b", None)


def test_a_presets_decoder_follows_a_new_pre_tokenizer():
    alphabet = tiny.byte_level().get_vocab()
    tokenizer = tokenloom.SentencePieceBPETokenizer(alphabet, [])
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    assert tokenizer.decode(tokenizer.encode("Macquart a appelé").ids) == "Macquart a appelé"


def test_an_added_token_is_not_read_as_bytes():
    tokenizer = tiny.byte_level()
    tokenizer.add_tokens(["Zürich"])
    ids = tokenizer.encode("in Zürich").ids
    assert len(ids) == 4
    assert tokenizer.decode(ids) == streamed(tokenizer, ids) == "in Zürich"


def test_a_stream_gives_only_new_text_and_loses_no_tail():
    tokenizer = tiny.byte_level()
    ids = tokenizer.encode("a雨😁").ids
    stream = tokenizer.decode_stream(ids[:2])
    assert [stream.step(each) for each in ids[2:-1]] == [None, "雨", None, None, None]
    assert stream.finish() == "\ufffd"
