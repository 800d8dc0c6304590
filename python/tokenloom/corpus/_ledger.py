"""Keeps a packing job's folder in a state from which the job can go on, wherever it stops.

A shard is recorded before it gets its final name, so every file with such a name is either in the
record or someone else's.

A job works in the folder itself as long as it only adds to an unfinished one. Otherwise it works in
a hidden folder inside, and the earlier output stays whole until the new manifest is written there.
From that moment the new output only has to be moved up, which any later job completes.
"""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn

from .. import errors
from .._checks.wording import either
from .._reader.files import JOURNAL, MANIFEST, SHARD_NAME
from . import _extras, _manifest
from ._cutting import Position
from ._extras import Extra, Extras
from ._manifest import Entry, Record, in_the_way
from ._shards import Shard, is_intact, partial
from ._survey import Survey

STAGING = ".tokenloom-staging"
#: Where a job that reorders its documents keeps them meanwhile.
PILES = ".tokenloom-piles"


@contextlib.contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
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
    """What is done in one output folder, for the job whose corpus `survey` looks at."""

    def __init__(
        self, folder: Path, survey: Survey, overwrite: bool, extras: Extras | None
    ) -> None:
        self.folder, self.staging = folder, folder / STAGING
        self.survey, self.job, self.overwrite = survey, survey.job, overwrite
        self.extras = extras
        #: Where shards are written: `folder` or `staging`.
        self.workplace = folder
        #: The job's shards so far, under the paths that they end up with.
        self.entries: list[Entry] = []
        #: The numbers of those whose files must be written again.
        self.missing: set[int] = set()
        #: How many come from an earlier run.
        self.resumed = 0
        self.is_finished = False
        #: What the folder held at the start.
        self._earlier = Record(self.job, [], is_finished=False, extras={})
        self._has_journal = False
        self._staged: set[str] = set()
        self._intact: dict[Shard, bool] = {}

    def start_of(self, number: int) -> Position:
        """Where in the corpus a shard starts."""
        return self.entries[number - 1].cut.following if number else Position()

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Take over every shard of an earlier run that is still right."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with _exclusive(self.folder):
            try:
                self._open()
                yield
                if self.survey.needs_piles:
                    shutil.rmtree(self.folder / PILES, ignore_errors=True)
            finally:
                if not any((self.staging / name).exists() for name in (JOURNAL, MANIFEST)):
                    shutil.rmtree(self.staging, ignore_errors=True)
        for left in filter(Path.exists, (self.staging, self.folder / PILES)):
            errors.warn(f"{left} holds an unfinished job: delete it, or run that job again")

    def _open(self) -> None:
        _publish(self.staging, self.folder)
        found = _manifest.read(self.folder, self.folder)
        _check_ownership(self.folder, found)
        earlier = self._earlier = found or self._earlier
        if earlier.entries and not self.overwrite:
            if change := self._change(earlier):
                self._refuse(change)
            if self.survey.rules_out(earlier):
                self._refuse(self.job.change_of_inputs(earlier.job, slice(None)))
        if self._is_done_by(earlier):
            self.entries, self.resumed = earlier.entries, len(earlier.entries)
            self.is_finished = True
            (self.folder / JOURNAL).unlink(missing_ok=True)
            return

        staged = _manifest.read(self.staging, self.folder)
        usable = [record for record in (staged, earlier) if record and self._can_build_on(record)]
        furthest = max(usable, key=lambda record: len(self.survey.unchanged(record)), default=None)
        self.entries = self.survey.still_right(furthest) if furthest else []
        self._find_files()
        only_adds = not earlier.is_finished and _shards(self.entries) == _shards(earlier.entries)
        if not only_adds or self._staged or (staged and furthest is staged):
            self.workplace = self.staging
        self.workplace.mkdir(exist_ok=True)
        _delete(self.workplace, [n for n in _shard_names(self.workplace) if n.endswith(".partial")])
        if self.workplace == self.folder:
            self._start_journal()

    def _change(self, record: Record) -> str | None:
        has_skipped = any(entry.cut.skipped for entry in record.entries)
        return self.job.change_of_settings(record.job, has_skipped)

    def _can_build_on(self, record: Record) -> bool:
        # Overwriting is the way to get a later version's ids, should they differ.
        is_outdated = self.overwrite and record.job.written_by != self.job.written_by
        return not is_outdated and not self._change(record)

    def _is_done_by(self, record: Record) -> bool:
        return (
            record.is_finished
            and self._can_build_on(record)
            and self.job.options["skip_bad"] == record.job.options["skip_bad"]
            and self.job.unchanged_inputs(record.job) > len(self.job.inputs)
            and all(self._are_intact(_shards(record.entries)))
            and all(extra.is_in(self.folder) for extra in record.extras.values())
        )

    def _are_intact(self, shards: list[Shard]) -> list[bool]:
        unseen = [shard for shard in shards if shard not in self._intact]
        self._intact.update(zip(unseen, self.survey.workers.map(is_intact, unseen), strict=True))
        return [self._intact[shard] for shard in shards]

    def _find_files(self) -> None:
        """Look for each entry's files in the folder, and then among the staged ones."""
        shards = _shards(self.entries)
        absent = [number for number, is_in in enumerate(self._are_intact(shards)) if not is_in]
        staged = self._are_intact([shards[number]._moved(self.staging) for number in absent])
        for number, is_staged in zip(absent, staged, strict=True):
            files = [*shards[number]._sums()]
            if is_staged:
                self._staged.update(path.name for path in files)
            else:
                errors.warn(f"{files[0]} is missing or changed, and is written again")
                self.missing.add(number)
        self.resumed = len(shards) - len(self.missing)

    def _start_journal(self) -> None:
        extras = self._earlier.extras if self.workplace == self.folder else {}
        _manifest.start_journal(self.workplace, self.job, self.entries, extras)
        if self.workplace == self.staging and not self._has_journal:
            whole = (n for n in _shard_names(self.staging) if not n.endswith(".partial"))
            _delete(self.staging, set(whole) - self._staged)
        self._has_journal = True

    def commit(self, number: int, entry: Entry) -> None:
        """Record a shard that is written in the workplace, and give its files their names."""
        written, entry = (
            [*entry.shard._sums()],
            entry._replace(shard=entry.shard._moved(self.folder)),
        )
        earlier = self._earlier.entries
        self._check_replacement(number, entry)
        # What another job has staged goes only now that this one has come through a whole shard.
        if not self._has_journal:
            self._start_journal()
        if number in self.missing:
            self.missing.remove(number)
            self._mend(number, entry)
        else:
            for path in filter(os.path.lexists, written):
                raise in_the_way(path)
            _manifest.extend_journal(self.workplace, entry)
            self.entries.append(entry)
        is_recorded = number < len(earlier) and earlier[number].shard == entry.shard
        if is_recorded and all(self._are_intact([entry.shard])):
            self.resumed += 1
            _delete(self.workplace, [partial(path).name for path in written])
            return
        for path in written:
            partial(path).replace(path)

    def _mend(self, number: int, entry: Entry) -> None:
        shard, cut = self.entries[number]
        if entry.cut.checksum != cut.checksum:
            raise errors.CorpusError(f"the text of {shard.files[0]} changed while the job ran")
        if entry.shard != shard:  # Parquet's bytes depend on the version of PyArrow.
            self.entries[number] = Entry(entry.shard, cut)
            self._start_journal()

    def _check_replacement(self, number: int, entry: Entry | None) -> None:
        """Refuse, or warn, if the earlier job has another shard in this place. None is the end."""
        job, entries, is_finished, *_ = self._earlier
        if self.overwrite or (number >= len(entries) and not (is_finished and entry)):
            return
        if entry and number < len(entries):
            shard, cut = entries[number]
            is_same = (entry.shard.sha256, entry.shard.documents) == (shard.sha256, shard.documents)
            if is_same or entry.cut.checksum == cut.checksum:
                return
        suspects = self.survey.inputs_between(self.start_of(number), entry and entry.cut.following)
        change = self.job.change_of_inputs(job, suspects)
        if is_finished or self.job.files != job.files or self.job.reads_a_pipe:
            self._refuse(change)
        # The files were edited, so the earlier job can never be finished.
        errors.warn(f"some shards in {self.folder} are out of date, and are replaced: {change}")
        self.overwrite = True

    def _refuse(self, change: str) -> NoReturn:
        if self._has_journal and not self._staged:
            shutil.rmtree(self.staging, ignore_errors=True)
        raise errors.OptionError(
            f"{self.folder} holds the shards of another job: {change}. Choose another folder, "
            + either("or overwrite them", "or pass --overwrite")
        )

    def finish(self, dtype: str) -> None:
        """Write the manifest, and put the shards in the place of any earlier ones."""
        for number, entry in enumerate([*self.entries, None]):
            self._check_replacement(number, entry)
        if not self._has_journal:
            self._start_journal()
        if self.workplace == self.staging:
            _check_ownership(self.folder, _manifest.read(self.folder, self.folder))
        elif os.path.lexists(self.folder / MANIFEST):
            raise in_the_way(self.folder / MANIFEST)
        record = Record(self.job, self.entries, True, self._write_extras(), dtype)
        _manifest.write_manifest(self.workplace, record)
        (self.workplace / JOURNAL).unlink()
        _publish(self.staging, self.folder)

    def _write_extras(self) -> dict[str, Extra]:
        if self.extras is None:
            return {}
        earlier = self._earlier.extras.values()
        files = self.extras.files(_shards(self.entries), self.folder, earlier)
        extras = {role: extra for role, (extra, _) in files.items()}
        if self.workplace == self.folder:  # As a shard is, each is recorded before it has its name.
            _extras.delete(self.folder, earlier)
            _manifest.start_journal(self.folder, self.job, self.entries, extras)
        for extra, content in files.values():
            _extras.write(self.workplace / extra.name, content)
        return extras


def _publish(staging: Path, folder: Path) -> None:
    """If a job has finished in `staging`, move it up. Every step can be taken again."""
    if not (staging / MANIFEST).exists() or not (new := _manifest.read(staging, folder)):
        return
    old = _manifest.read(folder, folder)
    # No reader may find a manifest beside shards that it does not describe.
    if old and (_shards(old.entries), old.extras) != (_shards(new.entries), new.extras):
        _delete(folder, [JOURNAL, MANIFEST])
        _extras.delete(folder, set(old.extras.values()) - set(new.extras.values()))
    names = _names(new.entries) | {extra.name for extra in new.extras.values()}
    for name in names.intersection(os.listdir(staging)):
        (staging / name).replace(folder / name)
    _delete(folder, [*(set(_shard_names(folder)) - names), JOURNAL, partial(Path(JOURNAL)).name])
    _delete(staging, [JOURNAL])
    (staging / MANIFEST).replace(folder / MANIFEST)
    shutil.rmtree(staging)


def _check_ownership(folder: Path, record: Record | None) -> None:
    """Fail if a file has a shard's name, and is not the recorded job's."""
    entries, is_running = (record.entries, not record.is_finished) if record else ([], False)
    recorded = _names(entries)
    for name in _shard_names(folder):
        if name not in recorded and not (is_running and name.endswith(".partial")):
            raise in_the_way(folder / name)


def _shards(entries: list[Entry]) -> list[Shard]:
    return [entry.shard for entry in entries]


def _names(entries: list[Entry]) -> set[str]:
    return {path.name for entry in entries for path in entry.shard._sums()}


def _shard_names(folder: Path) -> list[str]:
    return sorted(filter(SHARD_NAME.fullmatch, os.listdir(folder)))


def _delete(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
