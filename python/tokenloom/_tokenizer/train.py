"""The training loop.

The engine works in the background, and Python waits for it in short steps. That is where progress
is drawn and where Ctrl-C gets through. The tokenizer changes only at the very end.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sized
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import errors
from .._checks import arguments
from .._checks.arguments import StrPath
from .._components import values
from .._native import check, ffi, lib, objects
from .._results.word_counts import WordCounts
from ..trainers import Trainer
from . import progress, training_input
from .state import State

if TYPE_CHECKING:
    from .._reader.records import BadRecord, Chunk, LineCounter

Files: TypeAlias = "StrPath | Iterable[StrPath] | Mapping[Any, float]"
Scripts: TypeAlias = str | Iterable[str] | None
Texts: TypeAlias = Iterable[str | Iterable[str]]
OnBad: TypeAlias = "Callable[[BadRecord], None] | None"


@functools.cache
def note_debug_build() -> None:
    """Say, once, that this build is no measure of speed."""
    if objects.is_debug_build():
        errors.warn("this is a debug build, so training is slow: `make release` builds a fast one")


def _names(scripts: Scripts) -> list[str] | None:
    if scripts is None:
        return None
    names = [scripts] if isinstance(scripts, str) else scripts
    given = arguments.items(names, "scripts", "a list of names")
    return [arguments.text(name, "a script") for name in given]


class Run:
    """One run of training, as a context that stops its work however it is left."""

    def __init__(
        self, state: State, trainer: Trainer | None, extend: bool = False, scripts: Scripts = None
    ) -> None:
        self.state = state
        self.trainer = (
            state.get_model().get_trainer() if trainer is None else Trainer._adopt(trainer)
        )
        options = self.trainer._json(arguments.flag(extend, "extend"), _names(scripts))
        self.native = objects.Training(state.native, options)
        self.handle = ffi.cast("tl_training *", self.native.address())
        form = getattr(self.trainer, "progress_format", "indicatif")
        self.display = progress.display(self.trainer.show_progress, form)
        note_debug_build()

    def __enter__(self) -> Run:
        self.warn()  # Doubts about the pipeline come before the corpus is read.
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.native.cancel()
        self.display.close()

    def add_files(
        self, files: Files, field: str, input_format: str | None, encoding: str, on_bad: OnBad
    ) -> None:
        """The files of each weight are counted apart, and then scaled."""
        if not isinstance(files, Mapping):
            self._read(files, field, input_format, encoding, on_bad)
            return
        for weight, paths in training_input.by_weight(files, input_format).items():
            with contextlib.closing(Run(self.state, self.trainer)) as part:
                part.native.take_warnings()  # This run gave them.
                part._read(paths, field, input_format, encoding, on_bad)
                self.add_counts(part.counts() * weight)

    def _read(
        self, files: Files, field: str, input_format: str | None, encoding: str, on_bad: OnBad
    ) -> None:
        """The engine counts some megabytes while the next are read."""
        from .._reader.documents import chunks, opened_spans
        from .._reader.records import LineCounter, Reading

        reading, counter = Reading(field, input_format, "line_feed", encoding), LineCounter(on_bad)
        spans, total = opened_spans(training_input.paths(files), input_format)
        done = 0
        self.display.show("Count words", "bytes", done, total)
        # A bad line can be skipped only if none of it is counted yet.
        for chunk in chunks(spans, reading, whole_lines=on_bad is not None):
            self._add_chunk(chunk, counter)
            done += len(chunk.extent) or len(chunk.lines or b"")
            self.display.show("Count words", "bytes", done, total)
        self.native.flush()
        self.wait()
        self.display.show("Count words", "bytes", total or done, total)

    def _add_chunk(self, chunk: Chunk, counter: LineCounter) -> None:
        """Lines go to the engine as they are, and are parsed only to find the bad ones."""
        name = None if chunk.offset else os.fsencode(chunk.span.path)
        lines = None if chunk.lines is None else self._add_lines(name, chunk.lines)
        if lines is not None:
            counter.advance(chunk.span, lines, [])
            return
        parsed = chunk.parse()
        counter.advance(chunk.span, parsed.lines, parsed.faults)
        if chunk.lines is None:
            for batch, _ in training_input.batches(parsed.strings()):
                self._add_batch(batch)
        else:
            self._add_lines(name, "".join(parsed.strings()).encode())

    def _add_lines(self, name: bytes | None, lines: bytes) -> int | None:
        """Returns the number of line feeds, or None if `lines` are not UTF-8 and were not added."""
        if self.native.is_full():
            self.wait()
        count = ffi.new("size_t *")
        status = lib.tl_training_add_lines(self.handle, name or ffi.NULL, lines, len(lines), count)
        if status == lib.TL_STATUS_TEXT:
            return None
        check(status)
        return int(count[0])

    def _add_batch(self, batch: bytes) -> None:
        self.native.add_texts(batch)
        # The engine counts while the next batch is made, and the next call waits for it. Only a
        # long text makes that wait long enough to need steps.
        if len(batch) > 2 * training_input.BATCH_BYTES:
            self.wait()

    def add_texts(self, iterator: Texts, length: int | None) -> None:
        if length is None:
            length = len(iterator) if isinstance(iterator, Sized) else 0
        total = values.size(length, "length")
        for batch, count in training_input.batches(iterator):
            self._add_batch(batch)
            self.display.show("Count words", "texts", count, total if count <= total else 0)
        self.wait()

    def add_counts(self, counts: WordCounts) -> None:
        if not isinstance(counts, WordCounts):
            raise arguments.wrong_type(counts, "counts", "a WordCounts")
        self.native.add_counts(counts._native)
        self.wait()

    def counts(self) -> WordCounts:
        self.native.flush()
        self.wait()
        self.warn()
        return WordCounts._from_native(self.native.counts())

    def train(self) -> None:
        self.warn()
        self.native.learn()
        self.wait()
        self.display.close()
        # A warning that the caller has made an error must find the tokenizer unchanged too.
        self.warn()
        with self.state.editing():
            try:
                self.trainer._word_count = self.native.apply(self.state.native)
            finally:
                self.state.refresh_model()
                self.state.refresh_stages()

    def wait(self) -> None:
        while True:
            now = self.native.step()
            if now.phase:
                self.display.show(now.phase, now.unit, now.done, now.total)
            if not now.busy:
                return

    def warn(self) -> None:
        for message in self.native.take_warnings():
            errors.warn(message)
