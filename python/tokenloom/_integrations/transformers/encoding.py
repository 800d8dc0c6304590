"""The encodings that a `Backend` returns."""

from __future__ import annotations

from typing import Any

import tokenizers

from ..._results import encoding as _encoding
from ...errors import LimitError, TokenloomError
from ..hooks import Method, wrap


class Encoding(_encoding.Encoding):
    """Tokenloom's, with the errors and the pickles of a `tokenizers.Encoding`."""

    __slots__ = ()

    @property
    def overflowing(self) -> list[_encoding.Encoding]:
        return recast(super().overflowing)

    def __reduce__(self) -> tuple[Any, ...]:
        return tokenizers.Encoding, (), self.__getstate__()


def recast(encodings: list[_encoding.Encoding]) -> list[_encoding.Encoding]:
    """The same new encodings, each now an `Encoding` of this module."""
    for encoding in encodings:
        encoding.__class__ = Encoding
    return encodings


def as_original(value: Any) -> Any:
    """A `tokenizers.Encoding` for one of ours. Any other value stays as it is."""
    if not isinstance(value, _encoding.Encoding):
        return value
    original: Any = tokenizers.Encoding()
    original.__setstate__(value.__getstate__())
    return original


def _with_original_errors(ours: Method) -> Method:
    def method(encoding: Encoding, /, *arguments: Any, **options: Any) -> Any:
        try:
            return ours(encoding, *arguments, **options)
        except TokenloomError as error:
            if isinstance(error, LimitError | MemoryError):
                raise
        original = as_original(encoding)
        result = getattr(original, ours.__name__)(*arguments, **options)
        encoding.__setstate__(original.__getstate__())
        return result

    return method


for _name in vars(tokenizers.Encoding):
    if "_to_" in _name or _name in ("pad", "truncate", "set_sequence_id"):
        wrap(Encoding, _name, _with_original_errors)
