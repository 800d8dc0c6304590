"""A shard's files. They carry a `.partial` suffix until they are whole, durable and recorded."""

import contextlib
import hashlib
import io
import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from .._reader.documents import file_errors
from .._reader.files import SHARD_NAME
from ._ends import EndsWriter, Marks
from ._formats import FORMATS, Raw
from ._rows import Conversations, JoinedRows, PackedConversations, RowShape

if TYPE_CHECKING:
    from numpy.typing import NDArray

TRAIN, VALIDATION = "train", "validation"
#: A file is synced in the background once this much more is written, unless it is being synced.
_SYNC_BYTES = 2 << 20
#: An array of this size is summed on another thread, while this one writes.
_SUM_ASIDE_BYTES = 256 << 10


class Documents(NamedTuple):
    """Encoded documents: their ids end to end, and how many each has.

    In a conversation, an id that the assistant did not generate is held as its complement, `~id`.
    """

    ids: "NDArray[Any]"
    lengths: "NDArray[Any]"
    #: Of each one's text, or of a conversation's ids.
    checksums: "NDArray[Any]"
    #: The number of the first, in the corpus. Only a `Part` knows it.
    first: int = 0


class Part(NamedTuple):
    """Some tokens of an encoded chunk, and the documents that end among them."""

    #: What `Workers.encode` gave for the chunk.
    chunk: Any
    documents: slice
    tokens: slice
    #: The number of its first document, in the corpus.
    first: int = 0

    def of(self, chunk: Documents) -> Documents:
        lengths, checksums = chunk.lengths[self.documents], chunk.checksums[self.documents]
        return Documents(chunk.ids[self.tokens], lengths, checksums, self.first)


@dataclass(frozen=True)
class Shard:
    """One finished shard. `sha256` has the checksum of each of its `files`.

    `rows` is None unless they have one length. `tokens` never counts padding. `ends` is the file
    that says where its documents end, if neither the format nor a token does.
    """

    __module__ = "tokenloom.corpus"

    files: tuple[Path, ...]
    sha256: tuple[str, ...]
    documents: int
    tokens: int
    rows: int | None = None
    ends: Path | None = None
    ends_sha256: str | None = None

    @property
    def split(self) -> str:
        """Whether the shard is for "train" or for "validation"."""
        return VALIDATION if self.files[0].name.startswith(VALIDATION) else TRAIN

    def _sums(self) -> dict[Path, str | None]:
        """All that it has on disk, with checksums."""
        ends = {self.ends: self.ends_sha256} if self.ends else {}
        return {**dict(zip(self.files, self.sha256, strict=True)), **ends}

    def _moved(self, folder: Path) -> "Shard":
        files = tuple(folder / path.name for path in self.files)
        return replace(self, files=files, ends=self.ends and folder / self.ends.name)

    def _record(self) -> dict[str, Any]:
        pairs = zip(self.files, self.sha256, strict=True)
        files = [{"name": path.name, "sha256": digest} for path, digest in pairs]
        rows = {} if self.rows is None else {"rows": self.rows}
        ends = {"ends": {"name": self.ends.name, "sha256": self.ends_sha256}} if self.ends else {}
        return {"files": files, **ends, "documents": self.documents, "tokens": self.tokens, **rows}

    @classmethod
    def _from_record(cls, record: dict[str, Any], folder: Path) -> "Shard":
        names, ends = [file["name"] for file in record["files"]], record.get("ends")
        # A job deletes what its records name, so a record must not be able to name anything else.
        if not names or not all(
            map(SHARD_NAME.fullmatch, [*names, ends["name"]] if ends else names)
        ):
            raise ValueError(f"{names} are not the names of shards")
        digests = tuple(file["sha256"] for file in record["files"])
        files = tuple(folder / name for name in names)
        shard = cls(files, digests, record["documents"], record["tokens"], record.get("rows"))
        return (
            replace(shard, ends=folder / ends["name"], ends_sha256=ends["sha256"])
            if ends
            else shard
        )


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

    def __init__(self, path: Path, is_durable: bool) -> None:
        super().__init__(io.FileIO(path, "w"))
        self.path, self.is_durable, self.unsynced = path, is_durable, 0
        self.digest: Any = hashlib.sha256()
        self.helpers = ThreadPoolExecutor(2, "tokenloom-output")
        self.sync: Future[None] | None = None
        self.sum: Future[None] | None = None

    def write(self, data: Any) -> int:
        if self.digest:
            self._add_to_sum(data)
        size = super().write(data)
        self.unsynced += size
        is_due = self.is_durable and self.unsynced >= _SYNC_BYTES
        if is_due and (self.sync is None or self.sync.done()):
            self._await_sync()
            self.sync, self.unsynced = self.helpers.submit(os.fsync, self.fileno()), 0
        return size

    def _add_to_sum(self, data: Any) -> None:
        self._await_sum()
        # Our writers pass views of arrays that they never change. PyArrow may reuse its buffers.
        if isinstance(data, memoryview) and data.nbytes >= _SUM_ASIDE_BYTES:
            self.sum = self.helpers.submit(self.digest.update, data)
        else:
            self.digest.update(data)

    def _await_sum(self) -> None:
        if self.sum:
            self.sum.result()

    def _await_sync(self) -> None:
        # The system reports a failed write to one sync only, so none's outcome may be dropped.
        if self.sync:
            self.sync.result()

    def seek(self, *place: Any) -> int:
        self.digest = None  # The running sum is no longer the file's.
        return super().seek(*place)

    def finish(self) -> str:
        """Put the file on disk, and return its checksum."""
        self.flush()
        if self.is_durable:
            os.fsync(self.fileno())
        self._await_sync()
        self._await_sum()
        return str(self.digest.hexdigest()) if self.digest else checksum(self.path)

    def __exit__(self, *exception: Any) -> None:
        self.helpers.shutdown()  # A sync needs the file open.
        super().__exit__(*exception)


class ShardFiles(contextlib.ExitStack):
    """The files of one shard, under their partial names. After a failure, they are gone."""

    def __init__(self, first: Path, is_durable: bool = True) -> None:
        super().__init__()
        self.files: dict[Path, _Output] = {}
        self.is_durable = is_durable
        self.enter_context(file_errors(partial(first)))

    def open(self, path: Path) -> BinaryIO:
        def remove_after(failure: type[BaseException] | None, *_: object) -> None:
            if failure:
                with contextlib.suppress(OSError):
                    partial(path).unlink()

        self.push(remove_after)
        self.files[path] = self.enter_context(_Output(partial(path), self.is_durable))
        return self.files[path]

    def finish(self) -> dict[Path, str]:
        """Each file's checksum."""
        return {path: file.finish() for path, file in self.files.items()}


def is_intact(shard: Shard) -> bool:
    """Whether the shard's files are there, as they were written."""
    with file_errors(shard.files[0]):
        return all(path.is_file() and checksum(path) == it for path, it in shard._sums().items())


@dataclass(frozen=True)
class Layout:
    """Where and how a job writes its shards."""

    folder: Path
    format: str
    dtype: str
    is_chat: bool = False
    shape: RowShape | None = None
    marks: Marks = field(default_factory=Marks)
    split: str = TRAIN
    #: The number that the job has for the split's first shard. Their names count from 0.
    first_number: int = 0

    def _writer(self, files: list[BinaryIO]) -> Raw | JoinedRows:
        if not self.is_chat:
            writer = FORMATS[self.format](files, self.dtype)
            return JoinedRows(writer, self.shape) if self.shape else writer
        if self.shape:
            return PackedConversations(files, self.dtype, self.shape)
        return Conversations(files, self.dtype)

    def write(self, number: int, parts: Iterable[Documents]) -> Shard:
        """Write one shard under its partial names."""
        stem = f"{'shard' if self.split == TRAIN else self.split}-{number - self.first_number:06}"
        format, ends_path = FORMATS[self.format], self.folder / f"ends-of-{stem}.u64"
        paths = tuple(self.folder / (stem + suffix) for suffix in format.suffixes)
        ends = None if self.shape or format.keeps_ends else EndsWriter(self.marks)
        documents = tokens = 0
        with ShardFiles(paths[0]) as files:
            writer = self._writer([*map(files.open, paths)])
            files.callback(writer.abandon)
            for part in parts:
                writer.add(part.ids, part.lengths)
                if ends:
                    ends.add(part.ids, part.lengths)
                documents, tokens = documents + len(part.lengths), tokens + len(part.ids)
            writer.finish()
            if ends and ends.is_needed:
                ends.write(files.open(ends_path))
            sums = files.finish()
        shard = Shard(paths, tuple(sums[path] for path in paths), documents, tokens, writer.rows)
        if ends_path in sums:
            return replace(shard, ends=ends_path, ends_sha256=sums[ends_path])
        return shard
