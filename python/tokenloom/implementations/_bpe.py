"""The three BPE presets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .. import decoders, normalizers, pre_tokenizers, processors, trainers
from .._added_token import AddedToken
from .._arguments import StrPath
from .._tokenizer import Tokenizer
from ..models import BPE
from ._base import BaseTokenizer, Files, Texts, Tokens, chain, mark_special, options, spell_spaces

if TYPE_CHECKING:
    from typing_extensions import Self


def _unicode_form(name: str | None) -> normalizers.Normalizer | None:
    return normalizers.unicode_normalizer_from_str(name) if name else None


class _BpePreset(BaseTokenizer):
    @classmethod
    def from_file(cls, vocab_filename: StrPath, merges_filename: StrPath, **kwargs: Any) -> Self:
        """From a `vocab.json` and a `merges.txt`. Other arguments go to the constructor."""
        files: Any = BPE.read_file(vocab_filename, merges_filename)
        return cls(*files, **kwargs)

    @staticmethod
    def _trainer(arguments: Mapping[str, Any]) -> trainers.Trainer:
        return trainers.BpeTrainer(**options(arguments, suffix="end_of_word_suffix"))


class ByteLevelBPETokenizer(_BpePreset):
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
        tokenizer.normalizer = chain(_unicode_form(unicode_normalizer), lower)
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
        tokenizer.post_processor = processors.ByteLevel(trim_offsets=trim_offsets)
        tokenizer._set_default_decoder(decoders.ByteLevel())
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
    ) -> None:
        """Learn a vocabulary from one text file or several. See `trainers.BpeTrainer`."""
        self._tokenizer.train(files, self._trainer(locals()))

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


class CharBPETokenizer(_BpePreset):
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
            _unicode_form(unicode_normalizer),
            normalizers.BertNormalizer(lowercase=False) if bert_normalizer else None,
            normalizers.Lowercase() if lowercase else None,
        )
        tokenizer.pre_tokenizer = (
            pre_tokenizers.WhitespaceSplit()
            if split_on_whitespace_only
            else pre_tokenizers.BertPreTokenizer()
        )
        tokenizer._set_default_decoder(decoders.BPEDecoder(suffix))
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
    ) -> None:
        """Learn a vocabulary from one text file or several. See `trainers.BpeTrainer`."""
        self._tokenizer.train(files, self._trainer(locals()))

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


class SentencePieceBPETokenizer(_BpePreset):
    """BPE as SentencePiece does it: NFKC, with each space spelled as a visible character."""

    def __init__(
        self,
        vocab: Mapping[str, int] | StrPath | None = None,
        merges: Iterable[tuple[str, str]] | StrPath | None = None,
        unk_token: str | AddedToken = "<unk>",
        replacement: str = "▁",
        add_prefix_space: bool = True,
        dropout: float | None = None,
        fuse_unk: bool | None = False,
    ) -> None:
        parameters = {"model": "SentencePieceBPE", **options(locals())}
        model = BPE(vocab, merges, dropout=dropout, unk_token=str(unk_token), fuse_unk=fuse_unk)
        tokenizer = Tokenizer(model)
        mark_special(tokenizer, unk_token)
        tokenizer.normalizer = normalizers.NFKC()
        spell_spaces(tokenizer, replacement, add_prefix_space)
        super().__init__(tokenizer, parameters)

    def train(
        self,
        files: Files,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        special_tokens: Tokens = ("<unk>",),
        limit_alphabet: int = 1000,
        initial_alphabet: Sequence[str] | None = None,
        show_progress: bool = True,
    ) -> None:
        """Learn a vocabulary from one text file or several. See `trainers.BpeTrainer`."""
        self._tokenizer.train(files, self._trainer(locals()))

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        special_tokens: Tokens = ("<unk>",),
        limit_alphabet: int = 1000,
        initial_alphabet: Sequence[str] | None = None,
        show_progress: bool = True,
        length: int | None = None,
    ) -> None:
        """As `train`, from texts or batches of them. `length` is their number, for progress."""
        self._tokenizer.train_from_iterator(iterator, self._trainer(locals()), length)
