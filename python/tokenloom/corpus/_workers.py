"""Who does a packing job's heavy work: this process's threads, or a cluster."""

from __future__ import annotations

import collections
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeAlias, TypeVar

from .._native.threads import get_threads
from .._reader.documents import chunks
from .._reader.records import Chunk, Reading, Span
from ._chunk_encoder import Summary
from ._shards import Layout, Part, Shard

T = TypeVar("T")
U = TypeVar("U")
#: A `ChunkEncoder` or a `ChatEncoder`, or something cheaper that only summarizes.
Encoder: TypeAlias = Callable[[Chunk], tuple[Summary, Any]]

#: Each chunk is encoded by all of the engine's threads, so a few at a time keep them busy.
_MOST_CHUNKS_AT_ONCE = 8


class Workers(Protocol):
    """Every method gives its results in the order of its input."""

    def map(self, function: Callable[[T], U], items: Iterable[T]) -> Iterable[U]:
        """What `function` gives for each item."""

    def load(
        self, function: Callable[[T], tuple[Summary, Any]], items: Iterable[T]
    ) -> Generator[tuple[Summary, Any]]:
        """As `map`, but the documents that come with each summary may be a reference to them."""

    def encode(
        self, spans: list[Span], reading: Reading, encoder: Encoder
    ) -> Generator[tuple[Summary, Any]]:
        """Each chunk's summary, with its documents or a reference to them."""

    def write(
        self, layout: Layout, shards: Iterable[tuple[int, Iterable[Part]]]
    ) -> Iterator[Shard]:
        """Write numbered shards. The parts of one must be taken before the next is asked for."""


def ahead(started: Iterable[T], count: int) -> Iterator[T]:
    """The same items, with up to `count` more already taken, and so under way."""
    waiting: collections.deque[T] = collections.deque()
    for item in started:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


class Threads:
    """This process reads and writes in turn, while other threads parse and encode."""

    def load(
        self, function: Callable[[T], tuple[Summary, Any]], items: Iterable[T]
    ) -> Generator[tuple[Summary, Any]]:
        return self.map(function, items)

    def encode(
        self, spans: list[Span], reading: Reading, encoder: Encoder
    ) -> Generator[tuple[Summary, Any]]:
        return self.map(encoder, chunks(spans, reading))

    def write(
        self, layout: Layout, shards: Iterable[tuple[int, Iterable[Part]]]
    ) -> Iterator[Shard]:
        for number, parts in shards:
            yield layout.write(number, (part.of(part.chunk) for part in parts))

    def map(self, function: Callable[[T], U], items: Iterable[T]) -> Generator[U]:
        count = min(get_threads(), _MOST_CHUNKS_AT_ONCE)
        pool = ThreadPoolExecutor(count, "tokenloom-pack")
        try:
            for future in ahead((pool.submit(function, item) for item in items), count):
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)
