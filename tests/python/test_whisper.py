"""Whisper's transcripts decode as in transformers, before a save and after it."""

import random

import pytest

import data
from tokenloom import AutoTokenizer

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


@pytest.mark.parametrize(
    "settings", [{}, {"language": "french", "task": "translate"}, {"predict_timestamps": True}]
)
def test_a_saved_folder_is_still_whispers(folder, transformers, tmp_path, settings):
    saved = AutoTokenizer.from_pretrained(folder, **settings)
    saved.save_pretrained(tmp_path)
    ids = saved.encode_ids("<|0.00|> hello<|1.20|>")
    for library in (AutoTokenizer, transformers.AutoTokenizer):
        loaded = library.from_pretrained(tmp_path)
        assert loaded("<|0.00|> hello<|1.20|>")["input_ids"] == ids
        assert loaded.decode(ids, skip_special_tokens=True) == " hello"
