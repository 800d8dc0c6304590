"""The preset for SentencePiece's BPE."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .. import normalizers
from .._checks.arguments import StrPath
from .._components.added_token import AddedToken
from .._tokenizer.tokenizer import Tokenizer
from .._tokenizer.train import Files, Texts
from ..models import BPE
from ._parts import BpePreset, Tokens, mark_special, options, reading, spell_spaces


class SentencePieceBPETokenizer(BpePreset):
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
        show_progress: bool = True,
        length: int | None = None,
    ) -> None:
        """As `train`, from texts or batches of them. `length` is their number, for progress."""
        self._tokenizer.train_from_iterator(iterator, self._trainer(locals()), length)
