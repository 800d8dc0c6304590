"""Presets: ready-made pipelines that can be trained, or given a vocabulary.

Their parts can be replaced as on a `Tokenizer`. The decoder that a preset starts with follows
such changes, unless you set one yourself.
"""

from ._base import BaseTokenizer
from ._bpe import ByteLevelBPETokenizer, CharBPETokenizer, SentencePieceBPETokenizer
from ._unigram import SentencePieceUnigramTokenizer
from ._wordpiece import BertWordPieceTokenizer

__all__ = [
    "BaseTokenizer",
    "BertWordPieceTokenizer",
    "ByteLevelBPETokenizer",
    "CharBPETokenizer",
    "SentencePieceBPETokenizer",
    "SentencePieceUnigramTokenizer",
]
