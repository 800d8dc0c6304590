"""The size of the library's thread pool."""

from ._arguments import natural
from ._native import lib


def set_threads(n: int | None) -> None:
    """Use `n` threads for batches, long texts and training, in the whole process.

    `None` or 0 restores the default: the variable `TOKENLOOM_THREADS`, or else one per core.
    Results never depend on the number.
    """
    lib.tl_set_threads(0 if n is None else natural(n, "n"))


def get_threads() -> int:
    """The number of threads that a large call uses."""
    return int(lib.tl_threads())
