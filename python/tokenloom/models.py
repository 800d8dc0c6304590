"""Models turn each word into tokens of a vocabulary."""

from __future__ import annotations

import array
import json
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING, Any, ClassVar

from . import errors, trainers
from ._checks import arguments
from ._checks.arguments import StrPath
from ._components import values
from ._components.component import Component, Option, ask_once
from ._components.values import optional_size, optional_text
from ._native import builtins, objects

if TYPE_CHECKING:
    from typing_extensions import Self


_UNKNOWN = "The token for what the vocabulary cannot spell."
_PREFIX = "Marks every token of a word but the first."


@dataclass(frozen=True, slots=True)
class Token:
    """One token of a word. Its offsets count bytes."""

    id: int
    value: str
    offsets: tuple[int, int]

    def as_tuple(self) -> tuple[int, str, tuple[int, int]]:
        """`(id, value, offsets)`."""
        return self.id, self.value, self.offsets


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _vocab(vocab: Any) -> dict[str, int]:
    if not isinstance(vocab, Mapping):
        raise arguments.wrong_type(vocab, "vocab", "a dict of ids or a path")
    if set(map(type, vocab)) <= {str} and set(map(type, vocab.values())) <= {int}:
        return dict(vocab)
    return {
        arguments.text(token, "a token"): arguments.natural(id, f"the id of {token!r}")
        for token, id in vocab.items()
    }


def _pairs(pairs: Any, name: str, second: type) -> list[Any]:
    if isinstance(pairs, Mapping | str) or not isinstance(pairs, Iterable):
        raise arguments.wrong_type(pairs, name, "a list of pairs")
    found = list(pairs)
    for index, pair in enumerate(found):
        is_pair = isinstance(pair, (tuple, list)) and len(pair) == 2
        if not (is_pair and isinstance(pair[0], str) and isinstance(pair[1], second)):
            wanted = f"a pair of str and {second.__name__}"
            raise errors.ArgumentTypeError(f"{name}[{index}] must be {wanted}, not {pair!r}")
    return found


def _probability(value: object, name: str) -> float:
    if not 0 <= (chance := values.number(value, name)) <= 1:
        raise errors.OptionError(f"{name} must be between 0 and 1, not {chance}")
    return chance


class Model(Component):
    """The base of the four models."""

    _engine = objects.Model
    _trainer: ClassVar[str]

    def _json(self) -> str:
        return str(self._handle.json())  # Too large to keep.

    def _fields(self) -> dict[str, Any]:
        return dict(json.loads(ask_once(self._handle, "options")))

    def _rebuilt(self, fields: dict[str, Any]) -> Any:
        return self._handle.with_options(json.dumps(fields))

    def tokenize(self, sequence: str) -> list[Token]:
        """The tokens of one word, with no normalizing or splitting."""
        tokens = self._call(builtins.tokenize, arguments.text(sequence, "sequence"))
        return [*starmap(Token, tokens)]

    def token_to_id(self, token: str) -> int | None:
        """The token's id, or None if the model lacks it."""
        id: int | None = self._call(builtins.model_token_to_id, arguments.text(token, "token"))
        return id

    def id_to_token(self, id: int) -> str | None:
        """The token with this id, or None if the model has none."""
        token: str | None = self._call(builtins.model_id_to_token, arguments.natural(id, "id"))
        return token

    def save(
        self, folder: StrPath, prefix: str | None = None, name: str | None = None
    ) -> list[str]:
        """Write the model's own files, such as `vocab.json` and `merges.txt`; return their paths.

        With a `prefix` (once called `name`), each file's name starts with it and a hyphen.
        """
        prefix = optional_text(name if prefix is None else prefix, "prefix")
        return list(map(os.fsdecode, self._handle.save(arguments.path(folder, "folder"), prefix)))

    def get_trainer(self) -> trainers.Trainer:
        """A trainer for this kind of model, with its default options."""
        trainer: trainers.Trainer = getattr(trainers, self._trainer)()
        return trainer

    def _clear_cache(self) -> None:
        """Programs call this to bound memory. A model here has no cache of its own."""

    def _resize_cache(self, capacity: int) -> None:
        """As `_clear_cache`: the tokenizer's word caches have a fixed bound."""


class BPE(Model):
    """Byte-pair encoding: starts from characters, and merges pairs in a learned order.

    Give `vocab` and `merges` both in memory, both as paths, or neither (to train it).
    `cache_capacity` has no effect, since word caches have a fixed bound.
    """

    _trainer = "BpeTrainer"

    dropout = Option(values.optional(_probability), "The chance of skipping each merge.")
    unk_token = Option(optional_text, f"{_UNKNOWN} If None, such characters are dropped.")
    continuing_subword_prefix = Option(optional_text, _PREFIX)
    end_of_word_suffix = Option(optional_text, "Marks the last token of a word.")
    fuse_unk = Option(arguments.flag, "Give one unknown token for a run of unknown characters.")
    byte_fallback = Option(arguments.flag, "Spell an unknown character with `<0xNN>` tokens.")
    ignore_merges = Option(arguments.flag, "Take a word that is in the vocabulary whole.")

    def __init__(
        self,
        vocab: Mapping[str, int] | StrPath | None = None,
        merges: Iterable[tuple[str, str]] | StrPath | None = None,
        cache_capacity: int | None = None,
        dropout: float | None = None,
        unk_token: str | None = None,
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        fuse_unk: bool | None = None,
        byte_fallback: bool = False,
        ignore_merges: bool = False,
        **unknown: object,
    ) -> None:
        if (vocab is None) != (merges is None) or _is_path(vocab) != _is_path(merges):
            raise errors.OptionError("give vocab and merges both in memory, or both as paths")
        if isinstance(vocab, str | os.PathLike) and isinstance(merges, str | os.PathLike):
            vocab, merges = self.read_file(vocab, merges)
        self._build(
            vocab={} if vocab is None else _vocab(vocab),
            merges=[] if merges is None else _pairs(merges, "merges", str),
            dropout=dropout,
            unk_token=unk_token,
            continuing_subword_prefix=continuing_subword_prefix,
            end_of_word_suffix=end_of_word_suffix,
            fuse_unk=fuse_unk or False,
            byte_fallback=byte_fallback,
            ignore_merges=ignore_merges,
        )
        arguments.refuse_unknown(type(self), unknown)

    @staticmethod
    def read_file(vocab: StrPath, merges: StrPath) -> tuple[dict[str, int], list[tuple[str, str]]]:
        """The contents of a `vocab.json` and a `merges.txt`."""
        ids = WordLevel.read_file(vocab)
        pairs = json.loads(objects.read_merges_txt(arguments.path(merges, "merges")))
        return ids, [(left, right) for left, right in pairs]

    @classmethod
    def from_file(cls, vocab: StrPath, merges: StrPath, **kwargs: Any) -> Self:
        """The model in a `vocab.json` and a `merges.txt`. Other arguments go to `BPE`."""
        return cls(*cls.read_file(vocab, merges), **kwargs)


class WordPiece(Model):
    """Takes the longest token at each step, as BERT does. `vocab` may be a `vocab.txt`."""

    _trainer = "WordPieceTrainer"

    unk_token = Option(arguments.text, _UNKNOWN)
    max_input_chars_per_word = Option(values.size, "A longer word is unknown.")
    continuing_subword_prefix = Option(arguments.text, _PREFIX)

    def __init__(
        self,
        vocab: Mapping[str, int] | StrPath | None = None,
        unk_token: str = "[UNK]",
        max_input_chars_per_word: int = 100,
        continuing_subword_prefix: str = "##",
        **unknown: object,
    ) -> None:
        if isinstance(vocab, str | os.PathLike):
            vocab = self.read_file(vocab)
        self._build(
            vocab={} if vocab is None else _vocab(vocab),
            unk_token=unk_token,
            max_input_chars_per_word=max_input_chars_per_word,
            continuing_subword_prefix=continuing_subword_prefix,
        )
        arguments.refuse_unknown(type(self), unknown)

    @staticmethod
    def read_file(vocab: StrPath) -> dict[str, int]:
        """The contents of a `vocab.txt`: each line's token, with the line's number from 0."""
        return dict(json.loads(objects.read_vocab_txt(arguments.path(vocab, "vocab"))))

    @classmethod
    def from_file(cls, vocab: StrPath, **kwargs: Any) -> Self:
        """The model in a `vocab.txt`. Other arguments go to `WordPiece`."""
        return cls(cls.read_file(vocab), **kwargs)


class WordLevel(Model):
    """One token for each word. `vocab` may be a `vocab.json`; `unk_token` defaults to `<unk>`."""

    _trainer = "WordLevelTrainer"

    unk_token = Option(arguments.text, _UNKNOWN)

    def __init__(
        self, vocab: Mapping[str, int] | StrPath | None = None, unk_token: str | None = None
    ) -> None:
        if isinstance(vocab, str | os.PathLike):
            vocab = self.read_file(vocab)
        self._build(
            vocab={} if vocab is None else _vocab(vocab),
            unk_token="<unk>" if unk_token is None else unk_token,
        )

    @staticmethod
    def read_file(vocab: StrPath) -> dict[str, int]:
        """The contents of a `vocab.json`."""
        return dict(json.loads(objects.read_vocab_json(arguments.path(vocab, "vocab"))))

    @classmethod
    def from_file(cls, vocab: StrPath, unk_token: str | None = None) -> Self:
        """The model in a `vocab.json`."""
        return cls(cls.read_file(vocab), unk_token)


class Unigram(Model):
    """Takes the most likely sequence of tokens, as SentencePiece does.

    Args:
        vocab: Each token with its log probability, in the order of their ids.
        unk_id: The id for a run of characters that the vocabulary cannot spell.
        byte_fallback: Spell such a run with `<0xNN>` tokens.
    """

    _trainer = "UnigramTrainer"

    alpha = Option(
        values.optional(values.number),
        "If set and not 0, tokens are sampled, with scores scaled by it. It is not saved.",
    )
    nbest_size = Option(optional_size, "Sample among this many best sequences. It is not saved.")

    def __init__(
        self,
        vocab: Iterable[tuple[str, float]] | None = None,
        unk_id: int | None = None,
        byte_fallback: bool | None = None,
        alpha: float | None = None,
        nbest_size: int | None = None,
    ) -> None:
        if vocab is None:
            if unk_id is not None:
                raise errors.OptionError("unk_id needs a vocab")
            vocab, unk_id = [("<unk>", 0.0)], 0
        pairs = _pairs(vocab, "vocab", numbers.Real)
        scores = array.array("d", (values.number(score, "a score") for _, score in pairs))
        self._build(
            vocab=[(token, 0) for token, _ in pairs],
            unk_id=values.optional(arguments.natural)(unk_id, "unk_id"),
            byte_fallback=arguments.flag(byte_fallback or False, "byte_fallback"),
        )
        # Reading a score from JSON may change its last bit, and with it the outcome of a tie.
        self._handle = self._handle.with_scores(scores.tobytes())
        self.alpha, self.nbest_size = alpha, nbest_size
