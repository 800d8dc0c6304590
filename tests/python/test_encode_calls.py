"""Each way to encode: its inputs, per-call options, results and errors."""

import asyncio
import pickle
import subprocess
import sys
from pathlib import Path

import numpy
import pandas
import pyarrow
import pytest

import tiny
import tokenloom
from tiny import CAT, CLS, DOT, MAT, PAD, SAT, SEP, THE, UNK, S
from tokenloom import Encoding, Tokenizer, models
from tokenloom._native import batch as _batch

TEXTS = ["The cats sat.", "", "é 雨 mat", "on\0the [SEP] mat", "cat " * 300, "é😁"]
FIELDS = ["ids", "tokens", "offsets", "type_ids", "attention_mask", "special_tokens_mask"]
FIELDS += ["word_ids", "sequence_ids", "n_sequences"]


@pytest.fixture
def tokenizer():
    return tiny.bert()


@pytest.fixture(params=[9, _batch.SLAB_CHARACTERS], ids=["many slabs", "one slab"])
def slabs(request, monkeypatch):
    monkeypatch.setattr(_batch, "SLAB_CHARACTERS", request.param)


def fields(encoding):
    return [getattr(encoding, name) for name in FIELDS], [*map(fields, encoding.overflowing)]


def rows(flat):
    return [ids.tolist() for ids in flat]


def test_every_call_gives_the_same_ids(tokenizer, slabs):
    expected = [tokenizer.encode(text).ids for text in TEXTS]
    assert expected[0] == [CLS, THE, CAT, S, SAT, DOT, SEP]
    assert [tokenizer.encode_ids(text) for text in TEXTS] == expected
    assert [tokenizer.count(text) for text in TEXTS] == [*map(len, expected)]
    for texts in (TEXTS, tuple(TEXTS), numpy.array(TEXTS), numpy.array(TEXTS, dtype=object)):
        assert [encoding.ids for encoding in tokenizer.encode_batch(texts)] == expected
        assert [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)] == expected
        assert rows(tokenizer.encode_flat(texts)) == expected
    assert rows(tokenizer.encode_flat(iter(TEXTS))) == expected


def test_a_batch_may_be_a_data_set_that_only_has_indices(tokenizer):
    class Texts:
        __len__, __getitem__ = TEXTS.__len__, TEXTS.__getitem__

    assert [e.ids for e in tokenizer.encode_batch(Texts())] == [*map(tokenizer.encode_ids, TEXTS)]


def test_pairs_and_words_match_the_reference(tokenizer, reference, slabs):
    theirs = reference.Tokenizer.from_str(tokenizer.to_str())
    for each in (tokenizer, theirs):
        each.enable_truncation(8, stride=1)
        each.enable_padding(pad_id=PAD)
    texts = ["cat", ("the cats sat on the mat", "mat"), ["é", ""]]
    words = [["the", "cats"], [], (["sat"], ("on", "the mats")), ("a", "b", "c"), [[], []]]
    # Short batches and long ones cross in different ways.
    batches = [(texts, False), (texts * 99, False), (words, True), (words * 99, True)]
    for batch, split in batches:
        expected = [*map(fields, theirs.encode_batch(batch, split))]
        assert [*map(fields, tokenizer.encode_batch(batch, split))] == expected
    for call in (("cat", "mats"), (["the", "cats"], None, True), (["é"], ["mat"], True, False)):
        assert fields(tokenizer.encode(*call)) == fields(theirs.encode(*call))


def test_words_may_be_numpy_strings(tokenizer):
    """The reference reads their memory as UTF-8, and finds only unknown tokens."""
    batch = [numpy.array(["the", "cats"]), numpy.array([["cat"], ["mat"]])]
    assert [encoding.ids for encoding in tokenizer.encode_batch(batch, is_pretokenized=True)] == [
        [CLS, THE, CAT, S, SEP],
        [CLS, CAT, SEP, MAT, SEP],
    ]


def test_an_encodings_methods_match_the_reference(tokenizer, reference):
    def trace(tokenizer, kind):
        encoding = tokenizer.encode("the cats sat", "é mats")
        seen = [len(encoding), repr(encoding), fields(kind())]
        for index in range(14):
            for name in ("token_to_sequence", "token_to_chars", "token_to_word"):
                seen.append(getattr(encoding, name)(index))
            for name in ("word_to_tokens", "word_to_chars", "char_to_token", "char_to_word"):
                seen += [getattr(encoding, name)(index, sequence) for sequence in (0, 1)]
        bare = [tokenizer.encode(text, add_special_tokens=False) for text in ("the cats", "on é")]
        seen += [fields(tokenizer.post_process(*bare)), fields(merged := kind.merge(bare))]
        merged.truncate(3, stride=1, direction="left")
        merged.pad(5, direction="left", pad_id=9, pad_token="_")
        merged.set_sequence_id(1)
        return [*seen, fields(merged), fields(pickle.loads(pickle.dumps(merged)))]

    theirs = reference.Tokenizer.from_str(tokenizer.to_str())
    assert trace(tokenizer, Encoding) == trace(theirs, reference.Encoding)


def test_fields_that_the_reference_leaves_empty_are_filled(tokenizer):
    assert tokenizer.encode_batch_fast(["cats"])[0].tokens == ["[CLS]", "cat", "##s", "[SEP]"]
    pair = (tokenizer.encode(text, add_special_tokens=False) for text in ("the", "cat"))
    assert tokenizer.post_process(*pair).sequence_ids == [None, 0, None, 1, None]


def test_changing_a_list_leaves_its_encoding_alone(tokenizer):
    encoding = tokenizer.encode("cat")
    encoding.ids.clear()
    encoding.ids.clear()
    assert encoding.ids == [CLS, CAT, SEP]


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"add_special_tokens": False}, [THE, CAT, PAD]),
        ({"encode_special_tokens": True}, [CLS, THE, CAT, UNK, UNK, UNK, SEP]),
        ({"truncation": 3}, [CLS, THE, SEP]),
        ({"truncation": {"max_length": 3, "direction": "left"}}, [CLS, PAD, SEP]),
        ({"padding": 6}, [CLS, THE, CAT, PAD, SEP, PAD]),
        ({"padding": "max_length", "truncation": 6}, [CLS, THE, CAT, PAD, SEP, PAD]),
        ({"padding": {"pad_to_multiple_of": 3, "pad_token": "."}}, [CLS, THE, CAT, PAD, SEP, DOT]),
    ],
)
def test_options_hold_for_one_call(tokenizer, options, ids):
    text, before = "the cat [PAD]", tokenizer.to_str()
    assert tokenizer.encode(text, **options).ids == ids
    assert tokenizer.encode_ids(text, **options) == ids
    assert tokenizer.encode_batch([text], **options)[0].ids == ids
    assert rows(tokenizer.encode_flat([text], **options)) == [ids]
    assert tokenizer.encode_arrays([text], **options).input_ids.tolist() == [ids]
    assert (tokenizer.to_str(), tokenizer.encode_special_tokens) == (before, False)


def test_a_call_can_switch_stored_settings_off(tokenizer):
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=5, pad_id=PAD)
    assert tokenizer.encode_ids("the cat") == [CLS, THE, SEP, PAD, PAD]
    assert tokenizer.encode_ids("the cat", padding=False, truncation=False) == [CLS, THE, CAT, SEP]
    assert tokenizer.count("the cat") == 4


def test_padding_to_the_longest_sees_the_whole_batch(tokenizer, slabs):
    assert {len(encoding) for encoding in tokenizer.encode_batch(TEXTS, padding=True)} == {302}
    tokenizer.enable_padding()
    for texts in (TEXTS, pyarrow.chunked_array([TEXTS[:2], TEXTS[2:]])):
        assert {len(ids) for ids in tokenizer.encode_flat(texts)} == {302}


def test_flat_results_are_views_with_offsets(tokenizer, slabs):
    flat = tokenizer.encode_flat(TEXTS, offsets=True)
    offsets = [[*span] for text in TEXTS for span in tokenizer.encode(text).offsets]
    assert (flat.ids.dtype, flat.ids.flags.owndata) == (numpy.uint32, False)
    assert (flat.offsets.tolist(), flat.bounds[:3].tolist()) == (offsets, [0, 7, 9])
    assert flat[-1].tolist() == flat[5].tolist() == tokenizer.encode_ids(TEXTS[5])
    with pytest.raises(IndexError, match="no text 6 in a batch of 6"):
        flat[6]
    arrow = flat.to_arrow()
    assert arrow.to_pylist() == rows(flat)
    assert arrow.values.buffers()[1].address == flat.ids.ctypes.data


@pytest.mark.parametrize("letter", ["a", "é", "雨", "😁"])
@pytest.mark.parametrize("length", [1, 31, 32, 33, 2047, 2048, 300_000])
def test_text_crosses_whole_however_python_stores_it(letter, length):
    tokenizer, text = tiny.byte_level(), (f"x {letter}" * length)[-length:] + letter
    size = sys.getsizeof(text)
    (ids,) = rows(tokenizer.encode_flat([text]))
    assert sys.getsizeof(text) == size, "a batch leaves no copy in the string"
    assert tokenizer.decode(ids) == text
    assert tokenizer.encode_ids(text) == tokenizer.encode(text).ids == ids
    assert rows(tokenizer.encode_flat([numpy.str_(text)])) == [ids]


def test_text_crosses_whole_where_the_layout_of_a_str_is_unknown():
    program = """
import sys
real, sys.getsizeof = sys.getsizeof, lambda _: 3
import tiny
tokenizer, text = tiny.byte_level(), "".join("aé雨")
size = real(text)
print(tokenizer.decode(tokenizer.encode_flat([text]).ids) == text, real(text) > size)
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parent)
    assert output.split() == [b"True", b"True"]


def test_ids_of_any_size_come_back():
    vocab = {"a": 0, "b": 2**18 - 1, "c": 2**18, "d": 3_000_000}
    tokenizer = Tokenizer(models.WordLevel(vocab, "a"))
    assert {token: tokenizer.encode_ids(token)[0] for token in vocab} == vocab


def test_calls_leave_no_references_behind(tokenizer):
    text, ids = "".join("the é"), [int("1000"), CAT]
    before = [*map(sys.getrefcount, (text, ids, ids[0]))]
    for _ in range(3):
        tokenizer.encode_batch([text, (text, text)]), tokenizer.encode_flat([text])
        tokenizer.encode(text), tokenizer.encode_ids(text), tokenizer.encode_arrays([text])
        tokenizer.decode(ids, unknown="skip"), tokenizer.decode_batch([ids], unknown="skip")
    assert [*map(sys.getrefcount, (text, ids, ids[0]))] == before


def test_arrow_text_is_not_copied():
    array = pyarrow.array(["the", "cat"])
    ((batch, _),) = _batch.pack_arrow(array, whole=False)
    assert int(_batch.ffi.cast("size_t", batch.data)) == array.buffers()[2].address


def test_empty_batches_give_empty_results(tokenizer):
    assert tokenizer.encode_batch([]) == []
    for texts in ([], pyarrow.array([])):
        flat = tokenizer.encode_flat(texts, offsets=True)
        assert (flat.ids.shape, flat.bounds.tolist(), flat.offsets.shape) == ((0,), [0], (0, 2))
    assert tokenizer.encode_arrays([]).input_ids.shape == (0, 0)


def test_arrays_are_padded_and_truncated(tokenizer):
    arrays = tokenizer.encode_arrays(["cat", "the cat sat on"], ["mat", "mat"], max_length=6)
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "input_ids": [[CLS, CAT, SEP, MAT, SEP, PAD], [CLS, THE, CAT, SEP, MAT, SEP]],
        "attention_mask": [[1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 1, 1]],
        "token_type_ids": [[0, 0, 0, 1, 1, 0], [0, 0, 0, 0, 1, 1]],
    }
    assert (arrays.input_ids.dtype, arrays.input_ids.flags.writeable) == (numpy.int64, True)


@pytest.mark.parametrize("call", ["encode_batch", "encode_flat", "encode_arrays"])
def test_a_bad_item_is_named(tokenizer, call, slabs):
    with pytest.raises(tokenloom.TextError, match=r"item 6 .*U\+D83D, at position 2"):
        getattr(tokenizer, call)([*TEXTS, "é \ud83d"])
    with pytest.raises(tokenloom.ArgumentTypeError, match=r"item 6 must be a str.*not None"):
        getattr(tokenizer, call)([*TEXTS, None])
    with pytest.raises(tokenloom.ArgumentTypeError, match=r"must be a list .*not str"):
        getattr(tokenizer, call)("one text")
    with pytest.raises(tokenloom.EncodeError, match="item 2"):
        getattr(Tokenizer(models.WordLevel({"a" * 9: 0}, "?")), call)(["a" * 9, "a" * 9, "b"])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t.encode(b"cat"), TypeError, "sequence must be a str, not bytes"),
        (lambda t: t.encode_ids("a\udc00"), ValueError, "lone surrogate, U.DC00, at position 1"),
        (lambda t: t.encode_batch([("a", "\udc00")]), ValueError, "second sequence of item 0 has"),
        (lambda t: t.encode_batch([[], ["a", "\udc00"]], True), ValueError, "word 1 of item 1 has"),
        (lambda t: t.encode("a", "b", True), TypeError, "first sequence must be a list of words"),
        (lambda t: t.encode_batch({"a", "b"}), TypeError, "must be a list .*not set"),
        (lambda t: t.encode_flat(pandas.DataFrame({"text": []})), TypeError, "not DataFrame"),
        (lambda t: t.encode_flat([("a", "b")]), TypeError, "item 0 must be a str, not tuple"),
        (lambda t: t.encode("a", 3), TypeError, "the second sequence must be a str, not int"),
        (lambda t: t.encode("a", is_pretokenized=True), TypeError, "must be a list of words"),
        (lambda t: t.encode(["a", 1], is_pretokenized=True), TypeError, "word 1 of the sequence"),
        (lambda t: t.encode_batch([["a", "b", "c"]]), TypeError, "pass is_pretokenized=True"),
        (lambda t: t.encode("a", truncation=True), ValueError, "no length to truncate to"),
        (lambda t: t.encode("a", padding={"size": 3}), ValueError, "a key of padding must be"),
        (lambda t: t.encode("a", padding=-1), ValueError, "length must be from 0"),
        (lambda t: t.encode_arrays(["a"], ["b", "c"]), ValueError, "1 texts, but 2 pairs"),
        (lambda t: t.encode_flat(pyarrow.array(["a", None])), TypeError, "item 1 must be a str"),
        (lambda t: t.encode_flat(pyarrow.array([1])), TypeError, "strings, not of int64"),
        (lambda t: t.encode_flat(["a"])[:1], TypeError, "an index must be an int, not slice"),
        (lambda t: t.encode("a").char_to_token("0"), TypeError, "index must be an int"),
    ],
)
def test_bad_arguments_are_explained(tokenizer, call, error, message):
    with pytest.raises(error, match=message) as raised:
        call(tokenizer)
    assert isinstance(raised.value, tokenloom.TokenloomError)


def test_arrow_bytes_that_are_not_utf8_are_refused(tokenizer, slabs):
    texts = pyarrow.array([b"cat " * 20, b"a\xff"]).view(pyarrow.string())
    with pytest.raises(tokenloom.TextError, match="item 1 is not UTF-8: byte 1 is 0xff"):
        tokenizer.encode_flat(texts)


def test_async_calls_give_the_same_results(tokenizer):
    async def calls():
        return await asyncio.gather(
            tokenizer.async_encode("é cat"),
            tokenizer.async_encode_batch(["é cat"]),
            tokenizer.async_encode_batch_fast(["é cat"], truncation=3),
            tokenizer.async_decode_batch([[CAT]]),
        )

    one, batch, fast, texts = asyncio.run(calls())
    assert fields(one) == fields(batch[0]) == fields(tokenizer.encode("é cat"))
    assert (len(fast[0]), texts) == (3, ["cat"])


@pytest.mark.parametrize("wrap", [lambda it: it, tokenloom.implementations.BaseTokenizer])
def test_async_calls_take_arguments_and_settings_as_they_are_at_the_call(tokenizer, wrap):
    texts, words, cut = ["the cat"], [["the", "cat"]], {"max_length": 3}
    ids, array, caller = [[THE, CAT]], numpy.array([[THE, CAT]]), wrap(tokenizer)
    calls = [
        caller.async_encode_batch(texts),
        caller.async_encode_batch(text for text in texts),
        caller.async_encode_batch_fast(words, True),
        caller.async_encode_batch([(words[0], words[0])], is_pretokenized=True),
        caller.async_encode_batch(texts, truncation=cut),
        caller.async_encode(words[0], is_pretokenized=True),
        caller.async_decode_batch(ids),
        caller.async_decode_batch(array),
    ]
    texts[0] = words[0][0] = "mat"
    ids[0][0] = array[0, 0] = cut["max_length"] = CAT
    tokenizer.enable_padding(length=9)
    tokenizer.add_special_tokens(["cat"])

    async def results():
        return await asyncio.gather(*calls)

    *batches, one, from_lists, from_array = asyncio.run(results())
    row = [CLS, THE, CAT, SEP]
    assert [batch[0].ids for batch in batches] == [row, row, row, row + row[1:], [CLS, THE, SEP]]
    assert (one.ids, from_lists, from_array) == (row, ["the cat"], ["the cat"])
