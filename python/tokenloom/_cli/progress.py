"""A progress bar that appears only on a terminal, and only once the work has lasted a moment."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

_PATIENCE_SECONDS = 0.3


class Progress:
    """Follows work on `total` bytes, as a context. With no `verb`, it never shows."""

    def __init__(self, verb: str | None, total: int | None = None) -> None:
        self._verb = verb if sys.stderr.isatty() else None
        self._done, self._total = 0, total
        self._start = time.monotonic()
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def advance(self, amount: int) -> None:
        self.move_to(self._done + amount, self._total)

    def move_to(self, done: int, total: int | None, remark: str = "") -> None:
        self._done = done
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, remark=remark)
        elif self._verb and done and time.monotonic() - self._start > _PATIENCE_SECONDS:
            self._bar = _bar()
            self._bar.add_task(self._verb, completed=done, total=total, remark=remark)
            self._bar.start()


def _bar() -> rich.progress.Progress:
    from rich import progress

    from .screen import Screen

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[remark]}"),
        console=Screen(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
