"""The Unigram preset."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from .. import errors, normalizers, trainers
from .._checks.arguments import StrPath
from .._components.values import Regex
from .._tokenizer.tokenizer import Tokenizer
from .._tokenizer.train import Files, Texts
from ..models import Unigram
from ._parts import Tokens, options, reading, spell_spaces
from .base_tokenizer import BaseTokenizer

if TYPE_CHECKING:
    from typing_extensions import Self


def _with_single_spaces(*steps: normalizers.Normalizer) -> normalizers.Sequence:
    return normalizers.Sequence([*steps, normalizers.Replace(Regex(" {2,}"), " ")])


class SentencePieceUnigramTokenizer(BaseTokenizer):
    """Unigram as SentencePiece does it: NFKC, with each space spelled as a visible character."""

    def __init__(
        self,
        vocab: Iterable[tuple[str, float]] | None = None,
        replacement: str = "▁",
        add_prefix_space: bool = True,
    ) -> None:
        parameters = {"model": "SentencePieceUnigram", **options(locals())}
        tokenizer = Tokenizer(Unigram(vocab))
        tokenizer.normalizer = _with_single_spaces(normalizers.Nmt(), normalizers.NFKC())
        spell_spaces(tokenizer, replacement, add_prefix_space)
        super().__init__(tokenizer, parameters)

    @classmethod
    def from_spm(cls, filename: StrPath) -> Self:
        """This pipeline, with the vocabulary and character map of a SentencePiece `.model`.

        `Tokenizer.from_sentencepiece` follows the file's other settings too.
        """
        source = Tokenizer.from_sentencepiece(filename)
        if not isinstance(source.model, Unigram):
            raise errors.FormatError(
                f"{filename} holds no Unigram model: use Tokenizer.from_sentencepiece"
            )
        charsmap = cast("normalizers.SentencePiece", source.normalizer).precompiled_charsmap
        maps = [normalizers.Precompiled(charsmap)] if charsmap else []
        model = json.loads(source.model.__getstate__())
        preset = cls()
        preset.model = Unigram(model["vocab"], model["unk_id"], model["byte_fallback"])
        preset.normalizer = _with_single_spaces(*maps)
        return preset

    @staticmethod
    def _trainer(arguments: Mapping[str, Any]) -> trainers.Trainer:
        given = {name: value for name, value in options(arguments).items() if value is not None}
        return trainers.UnigramTrainer(**given)

    def train(
        self,
        files: Files,
        vocab_size: int = 8000,
        show_progress: bool = True,
        special_tokens: Tokens | None = None,
        initial_alphabet: Sequence[str] | None = None,
        unk_token: str | None = None,
        *,
        field: str = "text",
        input_format: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """Learn a vocabulary from files. See `Tokenizer.train` and `trainers.UnigramTrainer`."""
        self._tokenizer.train(files, self._trainer(locals()), **reading(locals()))

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 8000,
        show_progress: bool = True,
        special_tokens: Tokens | None = None,
        initial_alphabet: Sequence[str] | None = None,
        unk_token: str | None = None,
        length: int | None = None,
    ) -> None:
        """As `train`, from texts or batches of them. `length` is their number, for progress."""
        self._tokenizer.train_from_iterator(iterator, self._trainer(locals()), length)
