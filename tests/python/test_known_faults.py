"""Three faults that users met in other libraries."""

import unicodedata

import pytest

import data
from tokenloom import (
    SentencePieceBPETokenizer,
    Tokenizer,
    TokenloomWarning,
    normalizers,
    pre_tokenizers,
)


@pytest.fixture(scope="module")
def gemma():
    return Tokenizer.from_file(data.tokenizer_file("gemma-2"))


def test_a_presets_decoder_follows_its_new_pre_tokenizer(reference, tmp_path):
    text = "⁊ĩ rẽ dñi u̾sum"
    tokenizer = SentencePieceBPETokenizer()
    tokenizer.normalizer = normalizers.NFD()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.train_from_iterator([text] * 3, vocab_size=300, show_progress=False)
    tokenizer.save(tmp_path / "tokenizer.json")

    for reader in (tokenizer, reference.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))):
        assert reader.decode(reader.encode(text).ids) == unicodedata.normalize("NFD", text)


def test_an_id_outside_the_vocabulary_is_skipped_with_a_warning(gemma):
    ids = gemma.encode("This\n\nis\na\ntest.").ids
    assert ids == [2, 1596, 109, 502, 108, 235250, 108, 2195, 235265]
    with pytest.warns(TokenloomWarning, match="256100"):
        text = gemma.decode([*ids[:3], 256100, *ids[3:]], skip_special_tokens=False)
    assert text == "<bos>This\n\nis\na\ntest."


def test_canonically_equivalent_tokens_stay_apart(gemma):
    assert [gemma.token_to_id(token) for token in (";", "\u037e")] == [235289, 244780]
    assert gemma.decode([235289, 244780]) == ";\u037e"
