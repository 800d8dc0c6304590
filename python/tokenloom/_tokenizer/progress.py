"""Shows the phases of long work: as bars in a terminal or a notebook, or as lines of JSON."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import warnings
from typing import Any


class Display:
    """Shows nothing."""

    def show(self, phase: str, unit: str, done: int, total: int) -> None:
        """Note how far `phase` has come. A `total` of zero is unknown."""

    def close(self) -> None:
        """End the last phase."""


class JsonLines(Display):
    """One line on standard error for each change."""

    _last = ""

    def show(self, phase: str, unit: str, done: int, total: int) -> None:
        line = json.dumps({"stage": phase, "current": done, "total": total}, separators=(",", ":"))
        if line != self._last:
            print(line, file=sys.stderr, flush=True)
            self._last = line


class Bars(Display):
    """A bar for each phase, with its rate and the time left."""

    _phase = ""
    _bar: Any = None

    def show(self, phase: str, unit: str, done: int, total: int) -> None:
        if phase != self._phase:
            self.close()
            with warnings.catch_warnings():
                # A notebook without ipywidgets gets bars of text, and needs no warning about it.
                warnings.simplefilter("ignore")
                from tqdm.auto import tqdm

            unit = "B" if unit == "bytes" else f" {unit}"
            self._bar = tqdm(
                desc=f"{phase:14}", total=total or None, unit=unit, unit_scale=True, **_size()
            )
            self._phase = phase
        self._bar.total = max(total, done) if total else None
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _size() -> dict[str, int]:
    """A size for a terminal that reports none, as a container's may. tqdm would draw nothing."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if 0 in os.get_terminal_size(sys.stderr.fileno()):
            return {"ncols": 80, "nrows": 24}
    return {}


def _is_watched() -> bool:
    """Whether standard error is a terminal, or this is a notebook."""
    ipython = sys.modules.get("IPython")
    in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def display(wanted: bool, form: str) -> Display:
    """The display for a trainer's `show_progress` and `progress_format`."""
    if form == "json":
        return JsonLines()
    return Bars() if wanted and form != "silent" and _is_watched() else Display()
