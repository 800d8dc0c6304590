"""Opens the folder of a finished packing job, for reading."""

from __future__ import annotations

import bisect
import errno
import functools
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from .. import errors
from .._checks import arguments
from .._checks.arguments import StrPath
from .._checks.wording import option
from .._native import objects
from .._pretrained.auto import AutoTokenizer
from .._pretrained.config import Config
from .._reader.documents import file_errors
from .._reader.files import JOURNAL, MANIFEST
from .._tokenizer.tokenizer import Tokenizer
from . import _manifest
from ._ends import Marks
from ._extras import Extra
from ._manifest import Record
from ._shard_readers import READERS, Mappings, RawReader, damaged
from ._shards import TRAIN, VALIDATION, Shard, is_intact
from ._workers import Threads

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["Pack", "open"]


def open(folder: StrPath, split: str = "train") -> Pack:
    """Open what `pack` wrote, in any format. Only the manifest is read until ids are asked for.

    Args:
        folder: The output folder of a finished job.
        split: "train", or "validation" if the job set some documents aside.
    """
    return Pack(folder, split)


class Pack:
    """One split of a packed corpus. `pack[i]` is the ids of document `i`, as a NumPy array.

    The array is read-only, and mapped from the shard unless that is Parquet. If the job had a
    `sequence_length`, the items are its rows. A pack can be pickled, as a `DataLoader` does.
    """

    __module__ = "tokenloom.corpus"

    def __init__(self, folder: StrPath, split: str = "train") -> None:
        import numpy

        #: The job's output folder.
        self.folder = Path(os.path.abspath(os.fsdecode(arguments.path(folder, "folder"))))
        #: "train" or "validation".
        self.split = arguments.choice(split, "split", (TRAIN, VALIDATION))
        self._record = record = _read(self.folder)
        options = record.job.options
        if split == VALIDATION and not options.get("validation"):
            raise errors.OptionError(f"{self.folder} was packed without {option('validation')}")
        #: The split's shards, in order.
        self.shards: list[Shard] = [e.shard for e in record.entries if e.shard.split == split]
        #: The tokenizer's name or path when the corpus was packed, if it had one.
        self.tokenizer_name: str | None = record.job.tokenizer.get("name")
        #: The length of every row, or None if documents are whole.
        self.sequence_length: int | None = options.get("sequence_length")
        try:
            #: "raw", "llmc", "megatron" or "parquet".
            self.format: str = options["format"]
            #: The type of an id.
            self.dtype = str(record.dtype)
            facts = numpy.dtype(self.dtype).newbyteorder("<"), self.sequence_length
            shared = *facts, Marks(options["bos"], options["eos"]), Mappings()
            self._readers = [READERS[self.format](shard, *shared) for shard in self.shards]
            self._firsts = [*itertools.accumulate(map(len, self._readers), initial=0)]
        except (LookupError, TypeError, ValueError):
            raise _no_manifest(self.folder) from None

    @property
    def documents(self) -> int:
        """The number of documents, or of conversations. Without rows, that is `len(pack)`."""
        return sum(shard.documents for shard in self.shards)

    @property
    def tokens(self) -> int:
        """The number of tokens, with `bos` and `eos`, and without padding."""
        return sum(shard.tokens for shard in self.shards)

    @functools.cached_property
    def tokenizer(self) -> Tokenizer | None:
        """The folder's copy, as an `AutoTokenizer` if it was one. Version 0.1.0 kept none."""
        extras = self._record.extras
        if "tokenizer" not in extras:
            return None
        saved = self._checked(extras["tokenizer"])
        if "tokenizer_config" not in extras:
            return Tokenizer.from_file(saved)
        tokenizer = AutoTokenizer.from_file(saved)
        config = self._checked(extras["tokenizer_config"]).read_text(encoding="utf-8")
        tokenizer._config = Config(objects.Config.from_json(config))
        return tokenizer

    def __len__(self) -> int:
        return self._firsts[-1]

    @overload
    def __getitem__(self, index: int) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> list[NDArray[Any]]: ...
    def __getitem__(self, index: int | slice) -> NDArray[Any] | list[NDArray[Any]]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self.columns(index)["input_ids"]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[index] for index in range(len(self)))

    def columns(self, index: int) -> dict[str, NDArray[Any]]:
        """All that is stored for an item: `input_ids`, and for conversations `labels` and more."""
        index = arguments.integer(index, "index")
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no item {index} in a pack of {len(self)}")
        index %= len(self)
        number = bisect.bisect_right(self._firsts, index) - 1
        return self._readers[number].columns(index - self._firsts[number])

    def shard_ids(self, number: int) -> NDArray[Any]:
        """All the ids of `shards[number]`, end to end."""
        return self._readers[arguments.integer(number, "number")].ids()

    def verify(self) -> bool:
        """Check the shards of every split, and the tokenizer's copy, against their checksums.

        Returns True, or raises a `CorpusError` that names what is missing or changed.
        """
        shards = [entry.shard for entry in self._record.entries]
        states = zip(shards, Threads().map(is_intact, shards), strict=True)
        if bad := [shard for shard, is_right in states if not is_right]:
            others = f", as are {len(bad) - 1:,} more shards" if bad[1:] else ""
            raise damaged(bad[0].files[0], f"a file of this shard is missing or changed{others}")
        for role, extra in self._record.extras.items():
            if role != "card":
                self._checked(extra)
        return True

    def _checked(self, extra: Extra) -> Path:
        with file_errors(path := self.folder / extra.name):
            if not extra.is_in(self.folder):
                raise damaged(path, "it is missing, or not what the corpus was packed with")
        return path

    def _texts(self, shard: Shard) -> Iterator[NDArray[Any]]:
        """The ids of each item of a shard; or all as one, if nothing shows where they end."""
        reader: RawReader = self._readers[self.shards.index(shard)]
        if not reader.has_boundaries:
            return iter([reader.ids()])
        return (reader.columns(item)["input_ids"] for item in range(len(reader)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.split)

    def __repr__(self) -> str:
        rows = f", rows={len(self)}" if self.sequence_length else ""
        return (
            f"Pack({str(self.folder)!r}, split={self.split!r}, format={self.format!r}, "
            f"documents={self.documents}, tokens={self.tokens}{rows})"
        )


def _read(folder: Path) -> Record:
    with file_errors(folder):
        if MANIFEST not in (names := os.listdir(folder)):
            if JOURNAL in names:
                raise errors.CorpusError(f"the job in {folder} is not finished: run it again")
            reason = f"No pack is here, since there is no {MANIFEST} in"
            raise errors.MissingFileError(errno.ENOENT, reason, str(folder))
        try:
            record = _manifest.read(folder, folder)
        except errors.ExistingFileError:
            record = None
    if record is None:
        raise _no_manifest(folder)
    return record


def _no_manifest(folder: Path) -> errors.FormatError:
    return errors.FormatError(f"{folder / MANIFEST} is damaged, or is not the manifest of a pack")
