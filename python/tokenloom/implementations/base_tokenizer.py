"""What the presets share: each wraps a `Tokenizer`, and offers all that it offers."""

from __future__ import annotations

import copy
from collections.abc import Coroutine, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .._checks import arguments
from .._checks.arguments import StrPath
from .._components.added_token import AddedToken
from .._results.encoding import Encoding
from .._tokenizer.tokenizer import Tokenizer


class _Forwarded:
    """A method or property of the wrapped tokenizer. `help()` shows the original."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, preset: BaseTokenizer | None, owner: type) -> Any:
        return getattr(Tokenizer if preset is None else preset._tokenizer, self.name)


class _ForwardedProperty(_Forwarded):
    def __set__(self, preset: BaseTokenizer, value: object) -> None:
        setattr(preset._tokenizer, self.name, value)


class BaseTokenizer:
    """Wraps a `Tokenizer`, and has all of its methods and properties.

    Args:
        tokenizer: The tokenizer that does the work. It stays reachable as `_tokenizer`.
        parameters: What `repr` shows.
    """

    def __init__(self, tokenizer: Tokenizer, parameters: Mapping[str, object] | None = None):
        if not isinstance(tokenizer, Tokenizer):
            raise arguments.wrong_type(tokenizer, "tokenizer", "a tokenloom.Tokenizer")
        self._tokenizer = tokenizer
        self._parameters = dict(parameters or {})

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value}" for name, value in self._parameters.items())
        return f"Tokenizer(vocabulary_size={self._tokenizer.get_vocab_size()}, {shown})"

    def normalize(self, sequence: str) -> str:
        """The text as the pre-tokenizer would get it."""
        normalizer = self._tokenizer.normalizer
        return sequence if normalizer is None else normalizer.normalize_str(sequence)

    def save_model(self, directory: StrPath, prefix: str | None = None) -> list[str]:
        """Write the model's own files, such as `vocab.json`, and return their paths."""
        return self._tokenizer.model.save(directory, prefix)

    def save_pretrained(self, folder: StrPath) -> list[str]:
        """As `Tokenizer.save_pretrained`, with the settings that were assigned to this object."""
        twin = copy.copy(self._tokenizer)
        vars(twin).update(vars(self))
        return twin.save_pretrained(folder)

    # These name or order their arguments otherwise than `Tokenizer` does.

    def enable_padding(
        self,
        direction: str = "right",
        pad_to_multiple_of: int | None = None,
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
    ) -> None:
        """As `Tokenizer.enable_padding`."""
        self._tokenizer.enable_padding(
            direction, pad_id, pad_type_id, pad_token, length, pad_to_multiple_of
        )

    def add_special_tokens(self, special_tokens: Iterable[str | AddedToken]) -> int:
        """As `Tokenizer.add_special_tokens`."""
        return self._tokenizer.add_special_tokens(special_tokens)

    def encode_batch(self, inputs: Any, *args: Any, **options: Any) -> list[Encoding]:
        """As `Tokenizer.encode_batch`."""
        return self._tokenizer.encode_batch(inputs, *args, **options)

    def async_encode_batch(
        self, inputs: Any, *args: Any, **options: Any
    ) -> Coroutine[Any, Any, list[Encoding]]:
        """As `Tokenizer.async_encode_batch`."""
        return self._tokenizer.async_encode_batch(inputs, *args, **options)

    def async_encode_batch_fast(
        self, inputs: Any, *args: Any, **options: Any
    ) -> Coroutine[Any, Any, list[Encoding]]:
        """As `Tokenizer.async_encode_batch_fast`."""
        return self._tokenizer.async_encode_batch_fast(inputs, *args, **options)


for _name in dir(Tokenizer):
    if not _name.startswith(("_", "from_")) and _name not in vars(BaseTokenizer):
        _is_method = callable(getattr(Tokenizer, _name))
        setattr(BaseTokenizer, _name, (_Forwarded if _is_method else _ForwardedProperty)(_name))
