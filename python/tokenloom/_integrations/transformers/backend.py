"""What stands in the place of a `tokenizers.Tokenizer`, the original.

The original has the only true state. It takes every edit, gives its components, and writes its
files, so those are what they always were. Its twin encodes and decodes. Input that the twin
refuses goes to the original, which then raises the error that the program expects.
"""

from __future__ import annotations

import copy
import functools
import os
import threading
from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar

from tokenizers import Encoding, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers import Tokenizer as Original

from ..._tokenizer.tokenizer import Tokenizer
from ...errors import LimitError, TokenloomError, UnknownIdError, warn
from ..hooks import Method, wrap
from .encoding import as_original, recast
from .twin import ADDED_TOKENS, MODEL_OPTIONS, STAGES, Settings, Twin

__all__ = ["LOCK", "Backend", "Original", "warn_once"]

T = TypeVar("T")

#: Held to change an original, and to encode with one: it fails if those two overlap.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )

#: Tokenloom takes any iterable where the original takes only these.
_SEQUENCES = frozenset({list, tuple})
_INPUTS = _SEQUENCES | {str}
_MODEL = "model"

#: Counts the edits made inside any component of `tokenizers`, which tells no tokenizer of them.
_component_edits = 0


@functools.cache
def warn_once(name: str, reason: str) -> None:
    warn(f"{name} stays on its own backend, since Tokenloom cannot run it: {reason}")


class _Call(threading.local):
    """The settings of this thread's call of transformers, from when it sets them to their use."""

    settings: Settings | None = None


def _part(name: str) -> Any:
    """A component, as an attribute."""

    def replace(backend: Backend, component: Any) -> None:
        backend._edit(name, setattr, backend._original, name, component)

    def remove(backend: Backend) -> None:
        backend._edit(name, delattr, backend._original, name)

    return property(lambda backend: getattr(backend._original, name), replace, remove)


def _adder(name: str) -> Method:
    """A method that adds tokens."""

    def method(backend: Backend, /, tokens: Any) -> Any:
        return backend._edit(ADDED_TOKENS, getattr(backend._original, name), tokens)

    return functools.wraps(getattr(Original, name))(method)


def _trainer(name: str) -> Method:
    """A method that trains. It takes no lock, since its corpus may come from other threads."""

    def method(backend: Backend, /, *arguments: Any, **options: Any) -> None:
        try:
            getattr(backend._original, name)(*arguments, **options)
        finally:
            backend.model = backend.model

    return functools.wraps(getattr(Original, name))(method)


def _setter(name: str) -> Method:
    """A method that changes the truncation or the padding."""

    def method(backend: Backend, /, *arguments: Any, **options: Any) -> None:
        with LOCK:
            getattr(backend._original, name)(*arguments, **options)
            backend._settings, backend._call.settings = Settings.of(backend._original), None

    return functools.wraps(getattr(Original, name))(method)


class Backend:
    """A `tokenizers.Tokenizer` whose encoding and decoding run on Tokenloom."""

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_call",
        "_edits_seen",
        "_original",
        "_outdated",
        "_settings",
        "_twin",
    )

    def __init__(self, original: Any) -> None:
        self._original, self._settings, self._call = original, Settings.of(original), _Call()
        #: None before it is first needed, and for good once it could not be made.
        self._twin: Twin | None = None
        self._outdated, self._edits_seen = {_MODEL}, _component_edits
        vars(self).update(vars(original))

    model = _part(_MODEL)
    normalizer, pre_tokenizer, post_processor, decoder = map(_part, STAGES)
    add_tokens, add_special_tokens = _adder("add_tokens"), _adder("add_special_tokens")
    train, train_from_iterator = _trainer("train"), _trainer("train_from_iterator")
    enable_truncation, no_truncation = _setter("enable_truncation"), _setter("no_truncation")
    enable_padding, no_padding = _setter("enable_padding"), _setter("no_padding")
    # `__getattr__` would serve, but transformers asks for these in every call.
    truncation = property(attrgetter("_original.truncation"))
    padding = property(attrgetter("_original.padding"))
    token_to_id = property(attrgetter("_original.token_to_id"))
    id_to_token = property(attrgetter("_original.id_to_token"))

    @property
    def encode_special_tokens(self) -> bool:
        return (self._call.settings or self._settings).specials_as_text

    @encode_special_tokens.setter
    def encode_special_tokens(self, as_text: bool) -> None:
        with LOCK:
            self._original.encode_special_tokens = as_text
            self._settings = Settings.of(self._original)
        if call := self._call.settings:
            self._call.settings = call._replace(specials_as_text=bool(as_text))

    def encode(
        self,
        sequence: Any,
        pair: Any = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
    ) -> Any:
        arguments = (sequence, pair, is_pretokenized, add_special_tokens)
        is_usual = type(sequence) in _INPUTS and (pair is None or type(pair) in _INPUTS)
        return self._encode("encode", is_usual, arguments)

    def encode_batch(
        self, input: Any, is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> Any:
        arguments = (input, is_pretokenized, add_special_tokens)
        return self._encode("encode_batch", _holds(input, _INPUTS), arguments)

    def encode_batch_fast(
        self, input: Any, is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> Any:
        arguments = (input, is_pretokenized, add_special_tokens)
        return self._encode("encode_batch_fast", _holds(input, _INPUTS), arguments)

    def decode(self, ids: Any, skip_special_tokens: bool = True) -> Any:
        if texts := self._decode_rows([ids], skip_special_tokens):
            return texts[0]
        # By its class, since a program may have put a wrapper of this method on the object.
        return Original.decode(self._original, ids, skip_special_tokens)

    def decode_batch(self, sequences: Any, skip_special_tokens: bool = True) -> Any:
        texts = self._decode_rows(sequences, skip_special_tokens)
        return texts or self._original.decode_batch(sequences, skip_special_tokens)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_original"), name)

    def __dir__(self) -> list[str]:
        return [*{*dir(self._original), *vars(self)}]

    def __repr__(self) -> str:
        return repr(self._original)

    def __str__(self) -> str:
        return str(self._original)

    def __getstate__(self) -> Any:
        return self._original.__getstate__()

    def __copy__(self) -> Backend:
        """Often it is made only to be written out, so its twin waits until it is needed."""
        return Backend(copy.copy(self._original))

    def _edit(self, part: str, edit: Callable[..., T], *arguments: Any) -> T:
        with LOCK:
            if self._twin is not None:
                self._outdated.add(part)
            return edit(*arguments)

    def _current_twin(self) -> Twin | None:
        if self._outdated or self._edits_seen != _component_edits:
            self._prepare()
        return self._twin

    def _prepare(self, name: str = "a tokenizer") -> bool:
        """Bring the twin up to date. If there can be none, say why, and return False."""
        with LOCK:
            parts, edits, reason = self._outdated, _component_edits, None
            if edits != self._edits_seen:
                parts = {*parts, *STAGES, MODEL_OPTIONS}
            try:
                if _MODEL in parts:
                    self._twin = Twin(self._original)
                elif self._twin is not None:
                    self._twin = self._twin.following(self._original, parts)
            except BaseException as error:
                if not (isinstance(error, Exception) or _is_panic(error)):
                    raise
                self._twin, reason = None, str(error)
            self._outdated, self._edits_seen = set(), edits
        if reason is not None:
            warn_once(name, reason)
        return self._twin is not None

    def _release(self) -> Any:
        """The original, to take this object's place again."""
        vars(self._original).update(vars(self))
        return self._original

    def _take_settings(self) -> Settings:
        settings, self._call.settings = self._call.settings, None
        return settings or self._settings

    def _encode(self, name: str, is_usual: bool, arguments: tuple[Any, ...]) -> Any:
        settings, refusal = self._take_settings(), None
        has_flags = type(arguments[-1]) is type(arguments[-2]) is bool
        if is_usual and has_flags and (twin := self._current_twin()):
            try:
                result = getattr(twin.configured(settings), name)(*arguments)
            except (LimitError, MemoryError):
                raise  # The original would abort, or never end.
            except TokenloomError as error:
                refusal = error
            else:
                return recast(result) if type(result) is list else recast([result])[0]
        with LOCK:
            if settings != self._settings:
                settings.apply(self._original)
                self._settings = settings
            try:
                return getattr(self._original, name)(*arguments)
            except BaseException as error:
                if refusal is not None and _is_panic(error):
                    raise refusal from None
                raise

    def _decode_rows(self, rows: Any, skip_special_tokens: object) -> list[str] | None:
        """The texts, or None if they are for the original to decode."""
        twin = self._current_twin()
        if not (twin and twin.has_decoder and type(skip_special_tokens) is bool):
            return None
        if not _holds(rows, _SEQUENCES):
            return None
        try:
            texts = _decode(twin.tokenizer, rows, skip_special_tokens)
        except (LimitError, MemoryError):
            raise
        except TokenloomError:
            return None
        if texts and twin.respelled:
            for index, ids in enumerate(rows):
                if not twin.respelled.isdisjoint(map(int, ids)):
                    texts[index] = Original.decode(self._original, ids, skip_special_tokens)
        return texts


def _decode(tokenizer: Tokenizer, rows: Any, skip_special_tokens: bool) -> list[str] | None:
    """The original skips an unknown id in silence, unless it does not fit in 32 bits."""
    try:
        return tokenizer.decode_batch(rows, skip_special_tokens, "error")
    except UnknownIdError:
        if all(min(ids) >= 0 and max(ids) < 2**32 for ids in rows if ids):
            return tokenizer.decode_batch(rows, skip_special_tokens, "skip")
        return None


def _holds(items: Any, kinds: frozenset[type]) -> bool:
    return type(items) in _SEQUENCES and kinds.issuperset(map(type, items))


def _is_panic(error: BaseException) -> bool:
    """PyO3 makes this class at run time, so no module has it."""
    return type(error).__name__ == "PanicException"


def _counting_edits(edit: Method) -> Method:
    def method(*arguments: Any) -> None:
        global _component_edits
        with LOCK:
            _component_edits += 1
            edit(*arguments)

    return method


def _taking_backends(step: Method) -> Method:
    """A stream of `tokenizers` is native code, which knows only its own kind of tokenizer."""

    def method(stream: Any, tokenizer: Any, id: Any) -> Any:
        return step(stream, tokenizer._original if type(tokenizer) is Backend else tokenizer, id)

    return method


def _taking_our_encodings(original: Method) -> Method:
    """Native calls of `tokenizers` know only its own encodings, singly or in a list."""

    def known(value: Any) -> Any:
        return [*map(as_original, value)] if type(value) in _SEQUENCES else as_original(value)

    def method(*arguments: Any, **options: Any) -> Any:
        return original(*map(known, arguments), **{key: known(it) for key, it in options.items()})

    return method


for _family in (
    models.Model,
    normalizers.Normalizer,
    pre_tokenizers.PreTokenizer,
    processors.PostProcessor,
    decoders.Decoder,
):
    wrap(_family, "__setattr__", _counting_edits)
for _steps in (normalizers.Sequence, pre_tokenizers.Sequence, processors.Sequence):
    if hasattr(_steps, "__setitem__"):
        wrap(_steps, "__setitem__", _counting_edits)
wrap(decoders.DecodeStream, "step", _taking_backends)
wrap(processors.PostProcessor, "process", _taking_our_encodings)
wrap(Original, "post_process", _taking_our_encodings)
wrap(Encoding, "merge", _taking_our_encodings)
