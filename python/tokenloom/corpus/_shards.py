"""A shard's files. They carry a `.partial` suffix until they are whole, durable and recorded."""

import contextlib
import hashlib
import io
import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from .._reader.documents import file_errors
from .._reader.files import SHARD_NAME
from ._formats import FORMATS, Raw
from ._rows import Conversations, JoinedRows, PackedConversations, RowShape

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: A file is synced in the background once this much more is written, unless it is being synced.
_SYNC_BYTES = 2 << 20


class Documents(NamedTuple):
    """Encoded documents: their ids end to end, and how many each has.

    In a conversation, an id that the assistant did not generate is held as its complement, `~id`.
    """

    ids: "NDArray[Any]"
    lengths: "NDArray[Any]"


class Part(NamedTuple):
    """Some tokens of an encoded chunk, and the documents that end among them."""

    #: What `Workers.encode` gave for the chunk.
    chunk: Any
    documents: slice
    tokens: slice

    def of(self, chunk: Documents) -> Documents:
        return Documents(chunk.ids[self.tokens], chunk.lengths[self.documents])


@dataclass(frozen=True)
class Shard:
    """One finished shard. `sha256` has the checksum of each of its `files`.

    `rows` is None unless they have one length. `tokens` never counts padding.
    """

    __module__ = "tokenloom.corpus"

    files: tuple[Path, ...]
    sha256: tuple[str, ...]
    documents: int
    tokens: int
    rows: int | None = None

    def _record(self) -> dict[str, Any]:
        pairs = zip(self.files, self.sha256, strict=True)
        files = [{"name": path.name, "sha256": digest} for path, digest in pairs]
        rows = {} if self.rows is None else {"rows": self.rows}
        return {"files": files, "documents": self.documents, "tokens": self.tokens, **rows}

    @classmethod
    def _from_record(cls, record: dict[str, Any], folder: Path) -> "Shard":
        names = [file["name"] for file in record["files"]]
        # A job deletes what its records name, so a record must not be able to name anything else.
        if not all(map(SHARD_NAME.fullmatch, names)):
            raise ValueError(f"{names} are not the names of shards")
        digests = tuple(file["sha256"] for file in record["files"])
        files = tuple(folder / name for name in names)
        return cls(files, digests, record["documents"], record["tokens"], record.get("rows"))


def partial(path: Path) -> Path:
    return path.with_name(path.name + ".partial")


def checksum(path: Path) -> str:
    digest, block = hashlib.sha256(), memoryview(bytearray(1 << 18))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(block):
            digest.update(block[:size])
    return digest.hexdigest()


class _Output(io.BufferedWriter):
    """A file that is summed and synced as it is written, which leaves little for its end."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path, "w"))
        self.path, self.unsynced = path, 0
        self.digest: Any = hashlib.sha256()
        self.syncer = ThreadPoolExecutor(1, "tokenloom-sync")
        self.sync: Future[None] | None = None

    def write(self, data: Any) -> int:
        size = super().write(data)
        if self.digest:
            self.digest.update(data)
        self.unsynced += size
        if self.unsynced >= _SYNC_BYTES and (self.sync is None or self.sync.done()):
            self._await_sync()
            self.sync, self.unsynced = self.syncer.submit(os.fsync, self.fileno()), 0
        return size

    def _await_sync(self) -> None:
        # The system reports a failed write to one sync only, so none's outcome may be dropped.
        if self.sync:
            self.sync.result()

    def seek(self, *place: Any) -> int:
        self.digest = None  # The running sum is no longer the file's.
        return super().seek(*place)

    def finish(self) -> str:
        """Make the file durable, and return its checksum."""
        self.flush()
        os.fsync(self.fileno())
        self._await_sync()
        return str(self.digest.hexdigest()) if self.digest else checksum(self.path)

    def __exit__(self, *exception: Any) -> None:
        self.syncer.shutdown()  # Its sync needs the file open.
        super().__exit__(*exception)


def is_intact(shard: Shard) -> bool:
    """Whether the shard's files are there, as they were written."""
    with file_errors(shard.files[0]):
        present = all(path.is_file() for path in shard.files)
        return present and tuple(map(checksum, shard.files)) == shard.sha256


@dataclass(frozen=True)
class Layout:
    """Where and how a job writes its shards."""

    folder: Path
    format: str
    dtype: str
    is_chat: bool
    shape: RowShape | None

    def _writer(self, files: list[BinaryIO]) -> Raw | JoinedRows:
        if not self.is_chat:
            writer = FORMATS[self.format](files, self.dtype)
            return JoinedRows(writer, self.shape) if self.shape else writer
        if self.shape:
            return PackedConversations(files, self.dtype, self.shape)
        return Conversations(files, self.dtype)

    def write(self, number: int, parts: Iterable[Documents]) -> Shard:
        """Write one shard under its partial names. After a failure, they are gone."""
        suffixes = FORMATS[self.format].suffixes
        paths = tuple(self.folder / f"shard-{number:06}{suffix}" for suffix in suffixes)
        documents = tokens = 0
        try:
            with file_errors(partial(paths[0])), contextlib.ExitStack() as stack:
                files = [stack.enter_context(_Output(partial(path))) for path in paths]
                writer = self._writer(list(files))
                stack.callback(writer.abandon)
                for ids, lengths in parts:
                    writer.add(ids, lengths)
                    documents, tokens = documents + len(lengths), tokens + len(ids)
                writer.finish()
                digests = tuple(file.finish() for file in files)
        except BaseException:
            for path in paths:
                with contextlib.suppress(OSError):
                    partial(path).unlink()
            raise
        return Shard(paths, digests, documents, tokens, writer.rows)
