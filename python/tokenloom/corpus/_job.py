"""What a packing job is asked to do, and how that differs from what an earlier one was."""

from __future__ import annotations

import stat
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .._reader.documents import file_errors
from .._reader.files import STANDARD_INPUT


class Stamp(NamedTuple):
    """What the file system says of an input. While that stays the same, so does its content.

    A program can set `mtime_ns` back after an edit, but not `ctime_ns`.
    """

    path: str
    bytes: int
    mtime_ns: int
    ctime_ns: int

    @classmethod
    def of(cls, path: Path) -> Stamp:
        if path != STANDARD_INPUT:
            with file_errors(path):
                if stat.S_ISREG((status := path.stat()).st_mode):
                    return cls(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        # A pipe is never the same twice, so it counts as changed just now.
        return cls(str(path), 0, time.time_ns(), time.time_ns())

    def looks_like(self, other: Stamp) -> bool:
        """Whether the two have the same path, size and time of modification."""
        return self[:3] == other[:3]


@dataclass(frozen=True)
class Job:
    """All that decides the bytes of the shards."""

    #: The version of Tokenloom.
    written_by: str | None
    #: Its checksums, and its `name`, which alone does not count.
    tokenizer: dict[str, Any]
    options: dict[str, Any]
    inputs: list[Stamp]

    @property
    def files(self) -> list[Path]:
        return [Path(input.path) for input in self.inputs]

    @property
    def reads_a_pipe(self) -> bool:
        """If so, the corpus can be read only once."""
        return any(path == STANDARD_INPUT or not path.is_file() for path in self.files)

    def unchanged_inputs(self, earlier: Job) -> int:
        """How many inputs, from the first on, are unchanged. The corpus's end counts as one."""
        for index, (now, before) in enumerate(zip(self.inputs, earlier.inputs, strict=False)):
            if now != before:
                return index
        counts = len(self.inputs), len(earlier.inputs)
        return min(counts) + (counts[0] == counts[1])

    def change_of_settings(self, earlier: Job, has_skipped: bool) -> str | None:
        """The first difference in the tokenizer or the options that could change the shards."""
        if (was_chat := earlier.options.get("chat")) != self.options.get("chat"):
            return f"it packed {'conversations' if was_chat else 'documents'}"
        if earlier.tokenizer | {"name": None} != self.tokenizer | {"name": None}:
            return "the tokenizer was different"
        # A job that a bad record stopped can go on with `skip_bad`.
        lenient = set() if has_skipped else {"skip_bad"}
        for name in (*self.options, *earlier.options):
            before, value = earlier.options.get(name), self.options.get(name)
            if before != value and name not in lenient:
                return f"{name} was {before!r}, and is now {value!r}"
        return None

    def change_of_inputs(self, earlier: Job, suspects: slice) -> str:
        """The likeliest reason why a shard that is made from the `suspects` comes out otherwise."""
        pairs = [*zip(self.inputs[suspects], earlier.inputs[suspects], strict=False)]
        # A file of another size has changed for certain. The others may only have been touched.
        changed = [(now, before) for now, before in pairs if now.bytes != before.bytes]
        if not changed and len(earlier.inputs) != len(self.inputs):
            return f"it had {len(earlier.inputs)} input files, not {len(self.inputs)}"
        for now, before in changed or pairs:
            if now.path != before.path:
                return f"it read {before.path} where this one reads {now.path}"
            if now != before:
                return f"{now.path} has changed since"
        return "another version of Tokenloom, or of PyArrow, wrote them"
