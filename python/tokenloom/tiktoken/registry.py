"""Encodings by name: OpenAI's, and those of the plugins in the `tiktoken_ext` namespace."""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable
from typing import Any

from ..errors import OptionError
from . import _aliases, openai_public
from .core import Encoding

#: Those that have been loaded. Programs add their own to either of these.
ENCODINGS: dict[str, Encoding] = {}
#: For each name, what gives the arguments of its `Encoding`. None until a name is looked up.
ENCODING_CONSTRUCTORS: dict[str, Callable[[], dict[str, Any]]] | None = None

# A plugin may ask for another encoding while it builds its own.
_lock = threading.RLock()


def _plugins() -> list[str]:
    import pkgutil

    package = _aliases.find(_aliases.PLUGINS)
    found = pkgutil.iter_modules(package.__path__, f"{package.__name__}.") if package else []
    return [module.name for module in found if module.name != _aliases.PUBLIC_PLUGIN]


def _find_constructors() -> dict[str, Callable[[], dict[str, Any]]]:
    global ENCODING_CONSTRUCTORS
    with _lock:
        if ENCODING_CONSTRUCTORS is None:
            # A plugin may ask for one of OpenAI's as it is imported.
            ENCODING_CONSTRUCTORS = dict(openai_public.ENCODING_CONSTRUCTORS)
            try:
                for plugin in _plugins():
                    _add_plugin(plugin, ENCODING_CONSTRUCTORS)
            except BaseException:
                ENCODING_CONSTRUCTORS = None
                raise
        return ENCODING_CONSTRUCTORS


def _add_plugin(plugin: str, constructors: dict[str, Any]) -> None:
    with _aliases.for_plugins():
        offered = getattr(importlib.import_module(plugin), "ENCODING_CONSTRUCTORS", None)
    if offered is None:
        raise OptionError(f"the plugin {plugin} does not define ENCODING_CONSTRUCTORS")
    if taken := constructors.keys() & offered.keys():
        raise OptionError(f"Duplicate encoding name {min(taken)} in the plugin {plugin}")
    constructors.update(offered)


def get_encoding(encoding_name: str) -> Encoding:
    """The encoding with this name. Its file is downloaded unless tiktoken's cache has it."""
    if not isinstance(encoding_name, str):
        raise OptionError(f"encoding_name must be a str, not {type(encoding_name).__name__}")
    if encoding_name not in ENCODINGS:
        with _lock:
            if encoding_name not in ENCODINGS:
                encoding = _construct(encoding_name)
                encoding._origin = (get_encoding, (encoding_name,))
                ENCODINGS[encoding_name] = encoding
    return ENCODINGS[encoding_name]


def _construct(name: str) -> Encoding:
    constructors = _find_constructors()
    if (constructor := constructors.get(name)) is None:
        raise OptionError(f"Unknown encoding {name}: name one of {', '.join(constructors)}")
    if isinstance(constructor, openai_public._Published):
        return constructor.encoding()
    with _aliases.for_plugins():
        return Encoding(**constructor())


def list_encoding_names() -> list[str]:
    """The names that `get_encoding` takes."""
    return [*_find_constructors()]
