"""Truncation, templates, padding and `Encoding`, against the reference on random settings."""

import json
import pickle
import random

import pytest

import tokenloom

WORDS = ["a", "b", "Ġc", "ĠĠd", "eĠ", "Ġ", "雨", "unknown", "<mask>"]
VOCAB = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", *WORDS[:-2]]
COLUMNS = [
    "ids",
    "tokens",
    "offsets",
    "type_ids",
    "word_ids",
    "sequence_ids",
    "attention_mask",
    "special_tokens_mask",
    "n_sequences",
]
SIDES = ["left", "right"]


def flip(rng):
    return rng.random() < 0.5


def template(rng):
    def pieces(sequences):
        items = [{"Sequence": {"id": name}} for name in sequences]
        items += [{"SpecialToken": {"id": rng.choice("XY")}} for _ in range(rng.randrange(3))]
        rng.shuffle(items)
        return [
            {kind: piece | {"type_id": rng.randrange(3)} for kind, piece in item.items()}
            for item in items
        ]

    specials = {
        "X": {"id": "X", "ids": [1], "tokens": ["[CLS]"]},
        "Y": {"id": "Y", "ids": [2, 3], "tokens": ["[SEP]", "[PAD]"]},
    }
    single = pieces(rng.choice(["A", "A", "A", "AA"]))
    pair = pieces("AB")
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": pair,
        "special_tokens": specials,
    }


def wrapper(rng):
    ends = {"sep": ["[SEP]", 2], "cls": ["[CLS]", 1]}
    trimming = {"trim_offsets": flip(rng), "add_prefix_space": flip(rng)}
    return rng.choice(
        [
            {"type": "BertProcessing", **ends},
            {"type": "RobertaProcessing", **ends, **trimming},
            {"type": "ByteLevel", **trimming},
        ]
    )


def processor(rng):
    steps = [wrapper(rng) for _ in range(rng.randrange(3))]
    if flip(rng):
        steps.insert(rng.randint(0, len(steps)), template(rng))
    if len(steps) > 1:
        return {"type": "Sequence", "processors": steps}
    return steps[0] if steps else None


def both(reference, post_processor):
    vocab = {token: index for index, token in enumerate(VOCAB)}
    text = json.dumps(
        {
            "pre_tokenizer": {"type": "WhitespaceSplit"},
            "post_processor": post_processor,
            "model": {"type": "WordLevel", "vocab": vocab, "unk_token": "[UNK]"},
        }
    )
    tokenizers = []
    for module in (tokenloom, reference):
        tokenizers.append(module.Tokenizer.from_str(text))
        tokenizers[-1].add_tokens([module.AddedToken("<mask>", lstrip=True)])
    return tokenizers


def sequence(rng, pre_split=False):
    words = rng.choices(WORDS, k=rng.randrange(8))
    return words if pre_split else " ".join(words)


def whole(encoding):
    """All that an encoding says, down through its overflow."""
    columns = {name: getattr(encoding, name) for name in COLUMNS}
    return columns | {"overflowing": [whole(window) for window in encoding.overflowing]}


def outcome(call, *arguments, **options):
    try:
        return [whole(encoding) for encoding in call(*arguments, **options)]
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # The reference's panics are not Exceptions.
        assert isinstance(error, tokenloom.OptionError) or "tokenloom" not in type(error).__module__
        return "error"


@pytest.mark.parametrize("seed", range(8))
def test_random_settings_give_the_references_encodings(reference, seed):
    rng = random.Random(seed)
    errors = 0
    for _ in range(150):
        ours, theirs = both(reference, processor(rng))
        is_pair, pre_split, specials = flip(rng), flip(rng), rng.random() < 0.8
        stride = rng.choice([0, 0, 1, 2])
        truncation = {
            "max_length": theirs.num_special_tokens_to_add(is_pair) + stride + rng.randrange(8),
            "stride": stride,
            "strategy": rng.choice(["longest_first"] * 4 + ["only_first", "only_second"]),
            "direction": rng.choice(SIDES),
        }
        padding = {
            "length": rng.choice([None, 9]),
            "pad_to_multiple_of": rng.choice([None, 4]),
            "direction": rng.choice(SIDES),
            "pad_id": rng.choice([0, 3]),
            "pad_type_id": 7,
        }
        room = truncation["max_length"] - theirs.num_special_tokens_to_add(False)
        truncates, pads = room >= stride and rng.random() < 0.8, flip(rng)
        for tokenizer in (ours, theirs):
            if truncates:
                tokenizer.enable_truncation(**truncation)
            if pads:
                tokenizer.enable_padding(**padding)
        batch = [sequence(rng, pre_split) for _ in range(2)]
        if is_pair:
            batch = [(first, sequence(rng, pre_split)) for first in batch]
        expected = outcome(theirs.encode_batch, batch, pre_split, specials)
        assert outcome(ours.encode_batch, batch, pre_split, specials) == expected, theirs.to_str()
        errors += expected == "error"
    assert errors < 50


@pytest.mark.parametrize("seed", range(4))
def test_encodings_are_edited_and_queried_as_in_the_reference(reference, seed):
    def exercise(module, tokenizer, rng):
        first, second = (tokenizer.encode(sequence(rng)) for _ in range(2))
        for encoding in (first, second):
            length = rng.randrange(8)
            encoding.truncate(length, rng.randrange(max(length, 1)), rng.choice(SIDES))
        merged = module.Encoding.merge([first, second], flip(rng))
        merged.pad(rng.randrange(20), direction=rng.choice(SIDES), pad_token="<p>", pad_type_id=2)
        pair = tokenizer.encode(sequence(rng), sequence(rng))
        answers = [whole(merged), whole(pickle.loads(pickle.dumps(merged)))]
        for index in range(len(pair) + 2):
            for query in (pair.token_to_chars, pair.token_to_word, pair.token_to_sequence):
                answers.append(query(index))
            for query in (pair.char_to_token, pair.char_to_word, pair.word_to_chars):
                answers += [query(index, 0), query(index, 1)]
        return answers

    rng = random.Random(seed)
    for case in range(60):
        ours, theirs = both(reference, rng.choice([None, wrapper(rng), template(rng)]))
        expected = exercise(reference, theirs, random.Random(case))
        assert exercise(tokenloom, ours, random.Random(case)) == expected, theirs.to_str()


def test_post_process_takes_encodings_that_were_made_apart(reference):
    rng = random.Random(0)
    for _ in range(100):
        texts, specials, results = (sequence(rng), sequence(rng)), flip(rng), []
        for bare, tokenizer in zip(
            both(reference, None), both(reference, processor(rng)), strict=True
        ):
            tokenizer.enable_truncation(tokenizer.num_special_tokens_to_add(True) + 6)
            results.append(whole(tokenizer.post_process(*map(bare.encode, texts), specials)))
        assert results[0] == results[1], tokenizer.to_str()


@pytest.mark.parametrize(
    ("max_length", "stride", "room"), [(4, 2, "room for 2 tokens"), (1, 0, "no room for the 2")]
)
def test_truncation_that_cannot_work_gives_the_room_left(max_length, stride, room):
    tokenizer = tokenloom.Tokenizer(tokenloom.models.WordLevel({"a": 0}, unk_token="a"))
    tokenizer.post_processor = tokenloom.processors.BertProcessing(("a", 0), ("a", 0))
    tokenizer.enable_truncation(max_length, stride=stride)
    with pytest.raises(tokenloom.OptionError, match=room):
        tokenizer.encode(["a"] * 5, is_pretokenized=True)
