"""Writes SentencePiece, tiktoken and GGUF files, and compares what is read from them."""

import base64
import functools
import io

import gguf
import numpy
import sentencepiece

import data
from benchmarks.data import package_folder
from tokenloom import (
    Tokenizer,
)

EDGES = [
    "",
    " ",
    "  two  spaces  ",
    "\ttab\nline\r\n \n  ",
    "ﬁ ① Ｗ é ™",
    "雨 😁 \x00\u200b",
    "1234567",
]
EDGES += ["I'M it's", "a<sep>b <sep> <sep><sep>", "<0x41>", " " * 70 + "x", "end \n  "]
SIZE = 30_000 * data.EFFORT


@functools.cache
def texts():
    documents = [text for corpus in data.CORPORA for text in data.documents(corpus, SIZE)]
    return [*EDGES, *documents, *(line for text in documents[::4] for line in text.splitlines())]


def assert_same_ids(tokenizer, encode, add_special_tokens=False):
    for text in texts():
        ids = tokenizer.encode_ids(text, add_special_tokens, encode_special_tokens=True)
        assert ids == encode(text), text[:200]


def assert_same_pieces(tokenizer, theirs, add_special_tokens=False, **options):
    """SentencePiece's 32-bit sums break a tie between two segmentations by their rounding."""
    different = 0
    for text, expected in zip(texts(), theirs.encode(texts(), **options), strict=True):
        ids = tokenizer.encode_ids(text, add_special_tokens, encode_special_tokens=True)
        if ids != expected:
            different += 1
            spellings = {"".join(theirs.id_to_piece(each)) for each in (ids, expected)}
            loss = sum(theirs.get_score(expected)) - sum(theirs.get_score(ids))
            assert len(spellings) == 1 and -0.05 < loss < 1e-4, text[:200]
    assert different < len(texts()) / 20


def package_file(package, name):
    path = package_folder(package) / name
    data.need(path.exists(), f"no files from {package}: run `make test-data`")
    return path


def is_fast(tokenizer):
    return all(stage.fast for stage in tokenizer.explain().stages)


def train_pieces(path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(data.stdlib_text(40_000).splitlines()),
        model_writer=model,
        **{"vocab_size": 700, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
        | options,
    )
    path.write_bytes(model.getvalue())
    return path, sentencepiece.SentencePieceProcessor(model_file=str(path))


LLAMA = {
    "model_type": "bpe",
    "byte_fallback": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "allow_whitespace_only_pieces": True,
}
RECIPES = {
    "unigram": {},
    "unigram with bytes": {"byte_fallback": True},
    "unigram with own pieces": {"user_defined_symbols": ["<sep>", "def"]},
    "unigram, verbatim": LLAMA | {"model_type": "unigram"},
    "unigram, no prefix": {"add_dummy_prefix": False},
    "unigram, only squeezed": {"normalization_rule_name": "identity"},
    "bpe": {"model_type": "bpe"},
    "bpe with own pieces": {"model_type": "bpe", "user_defined_symbols": ["<sep>", "def"]},
    "bpe across spaces": {"model_type": "bpe", "split_by_whitespace": False},
    "llama": LLAMA,
    "gemma": LLAMA | {"add_dummy_prefix": False, "user_defined_symbols": ["<sep>", "\n", "▁▁"]},
    "characters": {"model_type": "char"},
}


@functools.cache
def ranks(name):
    source = Tokenizer.from_file(data.tokenizer_file(name))
    added = source.get_added_tokens_decoder()
    return {source.token_bytes(id): id for id in range(source.get_vocab_size()) if id not in added}


def write_ranks(path, name):
    lines = (f"{base64.b64encode(token).decode()} {id}\n" for token, id in ranks(name).items())
    path.write_text("".join(lines))
    return path


#: llama.cpp writes these, and the `gguf` package has no method for them.
NEWER_KEYS = {
    name.replace(".", "_"): f"tokenizer.ggml.{name}"
    for name in ("metaspace.prepend_scheme", "normalizer.lowercase", "normalizer.nfc")
}


def write_gguf(path, model, tokens, *, order=gguf.GGUFEndian.LITTLE, **fields):
    """`fields` are the writer's `add_` methods, each with its argument."""
    writer = gguf.GGUFWriter(path, "llama", endianess=order)
    for name, value in {"tokenizer_model": model, "token_list": tokens, **fields}.items():
        if name in NEWER_KEYS:
            writer.add_key_value(NEWER_KEYS[name], value, gguf.GGUFValueType.get_type(value))
        else:
            getattr(writer, f"add_{name}")(value)
    writer.add_tensor("weights", numpy.zeros(4096, numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
