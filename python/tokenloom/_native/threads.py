"""The library's thread pool, and the way to wait for a call on another thread."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from .._checks.arguments import natural
from . import lib

T = TypeVar("T")


def set_threads(n: int | None) -> None:
    """Use `n` threads for batches, long texts and training, in the whole process.

    `None` or 0 restores the default: the first that is set of `TOKENLOOM_THREADS`,
    `TOKENIZERS_PARALLELISM=false` and `RAYON_NUM_THREADS`, or else one per core.
    Results never depend on the number.
    """
    lib.tl_set_threads(0 if n is None else natural(n, "n"))


def get_threads() -> int:
    """The number of threads that a large call uses."""
    return int(lib.tl_threads())


def interruptibly(is_long: bool, function: Callable[..., T], *arguments: Any) -> T:
    """Make a call that cannot be divided into steps. Ctrl-C leaves a long one to end by itself."""
    return _start(function, *arguments)() if is_long else function(*arguments)


def one_ahead(function: Callable[[Any], T], slabs: Iterator[tuple[Any, bool]]) -> Iterator[T]:
    """What `function` gives for each slab. It runs on the next while the caller uses the last."""
    batch, is_long = next(slabs)
    result = interruptibly(is_long, function, batch)
    for batch, _ in slabs:
        wait = _start(function, batch)
        yield result
        result = wait()
    yield result


def _start(function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
    """Start a call on another thread, and give the way to wait for its result."""
    from concurrent.futures import Future
    from threading import Thread

    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        # An executor's thread would hold up the interpreter's exit.
        Thread(target=run, daemon=True).start()
    except RuntimeError:  # There is no memory for its stack.
        run()
    return outcome.result
