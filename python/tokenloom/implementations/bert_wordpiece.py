"""The BERT preset."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .. import decoders, errors, normalizers, pre_tokenizers, processors, trainers
from .._checks.arguments import StrPath
from .._components.added_token import AddedToken
from .._tokenizer.tokenizer import Tokenizer
from .._tokenizer.train import Files, Texts
from ..models import WordPiece
from ._parts import Tokens, mark_special, options, reading
from .base_tokenizer import BaseTokenizer

if TYPE_CHECKING:
    from typing_extensions import Self


def _with_id(tokenizer: Tokenizer, token: str | AddedToken, name: str) -> tuple[str, int]:
    if (id := tokenizer.token_to_id(str(token))) is None:
        raise errors.ArgumentTypeError(f"{name} {str(token)!r} is not in the vocabulary")
    return str(token), id


class BertWordPieceTokenizer(BaseTokenizer):
    """BERT's pipeline. Given a vocabulary, it puts `cls_token` and `sep_token` around texts."""

    def __init__(
        self,
        vocab: Mapping[str, int] | StrPath | None = None,
        unk_token: str | AddedToken = "[UNK]",
        sep_token: str | AddedToken = "[SEP]",
        cls_token: str | AddedToken = "[CLS]",
        pad_token: str | AddedToken = "[PAD]",
        mask_token: str | AddedToken = "[MASK]",
        clean_text: bool = True,
        handle_chinese_chars: bool = True,
        strip_accents: bool | None = None,
        lowercase: bool = True,
        wordpieces_prefix: str = "##",
    ) -> None:
        parameters = {"model": "BertWordPiece", **options(locals())}
        tokenizer = Tokenizer(WordPiece(vocab, unk_token=str(unk_token)))
        mark_special(tokenizer, unk_token, sep_token, cls_token, pad_token, mask_token)
        tokenizer.normalizer = normalizers.BertNormalizer(
            clean_text, handle_chinese_chars, strip_accents, lowercase
        )
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        if vocab is not None:
            tokenizer.post_processor = processors.BertProcessing(
                _with_id(tokenizer, sep_token, "sep_token"),
                _with_id(tokenizer, cls_token, "cls_token"),
            )
        tokenizer._state.set_default_decoder(decoders.WordPiece(wordpieces_prefix))
        super().__init__(tokenizer, parameters)

    @classmethod
    def from_file(cls, vocab: StrPath, **kwargs: Any) -> Self:
        """From a `vocab.txt`. Other arguments go to the constructor."""
        return cls(WordPiece.read_file(vocab), **kwargs)

    @staticmethod
    def _trainer(arguments: Mapping[str, Any]) -> trainers.Trainer:
        chosen = options(arguments, wordpieces_prefix="continuing_subword_prefix")
        return trainers.WordPieceTrainer(**chosen)

    def train(
        self,
        files: Files,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        limit_alphabet: int = 1000,
        initial_alphabet: Sequence[str] | None = None,
        special_tokens: Tokens = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        show_progress: bool = True,
        wordpieces_prefix: str = "##",
        *,
        field: str = "text",
        input_format: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """Learn a vocabulary from files. See `Tokenizer.train` and `trainers.WordPieceTrainer`."""
        self._tokenizer.train(files, self._trainer(locals()), **reading(locals()))

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        limit_alphabet: int = 1000,
        initial_alphabet: Sequence[str] | None = None,
        special_tokens: Tokens = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        show_progress: bool = True,
        wordpieces_prefix: str = "##",
        length: int | None = None,
    ) -> None:
        """As `train`, from texts or batches of them. `length` is their number, for progress."""
        self._tokenizer.train_from_iterator(iterator, self._trainer(locals()), length)
