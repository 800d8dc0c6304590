"""Stands in for `tiktoken`: `import tokenloom.tiktoken as tiktoken`."""

from . import core, load, model, registry
from ._aliases import install
from .core import Encoding
from .model import encoding_for_model, encoding_name_for_model
from .registry import get_encoding, list_encoding_names

__all__ = [
    "Encoding",
    "core",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "install",
    "list_encoding_names",
    "load",
    "model",
    "registry",
]

#: The version of tiktoken whose calls these are.
__version__ = "0.14.0"
