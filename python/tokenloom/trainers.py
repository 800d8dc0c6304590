"""The options of training, one class for each model, and the word counts that it learns from.

Pass a trainer to `Tokenizer.train`. The same corpus and options always give the same tokenizer.
"""

from __future__ import annotations

import json
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, overload

from . import errors
from ._checks import arguments as _arguments
from ._checks.omitted import omitted
from ._components import values
from ._components.added_token import AddedToken
from ._components.component import Check, comes_from_tokenizers
from ._components.values import optional_size, optional_text
from ._results.word_counts import WordCounts

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = [
    "BpeTrainer",
    "ParityBpeTrainer",
    "Trainer",
    "UnigramTrainer",
    "WordCounts",
    "WordLevelTrainer",
    "WordPieceTrainer",
]

_T = TypeVar("_T")
#: Each `progress_format`, and its name in a pickle.
_FORMATS = {"indicatif": "Indicatif", "json": "JsonLines", "silent": "Silent"}
#: Marks a pickle whose empty `initial_alphabet` was given, rather than left out.
_EMPTY_ALPHABET = "empty_alphabet"


class _DefaultSize(int):
    """A `vocab_size` that nobody asked for, so that falling short of it needs no warning."""


_USUAL_SIZE, _USUAL_UNIGRAM_SIZE = _DefaultSize(30000), _DefaultSize(8000)


class _Option(Generic[_T]):
    """A constructor argument that is also an attribute, and is checked whenever it is set."""

    def __init__(self, check: Check[_T], doc: str) -> None:
        self.check, self.__doc__ = check, doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, trainer: None, owner: type) -> Self: ...
    @overload
    def __get__(self, trainer: Trainer, owner: type) -> _T: ...
    def __get__(self, trainer: Trainer | None, owner: type) -> Any:
        return self if trainer is None else trainer._values[self.name]

    def __set__(self, trainer: Trainer, value: Any) -> None:
        trainer._values = trainer._values | {self.name: self.check(value, self.name)}


class _ListOption(_Option[list[_T]]):
    """It reads as a copy, so that it changes only by being set. None, for left out, reads as []."""

    def __get__(self, trainer: Any, owner: type) -> Any:
        return self if trainer is None else list(trainer._values[self.name] or ())


def _vocab_size(value: object, name: str) -> int:
    return value if isinstance(value, _DefaultSize) else values.size(value, name)


def _tokens(value: Any, name: str) -> list[AddedToken]:
    tokens = _arguments.items(value, name, "a list of str or AddedToken")
    return [AddedToken._adopt(token, special=True) for token in tokens]


def _alphabet(value: Any, name: str) -> Any:
    if value is None:
        return None
    if not isinstance(value, Iterable):
        raise _arguments.wrong_type(value, name, "a list of characters")
    return sorted({_arguments.text(text, f"an item of {name}")[:1] for text in value} - {""})


def _format(value: object, name: str) -> str:
    return _arguments.choice(value, name, _FORMATS)


_INITIAL_ALPHABET: _ListOption[str] = _ListOption(
    _alphabet,
    "Characters to have even if the corpus lacks them; of a longer string, the first. "
    "Left out, it is all 256 bytes in a byte-level pipeline, and otherwise empty.",
)


class Trainer:
    """The base of the four trainers."""

    #: The model that it trains.
    _model: ClassVar[str]
    _values: dict[str, Any]
    _word_count = 0

    vocab_size = _Option(_vocab_size, "The most tokens to have, all kinds included.")
    show_progress = _Option(_arguments.flag, "Whether to draw bars in a terminal or a notebook.")
    special_tokens = _ListOption(_tokens, "They take the first ids, and are cut out of the corpus.")
    reserved_tokens = _Option(
        optional_size,
        "How many more special tokens follow those: `<|reserved_0|>` and so on. "
        "`Tokenizer.rename_tokens` puts them to use.",
    )

    def __init__(self) -> None:
        raise errors.ArgumentTypeError("Trainer is a base class: use BpeTrainer, for example")

    def _set_up(self, arguments: dict[str, Any]) -> None:
        """Set the options among a constructor's `locals()`."""
        self._values = {}
        for name, value in arguments.items():
            if isinstance(getattr(type(self), name, None), _Option):
                setattr(self, name, value)
        _arguments.refuse_unknown(type(self), arguments["unknown"])

    @classmethod
    def _adopt(cls, value: object) -> Trainer:
        """`value` itself, or a copy of it if it comes from the `tokenizers` package."""
        if isinstance(value, cls):
            return value
        for kind in (BpeTrainer, WordPieceTrainer, WordLevelTrainer, UnigramTrainer):
            if comes_from_tokenizers(value, kind.__name__):
                trainer = kind()
                trainer.__setstate__(operator.methodcaller("__getstate__")(value))
                return trainer
        raise _arguments.wrong_type(value, "trainer", "a trainer, such as BpeTrainer()")

    def _plain(self) -> dict[str, Any]:
        tokens = [token.__getstate__() for token in self.special_tokens]
        plain = self._values | {"special_tokens": tokens}
        if self.reserved_tokens is None:
            del plain["reserved_tokens"]
        return plain

    def _json(self, extend: bool, scripts: list[str] | None) -> str:
        """The options as the engine takes them."""
        options = {name: value for name, value in self._plain().items() if "progress" not in name}
        usual = _USUAL_UNIGRAM_SIZE if self._model == "Unigram" else _USUAL_SIZE
        if self.vocab_size is usual:
            del options["vocab_size"]
        return json.dumps(options | {"type": self._model, "extend": extend, "scripts": scripts})

    def get_word_count(self) -> int:
        """The number of distinct words in the corpus that it last trained on."""
        return self._word_count

    def __getstate__(self) -> bytes:
        """The options, as JSON in the shape that `tokenizers` gives it."""
        state: dict[str, Any] = self._plain() | {"words": {}}
        if "progress_format" in state:
            state["progress_format"] = _FORMATS[state["progress_format"]]
        if state.get("initial_alphabet") == []:
            state[_EMPTY_ALPHABET] = True
        elif "initial_alphabet" in state:
            state["initial_alphabet"] = state["initial_alphabet"] or []
        name = self._model.replace("BPE", "Bpe") + "Trainer"
        return json.dumps({name: state}, separators=(",", ":")).encode()

    def __setstate__(self, state: bytes) -> None:
        (fields,) = json.loads(state).values()
        fields = fields.get("bpe_trainer", fields)
        fields["special_tokens"] = [AddedToken(**token) for token in fields["special_tokens"]]
        formats = {pickled: name for name, pickled in _FORMATS.items()}
        fields["progress_format"] = formats.get(fields.get("progress_format"))
        if not fields.get("initial_alphabet") and _EMPTY_ALPHABET not in fields:
            fields["initial_alphabet"] = None
        self._set_up({"reserved_tokens": None} | fields | {"unknown": {}})

    def __repr__(self) -> str:
        tokens = [token.content for token in self.special_tokens]
        shown = self._values | {"special_tokens": tokens}
        options = (f"{name}={value!r}" for name, value in shown.items() if value is not None)
        return f"{type(self).__name__}({', '.join(options)})"


class _MergingTrainer(Trainer):
    """What the two trainers that learn by merging pairs share."""

    min_frequency = _Option(values.size, "The fewest times that a pair must occur to be merged.")
    limit_alphabet = _Option(
        optional_size,
        "Keep only this many characters: the initial ones, then the commonest, then the lowest.",
    )
    initial_alphabet = _INITIAL_ALPHABET
    continuing_subword_prefix = _Option(optional_text, "Marks every token but a word's first.")
    end_of_word_suffix = _Option(optional_text, "Marks a word's last token.")


class BpeTrainer(_MergingTrainer):
    """Trains a `BPE` model: merges the commonest pair of tokens, until there are enough.

    Each argument is also an attribute, which describes it.
    """

    _model = "BPE"

    max_token_length = _Option(
        optional_size, "Tokens stay shorter than this many characters, though two are allowed."
    )
    progress_format = _Option(
        _format, '"indicatif" for bars, "json" for lines of JSON on standard error, or "silent".'
    )

    def __init__(
        self,
        *,
        min_frequency: int = 0,
        vocab_size: int = _USUAL_SIZE,
        show_progress: bool = True,
        progress_format: str = "indicatif",
        special_tokens: Iterable[str | AddedToken] = (),
        limit_alphabet: int | None = None,
        initial_alphabet: Iterable[str] | None = None,
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        max_token_length: int | None = None,
        reserved_tokens: int | None = None,
        **unknown: object,
    ) -> None:
        self._set_up(locals())


class WordPieceTrainer(_MergingTrainer):
    """Trains a `WordPiece` model: learns as BPE does, and keeps the tokens without the merges.

    Each argument is also an attribute, which describes it.
    """

    _model = "WordPiece"

    def __init__(
        self,
        *,
        vocab_size: int = _USUAL_SIZE,
        min_frequency: int = 0,
        show_progress: bool = True,
        special_tokens: Iterable[str | AddedToken] = (),
        limit_alphabet: int | None = None,
        initial_alphabet: Iterable[str] | None = None,
        continuing_subword_prefix: str | None = "##",
        end_of_word_suffix: str | None = None,
        reserved_tokens: int | None = None,
        **unknown: object,
    ) -> None:
        self._set_up(locals())


class WordLevelTrainer(Trainer):
    """Trains a `WordLevel` model: keeps the commonest words.

    Each argument is also an attribute, which describes it.
    """

    _model = "WordLevel"

    min_frequency = _Option(values.size, "The fewest times that a word must occur to be kept.")

    def __init__(
        self,
        *,
        vocab_size: int = _USUAL_SIZE,
        min_frequency: int = 0,
        show_progress: bool = True,
        special_tokens: Iterable[str | AddedToken] = (),
        reserved_tokens: int | None = None,
        **unknown: object,
    ) -> None:
        self._set_up(locals())


class UnigramTrainer(Trainer):
    """Trains a `Unigram` model: starts from many pieces, and drops the least useful in rounds.

    Each argument is also an attribute, which describes it.
    """

    _model = "Unigram"

    initial_alphabet = _INITIAL_ALPHABET
    shrinking_factor = _Option(values.number, "The share of pieces that survives each round.")
    unk_token = _Option(optional_text, "The unknown token. It comes first, unless it is special.")
    max_piece_length = _Option(values.size, "The most characters in a piece.")
    n_sub_iterations = _Option(_arguments.natural, "How often each round estimates the scores.")
    seed_size = _Option(values.size, "The most pieces to start from.")

    def __init__(
        self,
        *,
        vocab_size: int = _USUAL_UNIGRAM_SIZE,
        show_progress: bool = True,
        special_tokens: Iterable[str | AddedToken] = (),
        initial_alphabet: Iterable[str] | None = None,
        shrinking_factor: float = 0.75,
        unk_token: str | None = None,
        max_piece_length: int = 16,
        n_sub_iterations: int = 2,
        seed_size: int = 1_000_000,
        reserved_tokens: int | None = None,
        **unknown: object,
    ) -> None:
        self._set_up(locals())


class ParityBpeTrainer:
    """Left out: use `BpeTrainer`."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise omitted("ParityBpeTrainer", "Use BpeTrainer, on a corpus with the balance you want")
