"""A packing job's record of itself, which is what lets it stop anywhere and go on.

A running job appends to a journal: first a line that describes the job, then one for each shard.
A shard is recorded before it gets its final name, so every file with such a name is either in the
record or someone else's. At the end, the manifest takes the journal's place.
"""

from __future__ import annotations

import contextlib
import errno
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .. import errors
from ._records import BadRecord
from ._shards import SHARD_NAME, Shard, partial

MANIFEST, JOURNAL = "manifest.json", "manifest.journal"
FORMAT = {"format": "tokenloom-pack", "version": 1}
_JOB_KEYS = ("tokenizer", "options", "inputs")


class Position(NamedTuple):
    """A document of the corpus: the one after `skip` others, from an offset and line of a file."""

    input: int = 0
    offset: int = 0
    line: int = 1
    skip: int = 0


class Entry(NamedTuple):
    """A shard, where the next one starts, and the bad records up to that position's line."""

    shard: Shard
    following: Position
    skipped: list[BadRecord]


def is_job_file(name: str) -> bool:
    """Whether a job might write a file of this name."""
    return name.removesuffix(".partial") in (MANIFEST, JOURNAL) or bool(SHARD_NAME.fullmatch(name))


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other jobs out of the folder. The lock ends with the process, however that ends."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise errors.FileError(errno.EBUSY, "Another job is writing to", str(folder)) from None
        except OSError:
            pass  # Some network file systems have no locks, and jobs must still run there.
        yield
    finally:
        os.close(descriptor)


class Ledger:
    """What is done in one output folder, for the job that `job` describes."""

    def __init__(self, folder: Path, job: dict[str, Any]) -> None:
        self.folder, self.job = folder, job
        self.manifest, self.journal = folder / MANIFEST, folder / JOURNAL
        self.entries: list[Entry] = []
        self.is_finished = False

    def open(self, overwrite: bool, check: Callable[[list[Shard]], Iterable[bool]]) -> None:
        """Take over the sound part of an earlier run, and clear away the rest of it."""
        earlier, entries, finished = self._read()
        recorded = {path.name for entry in entries for path in entry.shard.files}
        present = sorted(filter(is_job_file, os.listdir(self.folder)))
        for name in present:
            if name.startswith("shard-") and name not in recorded:
                is_ours = earlier is not None and not finished and name.endswith(".partial")
                if not is_ours:
                    raise _in_the_way(self.folder / name)

        if earlier is None or overwrite:
            entries = []
        elif entries and (change := _change(earlier, self.job, entries)):
            raise errors.OptionError(
                f"{self.folder} holds the shards of another job: {change}. Choose another folder, "
                "or overwrite them"
            )
        for entry, is_intact in zip(entries, check([e.shard for e in entries]), strict=True):
            if not is_intact:
                errors.warn(f"{entry.shard.files[0]} is missing or changed, and is written again")
                break
            self.entries.append(entry)
        self.is_finished = finished and bool(entries) and self.entries == entries
        if finished and not self.is_finished:
            self.entries = []  # Only a journal says where in the corpus each shard starts.

        if self.is_finished:
            self.journal.unlink(missing_ok=True)
            return
        # Files go before the record of them does.
        kept = {path.name for entry in self.entries for path in entry.shard.files}
        for name in present:
            if name.startswith("shard-") and name not in kept:
                (self.folder / name).unlink()
        self.manifest.unlink(missing_ok=True)
        _replace(self.journal, map(_line, [FORMAT | self.job, *map(_record, self.entries)]))

    def _read(self) -> tuple[dict[str, Any] | None, list[Entry], bool]:
        """The earlier job's description, its shards, and whether it finished."""
        finished = self.manifest.exists()
        path = self.manifest if finished else self.journal
        if not path.exists():
            return None, [], False
        try:
            if finished:
                head = json.loads(path.read_bytes())
                records = [{"shard": shard, "next": [], "skipped": []} for shard in head["shards"]]
                records[-1]["skipped"] = head["skipped"]
            else:
                # Whatever follows the last newline is an entry that was cut off.
                head, *records = map(json.loads, path.read_bytes().split(b"\n")[:-1])
            if head["format"] != FORMAT["format"]:
                raise _in_the_way(path)
            if head["version"] != FORMAT["version"]:
                raise errors.FileError(f"{path} is from a later version of Tokenloom")
            return {key: head[key] for key in _JOB_KEYS}, [*map(self._entry, records)], finished
        except (ValueError, LookupError, TypeError):
            raise _in_the_way(path) from None

    def _entry(self, record: dict[str, Any]) -> Entry:
        shard = Shard._from_record(record["shard"], self.folder)
        return Entry(shard, Position(*record["next"]), [BadRecord(**r) for r in record["skipped"]])

    def commit(self, entry: Entry) -> None:
        """Record a shard that is written, and give its files their final names."""
        for path in filter(os.path.lexists, entry.shard.files):
            raise _in_the_way(path)
        _write(self.journal, "a", [_line(_record(entry))])
        for path in entry.shard.files:
            partial(path).rename(path)
        self.entries.append(entry)

    def finish(self, totals: dict[str, Any]) -> None:
        """Write the manifest."""
        if os.path.lexists(self.manifest):
            raise _in_the_way(self.manifest)
        shards = [entry.shard._record() for entry in self.entries]
        skipped = [record._asdict() for entry in self.entries for record in entry.skipped]
        manifest = FORMAT | self.job | totals | {"shards": shards, "skipped": skipped}
        _replace(self.manifest, [json.dumps(manifest, indent=2), "\n"])
        self.journal.unlink()


def _in_the_way(path: Path) -> errors.FileError:
    reason = "Choose another output folder, or move this file, which is not the job's own"
    return errors.file_error(FileExistsError(errno.EEXIST, reason, str(path)))


def _change(earlier: dict[str, Any], job: dict[str, Any], entries: list[Entry]) -> str | None:
    """The first difference between two jobs that could change the shards."""
    if earlier["tokenizer"] != job["tokenizer"]:
        return "the tokenizer was different"
    # A job that a bad record stopped can go on with `skip_bad`.
    lenient = set() if any(entry.skipped for entry in entries) else {"skip_bad"}
    for name, value in job["options"].items():
        if (before := earlier["options"].get(name)) != value and name not in lenient:
            return f"{name} was {before!r}, and is now {value!r}"
    for before, now in zip(earlier["inputs"], job["inputs"], strict=False):
        if before["path"] != now["path"]:
            return f"it read {before['path']} where this one reads {now['path']}"
        if before != now:
            return f"{now['path']} has changed since"
    if len(earlier["inputs"]) != len(job["inputs"]):
        return f"it had {len(earlier['inputs'])} input files, not {len(job['inputs'])}"
    return None


def _record(entry: Entry) -> dict[str, Any]:
    skipped = [record._asdict() for record in entry.skipped]
    return {"shard": entry.shard._record(), "next": entry.following, "skipped": skipped}


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record) + "\n"


def _write(path: Path, mode: str, text: Iterable[str]) -> None:
    with path.open(mode, encoding="utf-8", newline="\n") as file:
        file.writelines(text)
        file.flush()
        os.fsync(file.fileno())


def _replace(path: Path, text: Iterable[str]) -> None:
    _write(partial(path), "w", text)
    partial(path).replace(path)
