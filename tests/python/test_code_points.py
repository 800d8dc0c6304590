"""Every code point through each fast splitter and normalizer, against the reference.

Assigned characters are put beside every class of neighbour. The ideographs, syllables and
unassigned planes go in long runs, where a character of the wrong class makes a break.
"""

import json
import unicodedata

import numpy as np
import pytest

import data
from tokenloom import Tokenizer
from twins import assert_same

NEIGHBOURS = "a{0}A{0}1{0}!{0} {0}\n"
WORDS = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
#: Gives each byte of the normalized text as an id.
BYTES = {
    "type": "BPE",
    "vocab": {f"<0x{byte:02X}>": byte for byte in range(256)},
    "merges": [],
    "byte_fallback": True,
}
BERT = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True}


@pytest.fixture(scope="module")
def texts():
    characters = [chr(value) for value in range(0x110000) if not 0xD800 <= value < 0xE000]
    varied = [
        NEIGHBOURS.format(character)
        for character in characters
        if unicodedata.category(character) not in ("Cn", "Co")
        and not unicodedata.name(character, "CJK").startswith(("CJK UNIFIED", "HANGUL SYLLABLE"))
    ]
    parts = [(characters, 2000), (varied, 200)]
    return ["".join(p[at : at + size]) for p, size in parts for at in range(0, len(p), size)]


def stage(source, field):
    """A stage as given, or that of a real tokenizer."""
    if isinstance(source, dict):
        return source
    return json.loads(data.tokenizer_file(source).read_bytes())[field]


def fast_twins(reference, **spec):
    ours = Tokenizer.from_str(json.dumps(spec))
    assert "general" not in str(ours.explain())
    return ours, reference.Tokenizer.from_str(json.dumps(spec))


@pytest.mark.parametrize(
    "source",
    [
        *({"type": name} for name in ("Whitespace", "WhitespaceSplit", "BertPreTokenizer")),
        *("gpt2", "llama-3.1", "qwen3", "gpt-oss", "deepseek-v3", "SmolLM2-135M-Instruct"),
    ],
    ids=str,
)
def test_splitter(reference, texts, source):
    ours, theirs = fast_twins(reference, model=WORDS, pre_tokenizer=stage(source, "pre_tokenizer"))
    flat = ours.encode_flat(texts, offsets=True)
    for index, expected in enumerate(theirs.encode_batch(texts)):
        spans = flat.offsets[slice(*flat.bounds[index : index + 2])].tolist()
        words = [[texts[index][a:b] for a, b in found] for found in (spans, expected.offsets)]
        assert_same(*words, "words")


@pytest.mark.parametrize(
    "source",
    [
        *({"type": name} for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase")),
        BERT | {"lowercase": False},
        BERT | {"lowercase": True},
        "t5-small",
    ],
    ids=str,
)
def test_normalizer(reference, texts, source):
    ours, theirs = fast_twins(reference, model=BYTES, normalizer=stage(source, "normalizer"))
    flat = ours.encode_flat(texts)
    for text, ids in zip(texts, np.split(flat.ids, flat.bounds[1:-1].astype(int)), strict=True):
        normalized = ids.astype(np.uint8).tobytes().decode()
        assert_same(normalized, theirs.normalizer.normalize_str(text), "normalized text")
