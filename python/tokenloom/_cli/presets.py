"""The pipelines that `tokenloom train` starts from."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .. import decoders, models, normalizers, pre_tokenizers
from .._tokenizer.tokenizer import Tokenizer


class Preset(NamedTuple):
    """An untrained tokenizer, its special tokens, and where they go around one text and a pair."""

    build: Callable[[], Tokenizer]
    special_tokens: tuple[str, ...]
    template: tuple[str, str] | None = None


def _gpt() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return tokenizer


def _bert() -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def _llama() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    # Metaspace adds no space to a text that starts with one, so decoding would take that one away.
    tokenizer.normalizer = normalizers.Prepend("▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", left=1),
        ]
    )
    return tokenizer


def _unigram() -> Tokenizer:
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    return tokenizer


PRESETS = {
    "gpt": Preset(_gpt, ("<|endoftext|>",)),
    "bert": Preset(
        _bert,
        ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"),
    ),
    "llama": Preset(_llama, ("<unk>", "<s>", "</s>"), ("<s> $A", "<s> $A <s>:1 $B:1")),
    "unigram": Preset(_unigram, ("<pad>", "</s>", "<unk>"), ("$A </s>", "$A </s> $B </s>")),
}
