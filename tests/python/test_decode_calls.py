"""Each way to decode: its inputs, unknown ids, and streams."""

import copy
import warnings

import numpy
import pytest

import tiny
import tokenloom
from tiny import CAT, CLS, THE, S


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        iter,
        numpy.array,
        lambda ids: numpy.array(ids, "uint64"),
        lambda ids: numpy.array(ids, ">u2"),
        lambda ids: numpy.repeat(ids, 2)[::2],
        lambda ids: [*numpy.array(ids)],
    ],
)
def test_ids_come_in_many_forms(form):
    tokenizer, ids = tiny.bert(), [CLS, THE, CAT, S]
    assert tokenizer.decode(form(ids)) == "the cats"
    assert tokenizer.decode_batch([form(ids), []], False) == ["[CLS] the cats", ""]
    assert tokenizer.decode_stream().step(form(ids)) == "the cats"


def test_a_batch_may_be_an_array_or_empty_or_hold_nul():
    assert tiny.bert().decode_batch(numpy.array([[THE], [CAT]])) == ["the", "cat"]
    assert tiny.bert().decode_batch([]) == []
    tokenizer, texts = tiny.byte_level(), ["a\0é", "", "\0"]
    assert tokenizer.decode_batch(tokenizer.encode_flat(texts)) == texts


@pytest.mark.parametrize("id", [12, -100, 2**32, 2**63 - 1, 2**63, -(2**70)])
@pytest.mark.parametrize(
    "decode",
    [
        lambda t, ids, **options: t.decode(ids, **options),
        lambda t, ids, **options: t.decode_batch([ids], **options)[0],
        lambda t, ids, **options: t.decode_stream(**options).step(ids),
    ],
)
def test_an_unknown_id_warns_or_is_skipped_or_fails(decode, id):
    tokenizer = tiny.bert()
    with pytest.warns(tokenloom.UnknownIdWarning, match=str(id)) as caught:
        assert decode(tokenizer, [THE, id, CAT]) == "the cat"
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert decode(tokenizer, [THE, id, 2**80, CAT], unknown="skip") == "the cat"
    with pytest.raises(tokenloom.UnknownIdError, match=str(id)):
        decode(tokenizer, [THE, id], unknown="error")


def test_an_unsigned_array_s_highest_id_is_named_as_it_is():
    with pytest.warns(tokenloom.UnknownIdWarning, match=f"id {2**64 - 1} is"):
        assert tiny.bert().decode(numpy.array([CAT, 2**64 - 1], "uint64")) == "cat"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.decode("cat"), "ids must be a list of ints, not str"),
        (lambda t: t.decode(5), "ids must be a list of ints, not int"),
        (lambda t: t.decode([1, 2.0]), "item 1 of ids must be an int, not float"),
        (lambda t: t.decode(numpy.ones(2)), "item 0 of ids must be an int, not float"),
        (lambda t: t.decode([[1]]), "item 0 of ids must be an int, not list"),
        (lambda t: t.decode_batch([[1], [None]]), "item 0 of sequence 1 must be an int, not None"),
        (lambda t: t.decode_batch([1]), "sequence 0 must be a list of ints, not int"),
        (lambda t: t.decode([1], unknown=None), "unknown must be one of 'warn', 'skip', 'error'"),
    ],
)
def test_a_wrong_type_is_named(call, message):
    with pytest.raises(tokenloom.ArgumentTypeError, match=message):
        call(tiny.bert())


def test_a_stream_holds_back_part_of_a_character():
    tokenizer = tiny.byte_level()
    ids = tokenizer.encode_ids("a雨")
    stream = tokenizer.decode_stream()
    assert [stream.step(id) for id in ids[:3]] == ["a", None, None]
    twin = copy.copy(stream)
    assert (stream.step(numpy.int64(ids[3])), stream.finish()) == ("雨", "")
    assert twin.finish() == "\ufffd"
    assert tokenizer.decode_stream(ids[:2]).step(ids[2:]) == "雨"


def test_token_bytes_join_to_the_text():
    tokenizer = tiny.byte_level()
    assert b"".join(map(tokenizer.token_bytes, tokenizer.encode_ids(" 雨"))) == " 雨".encode()
    for id in (-1, 256, 2**70):
        with pytest.raises(tokenloom.UnknownIdError, match=str(id)):
            tokenizer.token_bytes(id)
