"""A pattern or a token from a stranger takes time in step with the text, or fails at a limit.

Nothing here is timed: each long input would take hours if its cost were quadratic.
"""

import json
import random

import pytest
import tokenizers

import tokenloom
from tokenloom import Tokenizer

TWO_DIGITS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,2}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
THOUSANDS = r"\d{1,3}(?=(?:\d{3})*\b)"
#: No automaton has a back-reference.
EXPONENTIAL = r"(a|aa)+c\1|b"
WORDS = {"type": "WordLevel", "vocab": {"?": 0, "a": 1, "b": 2, " ": 3, "12": 4}, "unk_token": "?"}
PLACES = ["split", "general split", "normalizer", "decoder"]
LONG = 300_000


def split(regex, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": invert}


def replace(regex):
    return {"type": "Replace", "pattern": {"Regex": regex}, "content": "b"}


def splits(*steps):
    return {"type": "Sequence", "pretokenizers": steps}


def load(library=tokenloom, model=WORDS, **sections):
    return library.Tokenizer.from_str(json.dumps({"model": model} | sections))


def run(place, regex, text, library=tokenloom):
    """What a tokenizer with `regex` in that place makes of `text`."""
    if place == "decoder":
        decoder = {"type": "Sequence", "decoders": [{"type": "Fuse"}, replace(regex)]}
        ids = [WORDS["vocab"].get(c, 0) for c in text]
        return load(library, decoder=decoder).decode(ids)
    sections = {
        "split": {"pre_tokenizer": split(regex)},
        "general split": {"pre_tokenizer": splits(split(regex), {"type": "UnicodeScripts"})},
        "normalizer": {"normalizer": replace(regex), "pre_tokenizer": split(".")},
    }
    encoding = load(library, **sections[place]).encode(text)
    return encoding.ids, encoding.offsets


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "regex", [TWO_DIGITS, THOUSANDS, r"(?<=a) +$|b++", r"(.)\1+", r"\X", r"(?i)ß", r" \Kb"]
)
def test_a_pattern_matches_as_in_the_reference(place, regex):
    rng = random.Random(0)
    text = "".join(rng.choices([*"aab  \n12'sSßé中", "\u0301", "1234"], k=2000))
    assert run(place, regex, text) == run(place, regex, text, tokenizers)


@pytest.mark.parametrize("behavior", ["Removed", "MergedWithPrevious", "Contiguous"])
@pytest.mark.parametrize("invert", [False, True])
def test_each_behavior_holds_on_the_general_path(behavior, invert):
    steps = splits(split(r"b| (?!a)", behavior, invert), {"type": "FixedLength", "length": 3})
    ours, theirs = (load(library, pre_tokenizer=steps) for library in (tokenloom, tokenizers))
    text = "abba  a b aaaab "
    assert ours.encode(text).offsets == theirs.encode(text).offsets


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("regex", ["(a|aa)+c|b", "a*c|b", "(a+)+ |b", "a(?=a* )|b", "(?<= a*)a|b"])
@pytest.mark.parametrize("text", [("a" * 26 + "b") * 1000, "a" * LONG + "b"], ids=["words", "run"])
def test_what_makes_backtracking_slow_costs_an_automaton_nothing(place, regex, text):
    if place == "normalizer":
        text = text[-100_000:]
    assert run(place, regex, text) == run(place, "b", text)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("regex", "text"),
    [
        (EXPONENTIAL, ("a" * 26 + "b") * 100),
        (r"(.*)*\1\d", "a" * 100),
        (r"(a)(?=a*+)\1", "a" * LONG),
        ("a{5000} ", "a" * LONG),
    ],
    ids=["many matches", "one match", "reading ahead", "a large automaton"],
)
def test_work_that_outgrows_the_text_is_past_the_limit(place, regex, text):
    with pytest.raises(tokenloom.LimitError, match="backtracking"):
        run(place, regex, text)


def test_many_words_earn_no_more_work_than_one():
    tokenizer = load(pre_tokenizer=splits({"type": "WhitespaceSplit"}, split(EXPONENTIAL)))
    words = ["a" * 22 + "b"] * 1000
    for call in (
        lambda: tokenizer.encode(" ".join(words)),
        lambda: tokenizer.encode_batch(words),
        lambda: tokenizer.train_from_iterator(words),
    ):
        with pytest.raises(tokenloom.LimitError, match="backtracking"):
            call()


def test_many_steps_earn_no_more_work_than_one():
    def normalize(steps):
        normalizer = {"type": "Sequence", "normalizers": [replace(EXPONENTIAL)] * steps}
        return load(normalizer=normalizer).normalizer.normalize_str(text)

    text = ("a" * 8 + "b") * 1000 + "c"
    assert normalize(1) == text
    with pytest.raises(tokenloom.LimitError, match="backtracking"):
        normalize(100)


@pytest.mark.parametrize("character", " a1\n")
def test_published_patterns_take_a_long_run(character):
    tokenizer = load(pre_tokenizer=splits(split(THOUSANDS), split(r"\s+$"), split(TWO_DIGITS)))
    offsets = tokenizer.encode(character * 1_000_000 + "!").offsets
    assert (offsets[0][0], offsets[-1][1]) == (0, 1_000_001)


def test_a_long_text_is_cut_only_where_the_pattern_cannot_tell():
    text = " ".join(random.Random(0).choices(["a", "b", "a b", "12", "123", " ", "\n"], k=100_000))
    for steps in ([TWO_DIGITS], [r"\d", TWO_DIGITS], ["a b|."], [r"b(?= )|\d"], ["^."]):
        sections = {"pre_tokenizer": splits(*map(split, steps))}
        assert load(**sections).encode_ids(text) == load(tokenizers, **sections).encode(text).ids


def test_explain_says_whether_a_pattern_backtracks():
    assert load(pre_tokenizer=split(TWO_DIGITS)).explain().fast
    explanation = load(pre_tokenizer=split(EXPONENTIAL)).explain()
    assert not explanation.fast
    assert "backtracking" in explanation


def test_a_very_long_added_token_is_not_compared_at_every_place():
    tokenizer, token = load(), "a" * LONG + "b"
    tokenizer.add_tokens([token])
    assert tokenizer.encode("a" * LONG + token + "a").ids == [0, 5, 1]


def test_a_very_long_word_piece_is_not_compared_at_every_place():
    vocab = {"?": 0, "a": 1, "##a": 2, "##" + "a" * LONG + "b": 3}
    model = tokenloom.models.WordPiece(vocab, unk_token="?", max_input_chars_per_word=10**9)
    assert Tokenizer(model).encode("a" * 2 * LONG + "b").ids == [1] + [2] * (LONG - 1) + [3]


def test_a_very_long_unigram_token_is_past_the_limit_only_where_it_keeps_matching():
    token = "".join(random.Random(0).choices("ab", k=LONG))
    vocab = [("a", -1.0), ("b", -1.0), (token, -1.0), ("a" * LONG + "b", -1.0)]
    tokenizer = Tokenizer(tokenloom.models.Unigram(vocab, 0))
    assert tokenizer.encode(token).ids == [2]
    with pytest.raises(tokenloom.LimitError, match="compared"):
        tokenizer.encode("a" * LONG)


@pytest.mark.parametrize(
    "pattern",
    [{"String": "a" * 100_000 + "b"}, {"Regex": "(?<!b)" * 40_000 + " "}],
    ids=["text", "regex"],
)
def test_a_stream_does_not_go_over_a_long_pattern_for_each_token(pattern):
    steps = [{"type": "Fuse"}, {"type": "Replace", "pattern": pattern, "content": ""}]
    stream = load(decoder={"type": "Sequence", "decoders": steps}).decode_stream()
    pieces = [*map(stream.step, [1] * LONG), stream.finish()]
    assert "".join(filter(None, pieces)) == "a" * LONG
