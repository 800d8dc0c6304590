"""Our tokenizers as the backend of transformers, beside the reference in the same place."""

import pickle

import pytest

import data
import tiny
from tokenloom import Tokenizer, implementations

TEXTS = ["The cats sat on the mat, naïvely.", "é 雨 mat"]


def trace(wrapper, folder, load):
    """What a user sees in a tour of the wrapper."""
    if wrapper.pad_token is None:
        wrapper.add_special_tokens({"pad_token": "<pad>"})
    seen = [len(wrapper), wrapper.vocab_size, wrapper.all_special_ids, wrapper.tokenize(TEXTS[0])]
    batch = wrapper(
        TEXTS,
        ["the cat", "mat"],
        padding="max_length",
        truncation="only_first",
        max_length=12,
        stride=2,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
        return_special_tokens_mask=True,
    )
    seen += [dict(batch), batch.word_ids(1), batch.sequence_ids(0), batch.char_to_token(0, 5)]
    seen += [wrapper(TEXTS, padding=True, return_tensors="np")["input_ids"].tolist()]
    seen += [dict(wrapper(TEXTS[0])), dict(wrapper(["the", "cats"], is_split_into_words=True))]
    seen += [wrapper.add_tokens(["<new>"]), ids := wrapper.encode("the <new> cats")]
    seen += [wrapper.decode(ids), wrapper.batch_decode([ids], skip_special_tokens=True)]
    seen += [wrapper.convert_ids_to_tokens(ids), wrapper.get_added_vocab()]
    seen += [wrapper.convert_tokens_to_string(wrapper.tokenize("the cats"))]
    # Not one of the model's own tokens, which the reference would find all the same.
    wrapper.add_tokens(["<typed>"], special_tokens=True)
    seen += [wrapper("<typed>", split_special_tokens=True)["input_ids"]]
    seen += [pickle.loads(pickle.dumps(wrapper)).encode("the <new> cats")]
    wrapper.save_pretrained(folder)
    return [*seen, load(folder).encode("the <new> cats")]


def test_a_tokenizer_serves_as_the_backend(transformers, reference, tmp_path):
    fast, traces = transformers.PreTrainedTokenizerFast, []
    for kind in (Tokenizer, reference.Tokenizer):
        backend = kind.from_str(tiny.bert().to_str())
        wrapper = fast(tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]")
        assert type(wrapper.backend_tokenizer) is kind
        traces.append(trace(wrapper, tmp_path / kind.__module__, fast.from_pretrained))
    assert traces[0] == traces[1]


def test_a_preset_serves_as_the_backend(transformers, reference, tmp_path):
    fast, traces = transformers.PreTrainedTokenizerFast, []
    vocab = {token: id for id, token in enumerate(tiny.TOKENS)}
    for kind in (implementations.BertWordPieceTokenizer, reference.BertWordPieceTokenizer):
        preset = kind(vocab)
        # The reference's own presets cannot be the backend.
        backend = preset if kind.__module__.startswith("tokenloom") else preset._tokenizer
        wrapper = fast(tokenizer_object=backend, pad_token="[PAD]")
        traces.append(trace(wrapper, tmp_path / kind.__module__, fast.from_pretrained))
    assert traces[0] == traces[1]


@pytest.mark.filterwarnings("ignore:this is a debug build")
def test_a_new_tokenizer_can_be_trained_from_the_wrapper(transformers):
    wrapper = transformers.PreTrainedTokenizerFast(tokenizer_object=tiny.byte_level())
    assert wrapper.train_new_from_iterator(["dog dog"], 300).tokenize("dog dog") == ["dog", "Ġdog"]


@pytest.mark.parametrize("name", ["bert-base-cased", "roberta-base", "t5-small", "mistral-7b"])
def test_auto_tokenizer_takes_our_backend(transformers, reference, tmp_path, name):
    load, traces = transformers.AutoTokenizer.from_pretrained, []
    for kind in (Tokenizer, reference.Tokenizer):
        backend = kind.from_file(str(data.tokenizer_file(name)))
        wrapper = load(data.tokenizer_folder(name), tokenizer_object=backend)
        assert type(wrapper.backend_tokenizer) is kind
        traces.append(trace(wrapper, tmp_path / kind.__module__, load))
    assert traces[0] == traces[1]
