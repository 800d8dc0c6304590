"""No call cuts or pads in a way that its caller did not ask for, or cannot see."""

import copy
import pickle

import pytest

import data
import tiny
from tiny import CAT, CLS, PAD, SEP
from tokenloom import AutoTokenizer, OptionError, Tokenizer

LONG = "cat " * 10
COPIES = [lambda it: it, copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]


@pytest.fixture
def loaded():
    """From a file that stores truncation and padding to 6."""
    saved = tiny.bert()
    saved.enable_truncation(6, stride=1)
    saved.enable_padding(length=6, pad_id=PAD)
    return Tokenizer.from_str(saved.to_str())


def lengths(tokenizer, **options):
    flat = [len(row) for row in tokenizer.encode_flat([LONG, "cat"], **options)]
    assert [len(tokenizer.encode_ids(text, **options)) for text in (LONG, "cat")] == flat
    return flat


@pytest.mark.parametrize("clone", COPIES)
def test_ids_alone_follow_the_program_and_not_the_file(loaded, clone):
    assert lengths(clone(loaded)) == [12, 3]
    assert [len(row) for row in clone(loaded).encode_batch([LONG, "cat"])] == [6, 6]
    assert clone(loaded).encode_arrays([LONG, "cat"]).input_ids.shape == (2, 6)
    assert lengths(clone(loaded), truncation=5, padding=4) == [5, 4]
    assert lengths(clone(loaded), truncation=True) == [6, 3]
    assert len(clone(loaded).encode_ids("cat", padding={"direction": "left"})) == 3
    assert clone(loaded).encode_arrays([LONG], max_length=5).input_ids.shape == (1, 5)
    loaded.enable_truncation(**loaded.truncation)
    assert lengths(clone(loaded)) == [6, 3]
    loaded.enable_padding(**loaded.padding)
    assert lengths(clone(loaded)) == [6, 6]


@pytest.mark.filterwarnings("ignore::tokenloom.TokenloomWarning")
def test_edits_and_training_do_not_make_the_files_lengths_the_programs(loaded):
    loaded.add_tokens(["dog"])
    loaded.train_from_iterator([LONG])
    assert lengths(loaded) == [12, 3]


def test_minilm_gives_every_id():
    tokenizer = Tokenizer.from_file(data.tokenizer_file("all-MiniLM-L6-v2"))
    assert tokenizer.encode_flat(["word " * 1000, "hi"]).bounds.tolist() == [0, 1002, 1005]
    assert len(tokenizer.encode_ids("word " * 1000)) == 1002
    assert len(tokenizer.encode("hi")) == 128


def test_a_stride_is_refused_where_its_windows_would_be_lost():
    tokenizer, windows = tiny.bert(), {"max_length": 6, "stride": 1}
    for call, input in (("encode_arrays", [LONG]), ("encode_flat", [LONG]), ("encode_ids", LONG)):
        with pytest.raises(OptionError, match=r"stride of 1 .*overflowing"):
            getattr(tokenizer, call)(input, truncation=windows)
    tokenizer.enable_truncation(**windows)
    for max_length in (None, 8):
        with pytest.raises(OptionError, match="stride of 1"):
            tokenizer.encode_arrays([LONG], max_length=max_length)
    assert tokenizer.encode_ids(LONG) == tokenizer.encode(LONG).ids == [CLS, *[CAT] * 4, SEP]


@pytest.mark.parametrize("kind", [Tokenizer, AutoTokenizer])
def test_padding_needs_a_pad_token(kind):
    gpt2, texts = kind.from_pretrained(data.tokenizer_folder("gpt2")), ["Hello world", "!"]
    for call in (gpt2.encode_arrays, gpt2.encode_batch, gpt2.encode_flat):
        for padding in (True, 4, {"direction": "left"}):
            with pytest.raises(OptionError, match="needs a pad token"):
                call(texts, padding=padding)
    with pytest.raises(OptionError, match="needs a pad token"):
        gpt2.encode_arrays(texts)
    assert gpt2.encode_arrays(["!", "?"]).input_ids.tolist() == [[0], [30]]
    for padding in ({"pad_id": 50256}, {"pad_token": "<|endoftext|>"}):
        assert gpt2.encode_arrays(texts, padding=padding).input_ids[1].tolist() == [0, 50256]
