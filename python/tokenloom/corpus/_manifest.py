"""A packing job's record of itself on disk: a journal while it runs, and then a manifest.

A journal has a line that describes the job, and then one for each shard. A manifest says nothing
that depends on how the job ran, such as the size of its chunks or where it was stopped.
"""

from __future__ import annotations

import bisect
import contextlib
import errno
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .. import errors
from .._reader.files import JOURNAL, MANIFEST
from .._reader.records import BadRecord
from ._cutting import Cut, Position, TooLong
from ._extras import Extra
from ._job import Job, Stamp
from ._shards import TRAIN, VALIDATION, Shard, partial

FORMAT = {"format": "tokenloom-pack", "version": 1}
#: The lists of records that are in no shard.
_LEFT_OUT = {"skipped": BadRecord, "too_long": TooLong}


class Entry(NamedTuple):
    """A shard, and the stretch of the corpus that it holds."""

    shard: Shard
    cut: Cut


class Record(NamedTuple):
    """A job and its shards so far, as a manifest or a journal has them."""

    job: Job
    entries: list[Entry]
    is_finished: bool
    #: The files beside the shards, by their role.
    extras: dict[str, Extra]
    #: The type of an id, which only a manifest has.
    dtype: str | None = None


def in_the_way(path: Path) -> errors.FileError:
    reason = "Choose another output folder, or move this file, which is not the job's own"
    return errors.file_error(FileExistsError(errno.EEXIST, reason, str(path)))


def read(place: Path, folder: Path) -> Record | None:
    """The record that lies in `place`, of shards that belong in `folder`."""
    is_finished = (place / MANIFEST).exists()
    path = place / (MANIFEST if is_finished else JOURNAL)
    if not path.exists():
        return None
    try:
        content = path.read_bytes()
        # Whatever follows a journal's last newline is an entry that was cut off.
        head, *lines = map(json.loads, [content] if is_finished else content.split(b"\n")[:-1])
        if head["format"] != FORMAT["format"]:
            raise in_the_way(path)
        if head["version"] != FORMAT["version"]:
            raise errors.FileError(f"{path} is from a later version of Tokenloom")
        job = _read_job(head, path.stat().st_mtime_ns)
        lines = _as_journal_lines(head, job) if is_finished else lines
        entries = [_read_entry(line, folder) for line in lines]
        extras = {role: Extra.from_record(each) for role, each in head.get("extras", {}).items()}
        return Record(job, entries, is_finished, extras, head.get("dtype"))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise in_the_way(path) from None


def _read_job(head: dict[str, Any], written_ns: int) -> Job:
    inputs = [_read_stamp(input, written_ns) for input in head["inputs"]]
    return Job(head.get("written_by"), head["tokenizer"], head["options"], inputs)


def _read_stamp(input: dict[str, Any], written_ns: int) -> Stamp:
    changed = input.get("ctime_ns", written_ns)
    if "ctime_ns" not in input:
        # Version 0.1.0 did not record it. A file that is older than the record is as it was then.
        with contextlib.suppress(OSError):
            changed = min(changed, os.stat(input["path"]).st_ctime_ns)
    return Stamp(input["path"], input["bytes"], input["mtime_ns"], changed)


def _read_entry(line: dict[str, Any], folder: Path) -> Entry:
    shard = Shard._from_record(line["shard"], folder)
    left_out = [kind(**record) for key, kind in _LEFT_OUT.items() for record in line.get(key, [])]
    cut = Cut(shard.documents, line.get("text_checksum"), Position(*line["next"]), left_out)
    return Entry(shard, cut)


def _as_journal_lines(manifest: dict[str, Any], job: Job) -> list[dict[str, Any]]:
    lines = []
    for shard in manifest["shards"] + manifest.get(VALIDATION, {}).get("shards", []):
        place = shard.get("next", {"input": len(job.inputs), "document": 0})
        following = Position(place["input"], skip=place["document"], taken=place.get("token", 0))
        lines.append(shard | {"shard": shard, "next": following})
    ends = [line["next"].input for line in lines]
    for key in _LEFT_OUT:
        for input, record in _with_inputs(manifest.get(key, []), job):
            line = lines[bisect.bisect_right(ends, input, hi=len(ends) - 1)]
            line.setdefault(key, []).append(record)
    return lines


def _with_inputs(skipped: list[dict[str, Any]], job: Job) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each bad record, with the number of its input. A file may be an input more than once."""
    input, line = 0, 0
    for record in skipped:
        while input < len(job.inputs) and (
            job.inputs[input].path != record["path"] or record["line"] <= line
        ):
            input, line = input + 1, 0
        line = record["line"]
        yield input, record


def start_journal(place: Path, job: Job, entries: list[Entry], extras: dict[str, Extra]) -> None:
    """Replace the journal with one that has these entries."""
    _replace(place / JOURNAL, [json.dumps(_head(job, extras)) + "\n", *map(_journal_line, entries)])


def extend_journal(place: Path, entry: Entry) -> None:
    _write(place / JOURNAL, "a", [_journal_line(entry)])


def write_manifest(place: Path, record: Record) -> None:
    job, entries = record.job, record.entries
    manifest = _head(job, record.extras) | {"dtype": record.dtype} | _split(entries, TRAIN)
    if job.options.get("validation"):
        manifest[VALIDATION] = _split(entries, VALIDATION)
    manifest |= _left_out([entry.cut for entry in entries])
    _replace(place / MANIFEST, [json.dumps(manifest, indent=2), "\n"])


def _split(entries: list[Entry], split: str) -> dict[str, Any]:
    entries, shards = [entry for entry in entries if entry.shard.split == split], []
    for shard, cut in entries:
        place_in_corpus = {"input": cut.following.input, "document": cut.following.document}
        place_in_corpus |= {"token": cut.following.taken} if cut.following.taken else {}
        shards.append(shard._record() | {"text_checksum": cut.checksum, "next": place_in_corpus})
    return {
        "documents": sum(entry.shard.documents for entry in entries),
        "tokens": sum(entry.shard.tokens for entry in entries),
        "shards": shards,
    }


def _left_out(cuts: list[Cut]) -> dict[str, Any]:
    return {
        key: [each._asdict() for cut in cuts for each in getattr(cut, key)] for key in _LEFT_OUT
    }


def _head(job: Job, extras: dict[str, Extra]) -> dict[str, Any]:
    return {
        **FORMAT,
        **vars(job),
        "inputs": [input._asdict() for input in job.inputs],
        "extras": {role: extra._asdict() for role, extra in extras.items()},
    }


def _journal_line(entry: Entry) -> str:
    shard, cut = entry
    line = {
        "shard": shard._record(),
        "text_checksum": cut.checksum,
        "next": cut.following,
        **_left_out([cut]),
    }
    return json.dumps(line) + "\n"


def _write(path: Path, mode: str, text: Iterable[str]) -> None:
    with path.open(mode, encoding="utf-8", newline="\n") as file:
        file.writelines(text)
        file.flush()
        os.fsync(file.fileno())


def _replace(path: Path, text: Iterable[str]) -> None:
    _write(partial(path), "w", text)
    partial(path).replace(path)
