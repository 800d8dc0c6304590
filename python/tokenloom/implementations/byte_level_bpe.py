"""The GPT-2 preset."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .. import decoders, normalizers, pre_tokenizers, processors, trainers
from .._checks.arguments import StrPath
from .._tokenizer.tokenizer import Tokenizer
from .._tokenizer.train import Files, Texts
from ..models import BPE
from ._parts import BpePreset, Tokens, chain, options, reading, unicode_form


class ByteLevelBPETokenizer(BpePreset):
    """GPT-2's pipeline: BPE over bytes, so that no text is unknown."""

    def __init__(
        self,
        vocab: Mapping[str, int] | StrPath | None = None,
        merges: Iterable[tuple[str, str]] | StrPath | None = None,
        add_prefix_space: bool = False,
        lowercase: bool = False,
        dropout: float | None = None,
        unicode_normalizer: str | None = None,
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        trim_offsets: bool = False,
    ) -> None:
        parameters = {"model": "ByteLevelBPE", **options(locals())}
        model = BPE(vocab, merges, dropout=dropout)
        if vocab is not None:
            model.continuing_subword_prefix = continuing_subword_prefix or ""
            model.end_of_word_suffix = end_of_word_suffix or ""
        tokenizer = Tokenizer(model)
        lower = normalizers.Lowercase() if lowercase else None
        tokenizer.normalizer = chain(unicode_form(unicode_normalizer), lower)
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
        tokenizer.post_processor = processors.ByteLevel(trim_offsets=trim_offsets)
        tokenizer._state.set_default_decoder(decoders.ByteLevel())
        super().__init__(tokenizer, parameters)

    @staticmethod
    def _trainer(arguments: Mapping[str, Any]) -> trainers.Trainer:
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        return trainers.BpeTrainer(initial_alphabet=alphabet, **options(arguments))

    def train(
        self,
        files: Files,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        show_progress: bool = True,
        special_tokens: Tokens = (),
        *,
        field: str = "text",
        input_format: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """Learn a vocabulary from files. See `Tokenizer.train` and `trainers.BpeTrainer`."""
        self._tokenizer.train(files, self._trainer(locals()), **reading(locals()))

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        show_progress: bool = True,
        special_tokens: Tokens = (),
        length: int | None = None,
    ) -> None:
        """As `train`, from texts or batches of them. `length` is their number, for progress."""
        self._tokenizer.train_from_iterator(iterator, self._trainer(locals()), length)
