"""Whisper's transcripts decode as in transformers, before a save and after it."""

import pickle
import random

import numpy
import pytest

import data
from command_line import output
from tokenloom import AutoTokenizer, processors

PROMPT, START, END, FIRST_TIMESTAMP = 50361, 50258, 50257, 50364


def transcripts(count):
    """Ids in any order, so that time also runs backwards, as between two windows."""
    choose = random.Random(0)
    for _ in range(count):
        words = choose.choices(range(300, 3000), k=6)
        times = [FIRST_TIMESTAMP + ticks for ticks in (0, 1500, *choose.choices(range(1500), k=4))]
        opening = choose.choice([[], [START], [PROMPT, *words[:2], START], [PROMPT]])
        yield opening + choose.choices([*words, *times, END], k=choose.randrange(1, 12))


@pytest.fixture(scope="module")
def folder():
    return data.tokenizer_folder("whisper-tiny")


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("skip", [False, True])
def test_a_transcript_decodes_as_in_transformers(folder, transformers, skip, timed):
    ours = AutoTokenizer.from_pretrained(folder)
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    rows = [*transcripts(300)]
    options = {"skip_special_tokens": skip, "decode_with_timestamps": timed}
    expected = [theirs.decode(row, **options) for row in rows]
    assert [ours.decode(row, **options) for row in rows] == expected
    assert ours.batch_decode(rows, **options) == expected


def test_any_int_may_be_given(folder):
    whisper = AutoTokenizer.from_pretrained(folder)
    assert whisper.decode(numpy.array([FIRST_TIMESTAMP, 2425])) == " Hello"
    assert whisper.decode([2**70, -100, 2425, -(2**70)], unknown="skip") == " Hello"
    with pytest.raises(TypeError, match="an id must be an int"):
        whisper.decode([2425.0])


def test_text_that_looks_like_a_timestamp_stays(folder):
    whisper = AutoTokenizer.from_pretrained(folder)
    assert whisper.decode(whisper.encode_ids("a <|1.5|> b<|1.50|>")) == "a <|1.5|> b"


def test_the_command_line_can_keep_every_id(folder):
    decode = ("decode", "-t", folder, "--ids", f"{START} {FIRST_TIMESTAMP} 2425")
    assert output(*decode) == " Hello"
    assert output(*decode, "--keep-special") == "<|startoftranscript|><|0.00|> Hello"


@pytest.mark.parametrize("prefix", [None, "<|startoftranscript|> <|zh|> <|en|>", "<|kab|>"])
def test_a_saved_folder_gives_the_same_ids_and_text(folder, transformers, tmp_path, prefix):
    saved = AutoTokenizer.from_pretrained(folder, language="french", task="translate")
    if prefix:
        saved.add_special_tokens(["<|kab|>"])
        tokens = [(token, saved.token_to_id(token)) for token in prefix.split()]
        saved.post_processor = processors.TemplateProcessing(f"{prefix} $A", None, tokens)
    ids = saved.encode_ids(text := "<|0.00|> hello<|1.20|>")
    for _ in range(2):
        saved.save_pretrained(tmp_path)
        saved = pickle.loads(pickle.dumps(AutoTokenizer.from_pretrained(tmp_path)))
        assert (saved.encode_ids(text), saved.decode(ids)) == (ids, " hello")
    assert transformers.AutoTokenizer.from_pretrained(tmp_path)(text)["input_ids"] == ids
