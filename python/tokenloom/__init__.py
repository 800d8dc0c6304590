"""Fast, exact tokenizers. Code written for `tokenizers` 0.23 runs after changing the import."""

from ._native import ffi as _ffi
from ._native import lib as _lib
from ._threads import get_threads as get_threads
from ._threads import set_threads as set_threads
from .errors import *  # noqa: F403

__version__: str = _ffi.string(_lib.tl_version()).decode()
