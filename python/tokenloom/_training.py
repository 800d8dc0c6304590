"""A Tokenizer's training methods.

The engine works in the background, and Python waits for it in short steps. That is where progress
is drawn and where Ctrl-C gets through. The tokenizer changes only at the very end.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Sized
from typing import TYPE_CHECKING, TypeAlias

from . import _arguments, _corpus, _options, _progress, errors
from ._arguments import StrPath
from ._native import check, ffi, lib, objects
from ._state import State
from ._word_counts import WordCounts
from .trainers import Trainer

if TYPE_CHECKING:
    from .corpus._records import BadRecord, Chunk, LineCounter

Files: TypeAlias = "StrPath | Iterable[StrPath]"
Texts: TypeAlias = Iterable[str | Iterable[str]]
OnBad: TypeAlias = "Callable[[BadRecord], None] | None"


@functools.cache
def note_debug_build() -> None:
    """Say, once, that this build is no measure of speed."""
    if objects.is_debug_build():
        errors.warn("this is a debug build, so training is slow: `make release` builds a fast one")


class Run:
    """One run of training, as a context that stops its work however it is left."""

    def __init__(self, tokenizer: State, trainer: Trainer | None, extend: bool = False) -> None:
        self.tokenizer = tokenizer
        self.trainer = tokenizer.model.get_trainer() if trainer is None else Trainer._adopt(trainer)
        options = self.trainer._json(_arguments.flag(extend, "extend"))
        self.native = objects.Training(tokenizer._native, options)
        self.handle = ffi.cast("tl_training *", self.native.address())
        form = getattr(self.trainer, "progress_format", "indicatif")
        self.display = _progress.display(self.trainer.show_progress, form)
        note_debug_build()

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *exception: object) -> None:
        self.native.cancel()
        self.display.close()

    def add_files(
        self, files: Files, field: str, input_format: str | None, encoding: str, on_bad: OnBad
    ) -> None:
        """The engine counts some megabytes while the next are read."""
        from .corpus._reading import chunks, opened_spans
        from .corpus._records import LineCounter, Reading

        reading, counter = Reading(field, input_format, "line_feed", encoding), LineCounter(on_bad)
        spans, total = opened_spans(_corpus.paths(files), input_format)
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
            for batch, _ in _corpus.batches(parsed.strings()):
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
        if len(batch) > 2 * _corpus.BATCH_BYTES:
            self.wait()

    def add_texts(self, iterator: Texts, length: int | None) -> None:
        if length is None:
            length = len(iterator) if isinstance(iterator, Sized) else 0
        total = _options.size(length, "length")
        for batch, count in _corpus.batches(iterator):
            self._add_batch(batch)
            self.display.show("Count words", "texts", count, total if count <= total else 0)
        self.wait()

    def add_counts(self, counts: WordCounts) -> None:
        if not isinstance(counts, WordCounts):
            raise _arguments.wrong_type(counts, "counts", "a WordCounts")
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
        with self.tokenizer._editing():
            try:
                self.trainer._word_count = self.native.apply(self.tokenizer._native)
            finally:
                self.tokenizer._refresh()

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


class Trainable(State):
    """The part of `Tokenizer` that learns. After an error or Ctrl-C, it is as it was."""

    __slots__ = ()

    def train(
        self,
        files: Files,
        trainer: Trainer | None = None,
        *,
        extend: bool = False,
        field: str = "text",
        input_format: str | None = None,
        encoding: str = "utf-8",
        on_bad: OnBad = None,
    ) -> None:
        """Learn the model from files. A text is a record, or a text file's line with its ending.

        Args:
            files: Files, folders or globs. `corpus.read_documents` describes them, and the four
                options from `field` to `on_bad`.
            trainer: The options, in the class for this model. By default, that class's defaults.
            extend: Keep a BPE model's ids and merges, and learn more up to `vocab_size`.
        """
        with Run(self, trainer, extend) as run:
            run.add_files(files, field, input_format, encoding, on_bad)
            run.train()

    def train_from_iterator(
        self,
        iterator: Texts,
        trainer: Trainer | None = None,
        length: int | None = None,
        *,
        extend: bool = False,
    ) -> None:
        """Learn the model from texts, which are read once and not kept.

        Args:
            iterator: Strings or batches of them: a list, a generator, a column, Arrow arrays.
            trainer: As for `train`.
            length: The number of texts, for the progress bar.
            extend: As for `train`.
        """
        with Run(self, trainer, extend) as run:
            run.add_texts(iterator, length)
            run.train()

    def train_from_counts(
        self, counts: WordCounts, trainer: Trainer | None = None, *, extend: bool = False
    ) -> None:
        """Learn the model that `train` would, from what `count_words` gave for the same corpus."""
        with Run(self, trainer, extend) as run:
            run.add_counts(counts)
            run.train()

    def count_words(
        self,
        files: Files,
        trainer: Trainer | None = None,
        *,
        field: str = "text",
        input_format: str | None = None,
        encoding: str = "utf-8",
        on_bad: OnBad = None,
    ) -> WordCounts:
        """Do the first half of `train`: read the files, and count their words.

        Of `trainer`, only the special tokens (which are cut out) and the progress options matter.
        """
        with Run(self, trainer) as run:
            run.add_files(files, field, input_format, encoding, on_bad)
            return run.counts()

    def count_words_from_iterator(
        self, iterator: Texts, trainer: Trainer | None = None, length: int | None = None
    ) -> WordCounts:
        """As `count_words`, for the texts that `train_from_iterator` takes."""
        with Run(self, trainer) as run:
            run.add_texts(iterator, length)
            return run.counts()
