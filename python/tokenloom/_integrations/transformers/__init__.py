"""Runs transformers' tokenizers on Tokenloom, with the results that they gave before.

transformers builds its `tokenizers.Tokenizer` as ever. A `Backend` then stands in its place, and
gives the encoding and decoding to a `Twin`. `calls` takes over transformers' busiest methods.
This module imports neither transformers nor `tokenizers` before the program does.
"""

from __future__ import annotations

import copyreg
import functools
import importlib
import importlib.util
from types import ModuleType
from typing import Any, TypeVar

from ..._tokenizer.tokenizer import Tokenizer
from ...errors import ArgumentTypeError, MissingDependencyError
from ..hooks import Method, after_import, wrap

T = TypeVar("T")

#: Where `PreTrainedTokenizerFast` is defined: in transformers 5, and in 4.
_HOMES = ("transformers.tokenization_utils_tokenizers", "transformers.tokenization_utils_fast")

_is_patched = False


def patch_transformers() -> None:
    """Run every tokenizer that transformers loads from now on with Tokenloom.

    Its results stay the same. One that Tokenloom cannot run keeps its backend, with a warning.
    """
    global _is_patched
    if importlib.util.find_spec("transformers") is None:
        raise MissingDependencyError("there is no transformers to patch: pip install transformers")
    _watch_for_transformers()
    _is_patched = True


def unpatch_transformers() -> None:
    """Leave the tokenizers that transformers loads from now on alone. Earlier ones stay fast."""
    global _is_patched
    _is_patched = False


def accelerate(tokenizer: T) -> T:
    """Run one tokenizer of transformers with Tokenloom, and return it. Its results stay the same.

    One that Tokenloom cannot run keeps its backend, with a warning. For a bare
    `tokenizers.Tokenizer`, the result is a stand-in to use in its place.
    """
    families = {
        (kind.__module__.partition(".")[0], kind.__name__) for kind in type(tokenizer).mro()
    }
    if ("transformers", "PreTrainedTokenizerBase") in families:
        _watch_for_transformers()
        _replace_backend(tokenizer)
        return tokenizer
    if ("tokenizers", "Tokenizer") in families:
        _watch_for_transformers()
        stand_in = _stand_in(tokenizer)
        stand_in._prepare()
        return stand_in  # type: ignore[no-any-return]
    raise ArgumentTypeError(
        f"accelerate takes a tokenizer of transformers, not {type(tokenizer).__name__}; "
        "of a processor or a pipeline, pass its .tokenizer"
    )


# Pickles name this function, so its module must be one that is here to stay.
accelerate.__module__ = "tokenloom"


def _stand_in(original: Any) -> Any:
    """A `Backend`, which is pickled as the call of `accelerate` that makes another."""
    from .backend import Backend

    copyreg.pickle(Backend, lambda backend: (accelerate, (backend._original,)))
    return Backend(original)


def _replace_backend(tokenizer: Any) -> None:
    from .backend import Backend, Original, warn_once

    name, backend = type(tokenizer).__name__, getattr(tokenizer, "_tokenizer", None)
    if isinstance(backend, Original):
        backend = _stand_in(backend)
    if isinstance(backend, Backend):
        tokenizer._tokenizer = backend if backend._prepare(name) else backend._release()
    elif not isinstance(backend, Tokenizer):
        warn_once(name, "it does not use the tokenizers library")


@functools.cache
def _watch_for_transformers() -> None:
    for home in _HOMES:
        after_import(home, _install)


def _install(module: ModuleType) -> None:
    """The wrappers stay for good. They pass on every call of a tokenizer that is not ours."""
    fast = vars(module).get("PreTrainedTokenizerFast")
    # transformers 5 keeps the old home as an alias.
    if fast is not None and fast.__module__ == module.__name__:
        from . import calls

        wrap(fast, "__init__", _when_made)
        wrap(module.PreTrainedTokenizerBase, "from_pretrained", _when_loaded)
        wrap(fast, "train_new_from_iterator", _when_trained)
        calls.install(fast)


def _when_made(initialize: Method) -> Method:
    from .backend import Original

    def method(tokenizer: Any, /, *arguments: Any, **options: Any) -> None:
        initialize(tokenizer, *arguments, **options)
        # A subclass may go on to edit the pipeline, so the twin waits until it is needed.
        if _is_patched and isinstance(tokenizer._tokenizer, Original):
            tokenizer._tokenizer = _stand_in(tokenizer._tokenizer)

    return method


def _when_loaded(load: Method) -> Method:
    def method(kind: type, /, *arguments: Any, **options: Any) -> Any:
        tokenizer = load(kind, *arguments, **options)
        if _is_patched:
            _replace_backend(tokenizer)
        return tokenizer

    return method


def _when_trained(train: Method) -> Method:
    from .backend import Backend

    def method(tokenizer: Any, /, *arguments: Any, **options: Any) -> Any:
        trained = train(tokenizer, *arguments, **options)
        if _is_patched or isinstance(tokenizer._tokenizer, Backend):
            _replace_backend(trained)
        return trained

    return method
