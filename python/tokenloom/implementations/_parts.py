"""What more than one preset is built from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import decoders, normalizers, pre_tokenizers, trainers
from .._checks.arguments import StrPath
from .._components.added_token import AddedToken
from .._tokenizer.tokenizer import Tokenizer
from ..models import BPE
from .base_tokenizer import BaseTokenizer

if TYPE_CHECKING:
    from typing_extensions import Self

Tokens: TypeAlias = Sequence[str | AddedToken]

_READING = ("field", "input_format", "encoding")
_NO_OPTIONS = {"self", "__class__", "vocab", "merges", "files", "iterator", "length", *_READING}


def options(arguments: Mapping[str, Any], **renamed: str) -> dict[str, Any]:
    """The options among a method's `locals()`, under the names that `renamed` gives them."""
    return {renamed.get(name, name): v for name, v in arguments.items() if name not in _NO_OPTIONS}


def reading(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those among a method's `locals()` that say how to read its files."""
    return {name: arguments[name] for name in _READING}


def mark_special(tokenizer: Tokenizer, *tokens: str | AddedToken) -> None:
    """Mark those of `tokens` that the vocabulary has."""
    known = [str(token) for token in tokens if tokenizer.token_to_id(str(token)) is not None]
    tokenizer.add_special_tokens(known)


def chain(*steps: normalizers.Normalizer | None) -> normalizers.Normalizer | None:
    """The steps that are given, as one normalizer."""
    given = [step for step in steps if step is not None]
    return normalizers.Sequence(given) if len(given) > 1 else next(iter(given), None)


def spell_spaces(tokenizer: Tokenizer, replacement: str, add_prefix_space: bool) -> None:
    """Split and decode as SentencePiece does."""
    scheme = "always" if add_prefix_space else "never"
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(replacement, scheme)
    tokenizer._state.set_default_decoder(decoders.Metaspace(replacement, scheme))


def unicode_form(name: str | None) -> normalizers.Normalizer | None:
    return normalizers.unicode_normalizer_from_str(name) if name else None


class BpePreset(BaseTokenizer):
    """The base of the three BPE presets."""

    @classmethod
    def from_file(cls, vocab_filename: StrPath, merges_filename: StrPath, **kwargs: Any) -> Self:
        """From a `vocab.json` and a `merges.txt`. Other arguments go to the constructor."""
        files: Any = BPE.read_file(vocab_filename, merges_filename)
        return cls(*files, **kwargs)

    @staticmethod
    def _trainer(arguments: Mapping[str, Any]) -> trainers.Trainer:
        return trainers.BpeTrainer(**options(arguments, suffix="end_of_word_suffix"))
