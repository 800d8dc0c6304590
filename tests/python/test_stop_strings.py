"""A stream ends before its first stop string, however the tokens divide that string."""

import copy
import random

import pytest

import data
import random_text
import tiny
from tokenloom import ArgumentTypeError, OptionError, Tokenizer


@pytest.fixture(scope="module")
def gpt2():
    return Tokenizer.from_file(data.tokenizer_file("gpt2"))


@pytest.mark.parametrize("name", ["gpt2", "mistral-7b", "bert-base-cased", "t5-small"])
def test_no_part_of_a_stop_is_given_out_and_nothing_else_is_held_back(name):
    tok, rng = Tokenizer.from_file(data.tokenizer_file(name)), random.Random(name)
    for _ in range(100 * data.EFFORT):
        ids = tok.encode_ids(random_text.text(rng))
        text = tok.decode(ids)
        starts = [rng.randrange(len(text) + 1) for _ in range(rng.randint(1, 3))]
        stops = [
            text[at : at + rng.randint(1, 6)] + rng.choice(["", "", "~"]) or "~" for at in starts
        ]
        found = [(text.find(stop), len(stop), stop) for stop in stops if stop in text]
        end, _, first = min(found, default=(len(text), 0, None))

        plain, stream, seen, given = tok.decode_stream(), tok.decode_stream(stop=stops), "", ""
        while ids:
            some, ids = ids[: (size := rng.randint(1, 3))], ids[size:]
            seen += plain.step(some) or ""
            given += stream.step(some) or ""
            assert text[:end].startswith(given)
            if stream.stopped is None:
                assert any(stop.startswith(seen[len(given) :]) for stop in stops)
        assert (given + stream.finish(), stream.stopped) == (text[:end], first)


def test_a_stopped_stream_is_silent_until_it_is_finished(gpt2):
    stream = gpt2.decode_stream(stop="o w")
    assert [stream.step(id) for id in gpt2.encode_ids("Hello world again")] == ["Hell", None, None]
    assert (stream.stopped, copy.copy(stream).stopped) == ("o w", "o w")
    assert (stream.finish(), stream.stopped) == ("", "o w")
    assert (stream.step(gpt2.encode_ids("So")), stream.stopped) == ("S", None)
    assert (stream.finish(), stream.stopped) == ("o", None)


def test_the_prompt_is_not_searched(gpt2):
    stream = gpt2.decode_stream(gpt2.encode_ids("Q: a Q"), stop={"Q:"})
    assert (stream.step(gpt2.encode_ids(": b Q: c")), stream.stopped) == (": b ", "Q:")


@pytest.mark.parametrize("skip", [True, False])
def test_a_special_token_stops_a_stream_even_if_it_is_skipped(gpt2, skip):
    stream = gpt2.decode_stream(skip_special_tokens=skip, stop=["ab", "<|endoftext|>"])
    assert stream.step(gpt2.encode_ids("a<|endoftext|>b")) == "a"
    assert stream.stopped == "<|endoftext|>"


def test_stops_that_make_no_sense():
    with pytest.raises(OptionError, match="stop has an empty string"):
        tiny.bert().decode_stream(stop=["a", ""])
    for stop in (5, [5], b"a"):
        with pytest.raises(ArgumentTypeError, match="stop"):
            tiny.bert().decode_stream(stop=stop)
    assert tiny.bert().decode_stream(stop=[]).stopped is None
