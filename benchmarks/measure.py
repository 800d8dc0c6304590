"""The clock, the memory gauge and the checksums that jobs use, inside a contender's process."""

import contextlib
import gc
import json
import mmap
import re
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from .rows import MB, Measurement

TOUCHED = 600 * MB
#: Every one of the first outputs is checked, then one in `SPARSE`.
DENSE, SPARSE = 400, 16


def touch_memory() -> None:
    """A virtual machine's first touch of a huge page is slow, and is no contender's doing."""
    with mmap.mmap(-1, TOUCHED, flags=mmap.MAP_PRIVATE) as block:
        block.madvise(mmap.MADV_HUGEPAGE)
        block[:: mmap.PAGESIZE] = bytes(len(range(0, TOUCHED, mmap.PAGESIZE)))


def resident(field: str, process: int | str = "self") -> int:
    kilobytes = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kilobytes[1]) * 1024


@contextlib.contextmanager
def timed(work: float = 1, *, touch: bool = True) -> Iterator[Measurement]:
    """Measure the block. `touch=False` suits one that takes next to no memory."""
    measurement = Measurement(work=work)
    gc.collect()
    if touch:
        touch_memory()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident("VmRSS")
    start = time.perf_counter()
    yield measurement
    measurement.seconds = time.perf_counter() - start
    measurement.peak = resident("VmHWM")
    measurement.growth = measurement.peak - before


def digest(value: object) -> int:
    """Equal for lists, tuples and arrays of equal contents."""
    text = json.dumps(value, sort_keys=True, default=lambda array: array.tolist())
    return zlib.crc32(text.encode())


def digests(part: str, count: int, output: Callable[[int], object]) -> dict[str, int]:
    """Checksums of a sample of `count` outputs."""
    sample = (i for i in range(count) if i < DENSE or i % SPARSE == 0)
    return {f"{part} {i}": digest(output(i)) for i in sample}


def size_of(texts: list[str]) -> int:
    return sum(len(text.encode()) for text in texts)
