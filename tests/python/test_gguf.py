"""GGUF files, beside the tokenizers that they were written from."""

import base64
import functools
import json

import gguf
import pytest
import sentencepiece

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
    tokens, types = tokens_and_types(source)
    types = [6 if token[:3] == "<0x" else kind for token, kind in zip(tokens, types, strict=True)]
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
    with pytest.raises(UnsupportedTokenizerError, match="rwkv"):
        Tokenizer.from_gguf(write_gguf(path, "rwkv", **small))
    with pytest.raises(FormatError, match="not a GGUF file"):
        Tokenizer.from_gguf(__file__)
