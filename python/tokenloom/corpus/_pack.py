"""Turns a corpus into shards of ids.

    files ▶ chunks ▶ encode (workers) ▶ cut into shards (here) ▶ write (workers) ▶ record (here)

Shards are cut by the documents' lengths alone. So neither the size of a chunk, nor who encodes it,
nor where an earlier run stopped can change a byte of them.
"""

from __future__ import annotations

import collections
import contextlib
import hashlib
import itertools
import operator
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import _arguments, errors
from .._arguments import StrPath
from .._buffers import read_bytes
from .._native import lib
from . import _encoding, _ledger
from ._encoding import ChunkEncoder, Summary
from ._files import STANDARD_INPUT, Inputs, absolute, find_files_except
from ._formats import FORMATS, INT32_MAX
from ._ledger import Entry, Ledger, Position
from ._reading import file_errors
from ._records import BadRecord, LineCounter, Reading, Span
from ._shards import Layout, Shard
from ._workers import Part, Threads, Workers

if TYPE_CHECKING:
    from .._tokenizer import Tokenizer
    from ..implementations import BaseTokenizer

#: A text file this large is more likely to hold a document on each line than to be one.
_LARGE_DOCUMENT = 64 << 20


@dataclass(frozen=True)
class PackProgress:
    """How far a job is, earlier runs included. Bytes are those of the input files on disk."""

    bytes_done: int
    bytes_total: int
    documents: int
    tokens: int
    shards: int


@dataclass(frozen=True)
class PackResult:
    """A finished job. The first `resumed_shards` of its `shards` come from an earlier run."""

    manifest: Path
    shards: list[Shard]
    dtype: str
    skipped: list[BadRecord]
    resumed_shards: int

    @property
    def documents(self) -> int:
        """The number of documents in all shards."""
        return sum(shard.documents for shard in self.shards)

    @property
    def tokens(self) -> int:
        """The number of tokens in all shards, `bos` and `eos` included."""
        return sum(shard.tokens for shard in self.shards)

    def to_dict(self) -> dict[str, Any]:
        """The same facts, ready for `json.dumps`."""
        return {
            "manifest": str(self.manifest),
            "dtype": self.dtype,
            "documents": self.documents,
            "tokens": self.tokens,
            "shards": [shard._record() for shard in self.shards],
            "resumed_shards": self.resumed_shards,
            "skipped": [record._asdict() for record in self.skipped],
        }

    def __repr__(self) -> str:
        return (
            f"PackResult(documents={self.documents}, tokens={self.tokens}, dtype={self.dtype!r}, "
            f"shards={len(self.shards)}, skipped={len(self.skipped)})"
        )


def pack(
    tokenizer: Tokenizer | BaseTokenizer,
    inputs: Inputs,
    output: StrPath,
    *,
    format: str = "raw",
    field: str = "text",
    input_format: str | None = None,
    split: str = "file",
    encoding: str = "utf-8",
    bos: str | int | None = None,
    eos: str | int | None = None,
    shard_tokens: int = 100_000_000,
    allow_special: bool = False,
    skip_bad: bool = False,
    overwrite: bool = False,
    ray: bool | str = False,
    progress: Callable[[PackProgress], None] | None = None,
) -> PackResult:
    """Encode a corpus into shards of ids, in its order, and write a manifest of them.

    If the job is stopped, the same call goes on after its last whole shard. The tokenizer's
    post-processor, padding and truncation are not used.

    Args:
        inputs: Files, folders or globs. `read_documents` describes them, and the four options
            from `field` to `encoding`.
        output: The folder for the shards. Other files in it are never touched.
        format: "raw", "llmc", "megatron" or "parquet".
        bos: A token, or its id, to put before each document.
        eos: One to put after each.
        shard_tokens: The most tokens in a shard. A longer document gets one to itself.
        allow_special: Whether a special token's text in a document becomes that token.
        skip_bad: List the records that hold no document, rather than stop at the first.
        overwrite: Delete the shards of an earlier job in `output`, and start afresh.
        ray: True to run on Ray, which starts locally unless it is running; or a cluster's address.
        progress: Is called after every few megabytes.
    """
    tokenizer = _encoding.unwrap(tokenizer)
    reading = Reading(field, input_format, split, encoding)
    options: dict[str, Any] = asdict(reading) | {
        "format": _arguments.choice(format, "format", FORMATS),
        "bos": _encoding.id_of(tokenizer, bos, "bos"),
        "eos": _encoding.id_of(tokenizer, eos, "eos"),
        "shard_tokens": _shard_size(shard_tokens, format),
        "allow_special": _arguments.flag(allow_special, "allow_special"),
        "skip_bad": _arguments.flag(skip_bad, "skip_bad"),
    }
    if getattr(tokenizer.model, "dropout", None) or getattr(tokenizer.model, "alpha", None):
        raise errors.OptionError("a job must be repeatable: unset the model's dropout or alpha")
    folder = Path(os.path.abspath(os.fsdecode(_arguments.path(output, "output"))))
    files = _input_files(inputs, input_format, folder)
    with ThreadPoolExecutor(1) as aside:
        fingerprint = aside.submit(_fingerprint, tokenizer)
        layout = Layout(folder, format, FORMATS[format].dtype_for(tokenizer._highest_id()))
        prepared = _encoding.for_documents(tokenizer, options["bos"], options["eos"], allow_special)
        described = [*map(_describe, files)]
    job = {"tokenizer": fingerprint.result(), "options": options, "inputs": described}
    _warn_of_large_documents(described, reading)

    with file_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _ledger.exclusive(folder), _workers(ray) as workers:
            ledger = Ledger(folder, job)
            ledger.open(_arguments.flag(overwrite, "overwrite"), workers.check)
            resumed = len(ledger.entries)
            if not ledger.is_finished:
                run = _Run(ledger, files, progress or (lambda _: None))
                run.finish(workers, reading, ChunkEncoder(prepared, layout.dtype), layout)
    shards = [entry.shard for entry in ledger.entries]
    skipped = [record for entry in ledger.entries for record in entry.skipped]
    return PackResult(ledger.manifest, shards, layout.dtype, skipped, resumed)


def _shard_size(tokens: object, format: str) -> int:
    size = _arguments.integer(tokens, "shard_tokens")
    if size < 1:
        raise errors.OptionError(f"shard_tokens must be at least 1, not {size}")
    if format == "llmc" and size > INT32_MAX:
        raise errors.OptionError(f"an llmc shard holds at most {INT32_MAX} tokens, not {size}")
    return min(size, 1 << 62)


def _input_files(inputs: Inputs, input_format: str | None, folder: Path) -> list[Path]:
    """The corpus. The output folder may lie inside it, and must not feed the job's next run."""

    def is_output(path: Path) -> bool:
        return _ledger.is_job_file(path.name) and path.parent.resolve() == folder.resolve()

    files = find_files_except(inputs, input_format, is_output)
    for path in filter(is_output, files):
        raise errors.OptionError(f"{path} is both an input and an output: choose another folder")
    return [*map(absolute, files)]


def _fingerprint(tokenizer: Tokenizer) -> dict[str, Any]:
    # These are the bytes of `to_str()`, without the time that a str of megabytes takes.
    saved = read_bytes(lib.tl_tokenizer_to_json, tokenizer._handle, False)
    return {"sha256": hashlib.sha256(saved).hexdigest()}


def _describe(path: Path) -> dict[str, Any]:
    # A pipe is never the same twice, so it counts as changed just now.
    size, changed = 0, time.time_ns()
    if path != STANDARD_INPUT:
        with file_errors(path):
            if stat.S_ISREG((status := path.stat()).st_mode):
                size, changed = status.st_size, status.st_mtime_ns
    return {"path": str(path), "bytes": size, "mtime_ns": changed}


def _warn_of_large_documents(inputs: list[dict[str, Any]], reading: Reading) -> None:
    for path in (Path(input["path"]) for input in inputs if input["bytes"] > _LARGE_DOCUMENT):
        if reading.is_one_document(path):
            errors.warn(
                f"{path} is taken as one document, and held in memory whole; "
                "if each line is a document, split it by line"
            )
            return


def _workers(ray: bool | str) -> contextlib.AbstractContextManager[Workers]:
    if not isinstance(ray, str) and not _arguments.flag(ray, "ray"):
        return contextlib.nullcontext(Threads())
    from ._cluster import connected

    return connected(ray if isinstance(ray, str) else None)


class _Run:
    """Takes a job from wherever its ledger stands to its end."""

    def __init__(
        self, ledger: Ledger, files: list[Path], progress: Callable[[PackProgress], None]
    ) -> None:
        self.ledger, self.files, self.progress = ledger, files, progress
        self.start = ledger.entries[-1].following if ledger.entries else Position()
        self.documents = sum(entry.shard.documents for entry in ledger.entries)
        self.tokens = sum(entry.shard.tokens for entry in ledger.entries)
        sizes = (input["bytes"] for input in ledger.job["inputs"])
        self.bytes_before = [*itertools.accumulate(sizes, initial=0)]
        #: For each shard that is cut and not yet recorded, the rest of its `Entry`.
        self.cuts: collections.deque[tuple[Position, list[BadRecord]]] = collections.deque()

    def finish(
        self, workers: Workers, reading: Reading, encoder: ChunkEncoder, layout: Layout
    ) -> None:
        first, offset = self.start.input, self.start.offset
        spans = [
            Span(index, path, offset if index == first else 0)
            for index, path in enumerate(self.files[first:], first)
        ]
        with contextlib.closing(workers.encode(spans, reading, encoder)) as chunks:
            groups = itertools.groupby(self._parts(chunks), operator.itemgetter(0))
            shards = ((number, (part for _, part in parts)) for number, parts in groups)
            for shard in workers.write(layout, shards):
                self.ledger.commit(Entry(shard, *self.cuts.popleft()))
        for path, before in zip(self.files, self.ledger.job["inputs"], strict=True):
            if before["bytes"] and _describe(path) != before:
                raise errors.CorpusError(f"{path} changed while the job ran")
        totals = {"dtype": layout.dtype, "documents": self.documents, "tokens": self.tokens}
        self.ledger.finish(totals)
        self._report(self.bytes_before[-1])

    def _parts(self, chunks: Iterable[tuple[Summary, Any]]) -> Iterator[tuple[int, Part]]:
        """Each run of documents, with the number of the shard that it goes to."""
        options, skip = self.ledger.job["options"], self.start.skip
        number, room, is_empty = len(self.ledger.entries), options["shard_tokens"], True
        skipped: list[BadRecord] = []
        on_bad = skipped.append if options["skip_bad"] else None
        lines = LineCounter(on_bad, self.start.input, self.start.line)
        for summary, chunk in chunks:
            # A later run reads this chunk again, and finds its bad records again.
            earlier = len(skipped)
            line = lines.advance(summary.span, summary.lines, summary.faults)
            ends = summary.lengths.cumsum()
            done = min(skip, len(ends))
            skip -= done
            while done < len(ends):
                before = int(ends[done - 1]) if done else 0
                fitting = int(ends.searchsorted(before + room, "right"))
                if fitting <= done and not is_empty:
                    position = Position(summary.span.input, summary.offset, line, done)
                    self.cuts.append((position, skipped[:earlier]))
                    del skipped[:earlier]
                    number, room, is_empty, earlier = number + 1, options["shard_tokens"], True, 0
                    continue
                stop = max(fitting, done + 1)
                tokens = int(ends[stop - 1]) - before
                self.documents, self.tokens = self.documents + stop - done, self.tokens + tokens
                yield number, Part(chunk, slice(done, stop))
                room, is_empty, done = room - tokens, False, stop
            self._report(self.bytes_before[summary.span.input] + summary.extent.stop)
        if not self.documents:
            first = f"; its first record is bad: {skipped[0]}" if skipped else ""
            raise errors.CorpusError(f"the corpus has no documents{first}")
        self.cuts.append((Position(len(self.files)), skipped))

    def _report(self, bytes_done: int) -> None:
        total, shards = self.bytes_before[-1], len(self.ledger.entries)
        self.progress(PackProgress(bytes_done, total, self.documents, self.tokens, shards))
