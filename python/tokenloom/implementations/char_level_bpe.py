"""The GPT-1 preset."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .. import decoders, normalizers, pre_tokenizers
from .._checks.arguments import StrPath
from .._components.added_token import AddedToken
from .._tokenizer.tokenizer import Tokenizer
from .._tokenizer.train import Files, Texts
from ..models import BPE
from ._parts import BpePreset, Tokens, chain, mark_special, options, reading, unicode_form


class CharBPETokenizer(BpePreset):
    """The original BPE, as in GPT-1: words split at punctuation, and a suffix on each one's end."""

    def __init__(
        self,
        vocab: Mapping[str, int] | StrPath | None = None,
        merges: Iterable[tuple[str, str]] | StrPath | None = None,
        unk_token: str | AddedToken = "<unk>",
        suffix: str = "</w>",
        dropout: float | None = None,
        lowercase: bool = False,
        unicode_normalizer: str | None = None,
        bert_normalizer: bool = True,
        split_on_whitespace_only: bool = False,
    ) -> None:
        parameters = {"model": "BPE", **options(locals())}
        tokenizer = Tokenizer(
            BPE(vocab, merges, dropout=dropout, unk_token=str(unk_token), end_of_word_suffix=suffix)
        )
        mark_special(tokenizer, unk_token)
        tokenizer.normalizer = chain(
            unicode_form(unicode_normalizer),
            normalizers.BertNormalizer(lowercase=False) if bert_normalizer else None,
            normalizers.Lowercase() if lowercase else None,
        )
        tokenizer.pre_tokenizer = (
            pre_tokenizers.WhitespaceSplit()
            if split_on_whitespace_only
            else pre_tokenizers.BertPreTokenizer()
        )
        tokenizer._state.set_default_decoder(decoders.BPEDecoder(suffix))
        super().__init__(tokenizer, parameters)

    def train(
        self,
        files: Files,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        special_tokens: Tokens = ("<unk>",),
        limit_alphabet: int = 1000,
        initial_alphabet: Sequence[str] | None = None,
        suffix: str | None = "</w>",
        show_progress: bool = True,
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
        special_tokens: Tokens = ("<unk>",),
        limit_alphabet: int = 1000,
        initial_alphabet: Sequence[str] | None = None,
        suffix: str | None = "</w>",
        show_progress: bool = True,
        length: int | None = None,
    ) -> None:
        """As `train`, from texts or batches of them. `length` is their number, for progress."""
        self._tokenizer.train_from_iterator(iterator, self._trainer(locals()), length)
