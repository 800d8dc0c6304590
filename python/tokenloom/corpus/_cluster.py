"""Runs corpus jobs as Ray tasks.

Ids go from the task that encodes them to the one that writes them, through Ray's object store. The
driver sees only the documents' lengths. Every task is repeatable, so Ray can retry it.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import os
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from .. import errors
from .._checks.dependencies import require
from .._native.threads import set_threads
from .._reader.documents import chunks, divide
from .._reader.records import Reading, Span
from ._chunk_encoder import Summary
from ._shards import Layout, Part, Shard
from ._workers import Encoder, T, U, ahead

ray = require("ray", "Running on Ray", "ray")

#: The input of one task: enough to dwarf the cost of starting it, and little to lose with a worker.
SHARE_BYTES = 64 << 20

_ADVICE = "run the job with `ray job submit`, or on a node of the cluster with the head's HOST:PORT"
_NO_CLIENT = f"which cannot stream the results of tasks: {_ADVICE}"


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Cluster]:
    """The Ray that this process uses already, or else one for the length of the block."""
    if ray.util.client.ray.is_connected():
        raise errors.ClusterError(f"this process is connected through Ray Client, {_NO_CLIENT}")
    if is_ours := not ray.is_initialized():
        _connect(address)
    try:
        yield Cluster()
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, errors.TokenloomError):
            raise cause from None
        raise errors.ClusterError(f"Ray could not finish the job: {error}") from error
    finally:
        if is_ours:
            ray.shutdown()


def _connect(address: str | None) -> None:
    # As in `ray.init`, the variable stands in for no address and for "auto".
    if address in (None, "auto") and (variable := os.environ.get("RAY_ADDRESS")):
        address, named = variable, f"{variable!r} (from RAY_ADDRESS)"
    else:
        named = repr(address)
    if address is None or address == "local":
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        ray.init("local", include_dashboard=False, logging_level="warning")
    elif address.startswith(("http://", "https://")):
        raise errors.ClusterError(f"{named} is the address of Ray's dashboard: {_ADVICE}")
    elif "://" in address:
        raise errors.ClusterError(f"{named} is an address for Ray Client, {_NO_CLIENT}")
    else:
        try:
            ray.init(address, logging_level="warning")
        except (ConnectionError, ValueError) as error:
            raise errors.ClusterError(f"cannot reach Ray at {named}: {error}") from error


@functools.lru_cache(maxsize=1)
def _unpickled(state: bytes) -> Any:
    """A worker keeps its tokenizer, and so its warm word cache, from one task to the next."""
    set_threads(1)  # Ray gives each task one core.
    return pickle.loads(state)


def _run(task: Callable[..., Iterator[Any]], state: bytes, spans: list[Span]) -> Iterator[Any]:
    for result in task(spans, *_unpickled(state)):  # noqa: UP028 (Ray sends values in)
        yield result


def _encode(spans: list[Span], reading: Reading, encoder: Encoder) -> Iterator[Any]:
    for chunk in chunks(spans, reading):
        yield from encoder(chunk)


def _write(layout: Layout, number: int, parts: list[Part]) -> Shard:
    return layout.write(number, (part.of(ray.get(part.chunk)) for part in parts))


class Cluster:
    """`Workers` that are Ray tasks."""

    def __init__(self) -> None:
        self.cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)

    def stream(
        self, task: Callable[..., Iterator[Any]], spans: list[Span], reading: Reading, *tools: Any
    ) -> Generator[Any]:
        """References to all that `task(share, reading, *tools)` yields, share after share."""
        run, state = ray.remote(_run), ray.put(pickle.dumps((reading, *tools)))
        running: collections.deque[Any] = collections.deque()

        def start(share: list[Span]) -> Any:
            running.append(run.remote(task, state, share))
            return running[-1]

        try:
            for results in ahead(map(start, divide(spans, reading, SHARE_BYTES)), 2 * self.cores):
                yield from itertools.chain(results)  # Ray's generators refuse to be closed.
                running.popleft()
        finally:
            for results in running:
                ray.cancel(results)

    def map(self, function: Callable[[T], U], items: Iterable[T]) -> Iterable[U]:
        return map(ray.get, ahead(map(ray.remote(function).remote, items), 2 * self.cores))

    def load(
        self, function: Callable[[T], tuple[Summary, Any]], items: Iterable[T]
    ) -> Generator[tuple[Summary, Any]]:
        task = ray.remote(num_returns=2)(function)
        for summary, documents in ahead(map(task.remote, items), 2 * self.cores):
            yield ray.get(summary), documents

    def encode(
        self, spans: list[Span], reading: Reading, encoder: Encoder
    ) -> Generator[tuple[Summary, Any]]:
        with contextlib.closing(self.stream(_encode, spans, reading, encoder)) as results:
            for summary in results:
                yield ray.get(summary), next(results)

    def write(
        self, layout: Layout, shards: Iterable[tuple[int, Iterable[Part]]]
    ) -> Iterator[Shard]:
        # These tasks free the object store, so they must not queue behind those that fill it.
        write = ray.remote(num_cpus=0)(_write)
        running: collections.deque[Any] = collections.deque()
        try:
            for number, parts in shards:
                running.append(write.remote(layout, number, list(parts)))
                while running and (len(running) > self.cores // 4 or _is_done(running[0])):
                    yield ray.get(running.popleft())
            while running:
                yield ray.get(running.popleft())
        finally:
            # None may still be writing when the next run opens the folder.
            if running:
                ray.wait(list(running), num_returns=len(running), fetch_local=False)


def _is_done(task: Any) -> bool:
    return bool(ray.wait([task], timeout=0)[0])
