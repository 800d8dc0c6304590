"""`encode_arrays` with windows, word ids and offsets, against the rows of `tokenizers`."""

import pickle
import random

import pytest

import tiny
from tokenloom import OptionError, Tokenizer

EXTRAS = {"windows": True, "word_ids": True, "offsets": True}


def words(rng, most):
    return rng.choices(["the", "cats", "é", "sat.", "dog"], k=rng.randrange(most))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("kind", ["texts", "words", "pairs"])
@pytest.mark.parametrize("count", [5, 900])
def test_every_row_is_the_references(reference, side, kind, count):
    rng, ours = random.Random(count), tiny.bert()
    theirs = reference.Tokenizer.from_str(ours.to_str())
    inputs = [words(rng, 30) for _ in range(count)]
    if kind != "words":
        inputs = [*map(" ".join, inputs)]
    if kind == "pairs":
        inputs = [(" ".join(words(rng, 3)), text) for text in inputs]
    for each in (ours, theirs):
        strategy = "only_second" if kind == "pairs" else "longest_first"
        each.enable_truncation(14, stride=2, strategy=strategy)
        each.enable_padding(direction=side, pad_id=tiny.PAD, pad_type_id=1, length=16)
    encodings = theirs.encode_batch(inputs, is_pretokenized=kind == "words")
    rows = [(at, row) for at, each in enumerate(encodings) for row in (each, *each.overflowing)]

    arrays = ours.encode_arrays(inputs, is_pretokenized=kind == "words", **EXTRAS)
    assert arrays.examples.tolist() == [at for at, _ in rows]
    names = {"input_ids": "ids", "token_type_ids": "type_ids"}
    for name in (*arrays, "word_ids", "sequence_ids"):
        column = [getattr(row, names.get(name, name)) for _, row in rows]
        expected = [[-1 if cell is None else cell for cell in row] for row in column]
        assert getattr(arrays, name).tolist() == expected, name
    assert arrays.offsets.tolist() == [[*map(list, row.offsets)] for _, row in rows]


def test_only_a_models_input_is_a_key_and_the_rest_comes_when_asked_for():
    plain = tiny.bert().encode_arrays(["the cats", "sat"])
    tagged = pickle.loads(
        pickle.dumps(tiny.bert().encode_arrays(["the cats", "sat"], word_ids=True))
    )
    assert {key: value.tolist() for key, value in tagged.items()} == {
        key: value.tolist() for key, value in plain.items()
    }
    assert tagged.word_ids.tolist() == [[-1, 0, 1, 1, -1], [-1, 0, -1, -1, -1]]
    assert plain.word_ids is plain.examples is tagged.offsets is None


def test_a_stride_needs_windows_and_a_files_counts_with_them():
    tokenizer, text = tiny.bert(), "the cat sat on mat"
    tokenizer.enable_truncation(5, stride=1)
    with pytest.raises(OptionError, match="windows"):
        tokenizer.encode_arrays([text], offsets=True)
    loaded = Tokenizer.from_str(tokenizer.to_str())
    assert len(loaded.encode_arrays([text], offsets=True).input_ids) == 1
    for max_length in (None, 5):
        ids = loaded.encode_arrays([text], max_length=max_length, windows=True).input_ids
        assert ids[:, 1].tolist() == [tiny.THE, tiny.SAT]


def test_a_batch_with_no_tokens():
    assert tiny.bert().encode_arrays([], **EXTRAS).offsets.shape == (0, 0, 2)
    arrays = tiny.bert().encode_arrays([""], add_special_tokens=False, **EXTRAS)
    assert (arrays.word_ids.shape, arrays.examples.tolist()) == ((1, 0), [0])
