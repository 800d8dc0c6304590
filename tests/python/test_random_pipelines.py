"""Text to tokens, over seeded random pipelines and random Unicode, against the reference.

`TOKENLOOM_TEST_EFFORT=50` makes the search longer.
"""

import collections
import json
import random

import pytest

import data
import random_text
import tokenloom
from twins import assert_same, assert_same_results

SEEDS = 100 * data.EFFORT
#: Seeds that once found a fault: in a batch, only the first text got Metaspace's "first" prefix.
FAULT_SEEDS = [302, 431, 638]
LONG_BYTES = 150_000
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
LLAMA = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PATTERNS = [
    *({"String": text} for text in (" ", "▁", "e", "\n\n")),
    *({"Regex": text} for text in (r"\s+", " {2,}", r"\p{N}{1,3}", r"\w+|\p{P}", LLAMA)),
]


def flags(rng, *names):
    return {name: rng.random() < 0.5 for name in names}


def normalizer(rng):
    plain = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"]
    bert = flags(rng, "clean_text", "handle_chinese_chars", "lowercase")
    return rng.choice(
        [
            *({"type": name} for name in plain),
            {"type": "BertNormalizer", "strip_accents": rng.choice([None, True, False]), **bert},
            {"type": "Strip", **flags(rng, "strip_left", "strip_right")},
            {"type": "Prepend", "prepend": rng.choice(["▁", " ", "ab"])},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
            {"type": "Replace", "pattern": rng.choice(PATTERNS[:7]), "content": rng.choice(" é")},
        ]
    )


def byte_level(rng):
    return {"type": "ByteLevel", **flags(rng, "add_prefix_space", "trim_offsets", "use_regex")}


def metaspace(rng):
    scheme = rng.choice(["always", "first", "never"])
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme} | flags(rng, "split")


def pre_tokenizer(rng):
    plain = ["BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts"]
    split = {"pattern": rng.choice(PATTERNS), "behavior": rng.choice(BEHAVIORS)}
    return rng.choice(
        [
            *({"type": name} for name in plain),
            byte_level(rng),
            metaspace(rng),
            {"type": "Split", **split, **flags(rng, "invert")},
            {"type": "Punctuation", "behavior": rng.choice(BEHAVIORS)},
            {"type": "Digits", **flags(rng, "individual_digits")},
            {"type": "CharDelimiterSplit", "delimiter": rng.choice(" e雨")},
            {"type": "FixedLength", "length": rng.randint(1, 9)},
        ]
    )


def stages(rng):
    """Normalizers and pre-tokenizers. Half of the time they have the shape of a real model's."""
    if rng.random() < 0.5:
        return [
            [make(rng) for _ in range(rng.randint(0, 3))] for make in (normalizer, pre_tokenizer)
        ]
    llama = {"type": "Split", "pattern": {"Regex": LLAMA}, "behavior": "Isolated", "invert": False}
    spaces = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    some = [normalizer(rng)] * rng.randint(0, 1)
    return rng.choice(
        [
            (some, [byte_level(rng)]),
            (some, [llama, byte_level(rng) | {"use_regex": False}]),
            (some, [{"type": "WhitespaceSplit"}] * rng.randint(0, 1) + [metaspace(rng)]),
            (some, [{"type": rng.choice(["BertPreTokenizer", "Whitespace"])}]),
            ([{"type": "Prepend", "prepend": "▁"}] * rng.randint(0, 1) + [spaces], []),
        ]
    )


def numbered(tokens):
    return {token: id for id, token in enumerate(dict.fromkeys(tokens))}


def bpe(rng, words, base):
    """Merges of neighbours chosen at random, so that many ranks are out of their natural order."""
    prefix, suffix = (affix if rng.random() < 0.15 else None for affix in ("##", "</w>"))
    tokens, merges = list(base), []
    for word in words:
        symbols = [word[0], *((prefix or "") + character for character in word[1:])]
        symbols[-1] += suffix or ""
        tokens += symbols
        for _ in range(rng.randrange(min(len(symbols), 20))):
            at = rng.randrange(len(symbols) - 1)
            merges.append((symbols[at], symbols[at + 1]))
            symbols[at : at + 2] = [symbols[at] + symbols[at + 1][len(prefix or "") :]]
            tokens.append(symbols[at])
    return {
        "type": "BPE",
        "vocab": numbered(tokens + words[:10]),
        "merges": list(dict.fromkeys(merges)),
        "unk_token": rng.choice(["<unk>", "<unk>", None]),
        "continuing_subword_prefix": prefix,
        "end_of_word_suffix": suffix,
        **flags(rng, "fuse_unk", "byte_fallback", "ignore_merges"),
    }


def model(rng, words):
    base = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(rng.choice([0, 0xE0, 256, 256])))]
    pieces = [word[at : at + rng.randint(1, 5)] for word in words for at in range(len(word))]
    match rng.choice(["BPE", "BPE", "BPE", "WordPiece", "Unigram", "Unigram", "WordLevel"]):
        case "BPE":
            return bpe(rng, words, base)
        case "WordPiece":
            prefix = rng.choice(["##", "##", "", "▁"])
            return {
                "type": "WordPiece",
                "vocab": numbered(base + pieces + [prefix + piece for piece in pieces]),
                "unk_token": "<unk>",
                "continuing_subword_prefix": prefix,
                "max_input_chars_per_word": rng.choice([6, 100]),
            }
        case "Unigram":
            # Few distinct scores make ties, and inexact ones make the order of a sum matter.
            vocab = [(token, -rng.randint(1, 30) / 10) for token in numbered(base + pieces)]
            return {"type": "Unigram", "vocab": vocab, "unk_id": 0, **flags(rng, "byte_fallback")}
    return {"type": "WordLevel", "vocab": numbered(base + words), "unk_token": "<unk>"}


def description(rng, reference):
    """A tokenizer.json whose vocabulary is made of what its own stages give for random text."""
    normalizers, splitters = stages(rng)
    spec = {"model": {"type": "WordLevel", "vocab": {}, "unk_token": ""}}
    for field, key, steps in (
        ("normalizer", "normalizers", normalizers),
        ("pre_tokenizer", "pretokenizers", splitters),
    ):
        if steps:
            spec[field] = steps[0] if len(steps) == 1 else {"type": "Sequence", key: steps}
    bare, words = reference.Tokenizer.from_str(json.dumps(spec)), collections.Counter()
    for text in (random_text.text(rng) for _ in range(30)):
        text = bare.normalizer.normalize_str(text) if normalizers else text
        pieces = bare.pre_tokenizer.pre_tokenize_str(text) if splitters else [(text, None)]
        words.update(word[:40] for word, _ in pieces if word)
    return json.dumps(spec | {"model": model(rng, list(words))})


@pytest.mark.parametrize("seed", sorted({*range(SEEDS), *FAULT_SEEDS}))
def test_random_pipeline(reference, seed):
    rng = random.Random(seed)
    spec = description(rng, reference)
    added = rng.sample(["<s>", "[MASK]", "in", "ing", "Hello", "é", "a b", "雨"], rng.randint(0, 4))
    options = [
        flags(rng, "single_word", "lstrip", "rstrip", "normalized", "special") for _ in added
    ]
    as_text, twins = rng.random() < 0.2, []
    # The reference's model finds a special token of its own vocabulary even where it is to be text.
    in_model = reference.Tokenizer.from_str(spec).get_vocab()
    for token, chosen in zip(added, options, strict=True):
        chosen["special"] &= not (as_text and token in in_model)
    for library in (tokenloom, reference):
        twins.append(tokenizer := library.Tokenizer.from_str(spec))
        tokenizer.add_tokens(
            [library.AddedToken(t, **o) for t, o in zip(added, options, strict=True)]
        )
        tokenizer.encode_special_tokens = as_text
    texts = [random_text.text(rng, added) for _ in range(40)]
    assert_same_results(*twins, texts)
    if seed % 5 == 0:
        # A long text is cut into parts for the threads, which must not show in its ids.
        long = "".join(rng.choices(texts, k=LONG_BYTES * 40 // len("".join(texts).encode())))
        (expected,) = twins[1].encode_batch_fast([long])
        assert_same(twins[0].encode_flat([long]).ids.tolist(), expected.ids, "a long text's ids")
