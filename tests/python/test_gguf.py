"""GGUF files, beside the tokenizers that they were written from."""

import base64
import functools
import json

import gguf
import pytest
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import data
from formats import (
    LLAMA,
    RECIPES,
    assert_same_ids,
    assert_same_pieces,
    is_fast,
    train_pieces,
    write_gguf,
)
from tokenloom import (
    AutoTokenizer,
    FormatError,
    Tokenizer,
    TokenloomWarning,
    UnsupportedTokenizerError,
)


def pieces_as_gguf(path, model, pieces, **fields):
    ids = range(pieces.vocab_size())
    kinds = {2: pieces.is_unknown, 3: pieces.is_control, 6: pieces.is_byte, 1: lambda _: True}
    types = [next(code for code, test in kinds.items() if test(id)) for id in ids]
    scores, tokens = [*map(pieces.get_score, ids)], [*map(pieces.id_to_piece, ids)]
    return write_gguf(path, model, tokens, token_scores=scores, token_types=types, **fields)


@pytest.mark.parametrize("order", gguf.GGUFEndian)
def test_a_gguf_file_of_llama_pieces_with_its_chat_templates(order, tmp_path):
    _, theirs = train_pieces(tmp_path / "m.model", **LLAMA)
    templates = [{"name": "default", "template": "{{ eos_token }}"}, {"name": "b", "template": "c"}]
    path = pieces_as_gguf(
        tmp_path / "m.gguf", "llama", theirs, order=order, chat_template=templates
    )
    path.write_bytes(path.read_bytes()[:-16384])  # The weights are not needed.
    assert_same_ids(Tokenizer.from_gguf(path), functools.partial(theirs.encode, add_bos=True), True)
    loaded = AutoTokenizer.from_pretrained(path)
    assert loaded.chat_template == {"default": "{{ eos_token }}", "b": "c"}
    assert loaded.apply_chat_template([{}]) == [theirs.eos_id()]
    assert is_fast(loaded)


def test_a_gguf_file_of_t5_pieces(tmp_path):
    folder = data.tokenizer_folder("t5-small")
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(folder / "spiece.model"))
    normalizer = json.loads((folder / "tokenizer.json").read_bytes())["normalizer"]
    fields = {
        "precompiled_charsmap": base64.b64decode(normalizer["precompiled_charsmap"]),
        "remove_extra_whitespaces": True,
    }
    ours = Tokenizer.from_gguf(pieces_as_gguf(tmp_path / "m.gguf", "t5", theirs, **fields))
    assert_same_pieces(ours, theirs, True, add_eos=True)
    assert is_fast(ours)


BYTE_LEVEL = {"SmolLM2-135M-Instruct": "smollm", "gpt2": "gpt-2"}
if data.EFFORT > 1:
    BYTE_LEVEL |= {"deepseek-v3": "deepseek-v3", "gpt-oss": "gpt-4o"}
    BYTE_LEVEL |= {"llama-3.1": "llama-bpe", "qwen3": "qwen2"}


def tokens_and_types(source):
    added = source.get_added_tokens_decoder()
    ids = range(source.get_vocab_size())
    types = [1 if id not in added else 3 if added[id].special else 4 for id in ids]
    return [*map(source.id_to_token, ids)], types


@pytest.mark.parametrize("name", BYTE_LEVEL)
def test_a_gguf_file_of_byte_level_bpe(name, tmp_path):
    source = Tokenizer.from_file(data.tokenizer_file(name))
    tokens, types = tokens_and_types(source)
    merges = [" ".join(pair) for pair in json.loads(source.to_str())["model"]["merges"]]
    fields = {"token_types": types, "token_merges": merges, "tokenizer_pre": BYTE_LEVEL[name]}
    ours = Tokenizer.from_gguf(write_gguf(tmp_path / "m.gguf", "gpt2", tokens, **fields))
    assert_same_ids(ours, lambda text: source.encode_ids(text, False, encode_special_tokens=True))
    assert ours.get_added_tokens_decoder().keys() == source.get_added_tokens_decoder().keys()
    assert is_fast(ours)


def test_a_gguf_file_of_gemma_4s_kind_follows_its_merges(tmp_path):
    model, _ = train_pieces(tmp_path / "m.model", **RECIPES["gemma"])
    source = Tokenizer.from_sentencepiece(model)
    pieces = ModelProto.FromString(model.read_bytes()).pieces
    tokens, types = [piece.piece for piece in pieces], [piece.type for piece in pieces]
    merges = [" ".join(pair) for pair in json.loads(source.to_str())["model"]["merges"]]
    fields = {"token_types": types, "token_merges": merges, "bos_token_id": 1}
    ours = Tokenizer.from_gguf(write_gguf(tmp_path / "m.gguf", "gemma4", tokens, **fields))
    encode = functools.partial(source.encode_ids, encode_special_tokens=True)
    assert_same_ids(ours, lambda text: [1, *encode(text)], True)
    assert is_fast(ours)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("olmo", "I|'|M| 1234| naïve|,| iPhone|+=|1"),
        ("command-r", "I|'|M| |1|2|3|4| naïve|,| iPhone|+=|1"),
        ("falcon", "I|'|M| |123|4| nai|\u0308|ve|,| iPhone|+=|1"),
        ("dbrx", "I|'M| |123|4| nai|\u0308ve|,| iPhone|+=|1"),
        ("hunyuan", "I|'M| |1|2|3|4| nai|\u0308ve|,| iPhone|+=|1"),
        ("qwen35", "I|'M| |1|2|3|4| naïve|,| iPhone|+=|1"),
        ("minimax-m2", "I'M| |123|4| nai\u0308ve|,| i|Phone|+=|1"),
        ("tekken", "I|'M| |1|2|3|4| nai\u0308ve|,| i|Phone|+=|1"),
        ("kimi-k2", "I'M| |123|4| nai\u0308ve|,| i|Phone|+=|1"),
        ("tiny_aya", "I'M| |1|234| nai\u0308ve|,| i|Phone|+=|1"),
        ("default", "I|'|M| |123|4| nai|\u0308|ve|,| iPhone|+=|1"),
        ("bloom", "I'M| 1234| nai\u0308ve|,| iPhone+=1"),
    ],
)
def test_a_gguf_file_names_its_way_of_splitting(name, words, tmp_path):
    fields = {"tokenizer_pre": name, "token_merges": ["a b"]}
    ours = Tokenizer.from_gguf(write_gguf(tmp_path / "m.gguf", "gpt2", ["a", "b", "ab"], **fields))
    text = "I'M 1234 nai\u0308ve, iPhone+=1"
    text = ours.normalizer.normalize_str(text) if ours.normalizer else text
    spans = [span for _, span in ours.pre_tokenizer.pre_tokenize_str(text)]
    assert "|".join(text[start:end] for start, end in spans) == words


def small(tmp_path, model, tokens, controls=(), **fields):
    types = [3 if token in controls else 6 if token[:3] == "<0x" else 1 for token in tokens]
    return write_gguf(tmp_path / "m.gguf", model, tokens, token_types=types, **fields)


def tokens_of(path, *texts):
    return "|".join(Tokenizer.from_gguf(path).encode(*texts).tokens)


BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


@pytest.mark.parametrize(
    ("model", "fields", "text", "expected"),
    [
        ("gpt2", {"tokenizer_pre": "sarvam-moe"}, "ab ab\né", "ab|▁ab|\n|<0xC3>|<0xA9>"),
        ("gpt2", {"tokenizer_pre": "mmbert"}, "ab\nab  <mask>", "▁ab|\n|▁ab|  <mask>"),
        (
            "gpt2",
            {"tokenizer_pre": "domyn-small", "metaspace_prepend_scheme": "first"},
            "ab<s>ab",
            "▁ab|<s>|ab",
        ),
        ("gemma4", {"bos_token_id": 1, "add_bos_token": False}, "ab", "<s>|ab"),
        ("gpt2", {"tokenizer_pre": "soprano"}, "AB\t\n ab", "ab| |ab"),
        ("gpt2", {"tokenizer_pre": "whitespace"}, "ab ab", "ab| |ab"),
        ("whitespace", {"normalizer_lowercase": True}, " AB \n ab", "ab|ab"),
    ],
)
def test_a_gguf_file_whose_merges_are_of_characters(model, fields, text, expected, tmp_path):
    tokens = ["<unk>", "<s>", "<mask>", "▁", " ", "\n", "a", "b", "ab", "▁ab", *BYTES]
    merges = ["a b", "▁ ab", "▁ ▁"]  # The last makes a token that the converter has respelled.
    path = small(tmp_path, model, tokens, tokens[:3], token_merges=merges, **fields)
    assert tokens_of(path, text) == expected


def test_a_gguf_file_says_whether_it_normalizes(tmp_path):
    tokens, fields = ["e", "Ì", "ģ", "Ã", "©", "ee"], {"token_merges": ["e e"]}
    for name, nfc, expected in [("gpt-2", True, "Ã|©"), ("qwen2", False, "e|Ì|ģ")]:
        path = small(tmp_path, "gpt2", tokens, tokenizer_pre=name, normalizer_nfc=nfc, **fields)
        assert tokens_of(path, "e\u0301") == expected


def test_a_gguf_file_of_kimis_needs_no_merges(tmp_path):
    path = small(tmp_path, "gpt2", ["a", "b", "c", "bc", "ab"], tokenizer_pre="kimi-k2")
    assert tokens_of(path, "abcab") == "a|bc|ab"


def test_a_gguf_file_frames_a_pair_as_its_model_does(tmp_path):
    tokens = ["<s>", "</s>", "a", "b", "ab"]
    fields = {"bos_token_id": 0, "eos_token_id": 1, "sep_token_id": 1, "token_merges": ["a b"]}
    fields |= {"add_bos_token": True, "add_eos_token": True, "tokenizer_pre": "roberta-bpe"}
    assert (
        tokens_of(small(tmp_path, "gpt2", tokens, **fields), "a", "b") == "<s>|a|</s>|</s>|b|</s>"
    )
    tokens = ["<s>", "</s>", "<unk>", "▁a"]
    path = small(
        tmp_path, "bert", tokens, tokens[:3], bos_token_id=0, sep_token_id=1, unk_token_id=2
    )
    assert tokens_of(path, "a b") == "<s>|a|<unk>|</s>"


def test_an_end_of_turn_is_special_though_a_gguf_file_has_it_as_ordinary(tmp_path):
    fields = {"token_merges": ["a b"], "tokenizer_pre": "qwen2"}
    ours = Tokenizer.from_gguf(small(tmp_path, "gpt2", ["a", "b", "ab", "<|im_end|>"], **fields))
    assert ours.encode_ids("ab<|im_end|>") == [2, 3]
    assert ours.decode([2, 3]) == "ab"


def test_a_gguf_file_of_rwkvs_kind_takes_the_longest_token(tmp_path):
    words = [b"ab", b"abcd", b"c d", b"\n\n", b"\\n", b"'\"", "雨".encode()[:2]]
    known = [*(bytes([byte]) for byte in range(256)), *words]
    path = small(tmp_path, "rwkv", ["<s>", *(repr(token)[2:-1] for token in known)], ["<s>"])
    ours, text = Tokenizer.from_gguf(path), "abc dabcd\n\n\n\\n'\"雨" * 40
    expected = [b"ab", b"c d", b"abcd", b"\n\n", b"\n", *words[4:], b"\xa8"] * 40
    assert ours.encode_ids(text) == [known.index(token) + 1 for token in expected]
    assert ours.decode(ours.encode_ids(text)) == text


def test_a_gguf_file_of_word_pieces(tmp_path):
    source = Tokenizer.from_file(data.tokenizer_file("bert-base-uncased"))
    tokens, types = tokens_and_types(source)
    tokens = [t if t[0] + t[-1] == "[]" else t[2:] if t[:2] == "##" else f"▁{t}" for t in tokens]
    ours = Tokenizer.from_gguf(write_gguf(tmp_path / "m.gguf", "bert", tokens, token_types=types))
    assert_same_ids(ours, functools.partial(source.encode_ids, encode_special_tokens=True), True)


def test_a_gguf_file_that_is_cut_or_not_understood_says_so(tmp_path):
    path, small = tmp_path / "m.gguf", {"tokens": ["a", "b", "ab"], "token_merges": ["a b"]}
    small |= {"bos_token_id": 0}  # Some files name a character, for want of a BOS token.
    with pytest.warns(TokenloomWarning, match="does not say how text is split"):
        assert Tokenizer.from_gguf(write_gguf(path, "gpt2", **small)).encode_ids("aba") == [2, 0]
    whole = path.read_bytes()
    for length in range(whole.index(b"a b") + 3):
        path.write_bytes(whole[:length])
        with pytest.raises(FormatError, match=r"m\.gguf: .*cut short"):
            Tokenizer.from_gguf(path)
    with pytest.raises(UnsupportedTokenizerError, match="new-way"):
        Tokenizer.from_gguf(write_gguf(path, "gpt2", tokenizer_pre="new-way", **small))
    with pytest.raises(UnsupportedTokenizerError, match="plamo2"):
        Tokenizer.from_gguf(write_gguf(path, "plamo2", **small))
    with pytest.raises(FormatError, match="not a GGUF file"):
        Tokenizer.from_gguf(__file__)
