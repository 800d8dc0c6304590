"""Runs a job that shuffles its documents, or sets some aside.

files ▶ encode ▶ piles ▶ sort a block at a time ▶ cut into shards ▶ write ▶ record

The piles are the output of a job of their own, in a hidden folder, so they resume as shards do.
Where this job has a `Position`, its `input` is a split, and its `document` a place in that.
"""

from __future__ import annotations

import dataclasses
import functools
import shutil
from collections.abc import Callable, Iterable

from .. import errors
from .._checks.wording import option
from ._chunk_encoder import Summary
from ._cutting import Position
from ._dealing import PILE_TOKENS, Deal, Dealer, PileLayout
from ._ledger import PILES, Ledger
from ._manifest import Entry, Record
from ._run import PackProgress, Run
from ._shards import VALIDATION, Layout
from ._survey import Survey
from ._workers import Encoder

_TRAIN, _VALIDATION, _END = Position(0), Position(1), Position(2)


class DealtSurvey(Survey):
    """Any shard may have a document of any input, so all are right, or none is known to be."""

    needs_piles = True

    def unchanged(self, earlier: Record) -> list[Entry]:
        is_same = self.job.unchanged_inputs(earlier.job) > len(self.job.inputs)
        return [*earlier.entries] if is_same else []

    def still_right(self, earlier: Record) -> list[Entry]:
        return self.unchanged(earlier)

    def rules_out(self, earlier: Record) -> bool:
        """The first shard, which would tell for certain, comes only after all the encoding."""
        pairs = zip(self.job.inputs, earlier.job.inputs, strict=False)
        is_resized = any(now.path == was.path and now.bytes != was.bytes for now, was in pairs)
        return super().rules_out(earlier) or (earlier.is_finished and is_resized)

    def inputs_between(self, start: Position, following: Position | None) -> slice:
        return slice(None)

    def approach(self, position: Position) -> Position:
        return position


class DealtRun(Run):
    """Writes the training shards, and then those for validation."""

    def __init__(
        self,
        ledger: Ledger,
        encoder: Encoder,
        layout: Layout,
        progress: Callable[[PackProgress], None],
        deal: Deal,
    ) -> None:
        super().__init__(ledger, encoder, layout, progress)
        self.deal, self.end, self.folder = deal, _END, ledger.folder / PILES
        #: How far the piles are.
        self.piled, self.is_piled = PackProgress(0, self.bytes_before[-1], 0, 0, 0), False

    def finish(self) -> None:
        try:
            super().finish()
        except errors.OptionError:
            if self.is_piled:  # All input was read, so it is the folder that is another job's.
                shutil.rmtree(self.folder, ignore_errors=True)
            raise

    @functools.cached_property
    def _piles(self) -> list[Entry]:
        options = self.job.options | {"shard_tokens": PILE_TOKENS}
        job, outer = dataclasses.replace(self.job, options=options), self.survey
        survey = Survey(job, outer.reading, outer.workers, outer.sieve)
        ledger = Ledger(self.folder, survey, overwrite=True, extras=None)

        def report(now: PackProgress) -> None:
            self.piled = now
            self._report(now.bytes_done)

        with ledger.opened():
            layout = PileLayout(ledger.workplace, "raw", self.layout.dtype, deal=self.deal)
            run = Run(ledger, self.encoder, layout, report)
            if not ledger.is_finished:
                run.finish()
            report(PackProgress(run.bytes_before[-1], 0, run.documents, run.tokens, 0))
        self.is_piled = True
        return ledger.entries

    @functools.cached_property
    def _dealer(self) -> Dealer:
        piles = [entry.shard.files[0] for entry in self._piles]
        dealer = Dealer(self.folder, piles, self.layout.dtype, self.deal, self.survey.workers)
        if not dealer.counts[_TRAIN.input]:
            raise errors.CorpusError(
                f"{option('validation')} takes every document, of {sum(dealer.counts):,} in all: "
                "give a smaller share, or more documents"
            )
        return dealer

    def _write(self, first: int, start: Position, last_input: int, sizes: Iterable[int]) -> None:
        """As for any job, but only until the split ends."""
        dealer, layout, end = self._dealer, self.layout, _END
        if start.input == _VALIDATION.input:
            trained = sum(entry.shard.split != VALIDATION for entry in self.ledger.entries)
            layout = dataclasses.replace(layout, split=VALIDATION, first_number=trained)
        elif dealer.counts[_VALIDATION.input]:
            end = _VALIDATION
        start = Position(start.input, passed=start.document, taken=start.taken)
        chunks = dealer.chunks(start.input, start.document)
        self._write_chunks(chunks, layout, first, start, end, sizes)

    def _commit(self, number: int, entry: Entry) -> None:
        """The last shard takes the list of all the records that are in none."""
        if entry.cut.following == _END:
            left_out = [record for pile in self._piles for record in pile.cut.left_out]
            entry = Entry(entry.shard, entry.cut._replace(left_out=left_out))
        super()._commit(number, entry)

    def _progress(self, bytes_done: int) -> PackProgress:
        now = super()._progress(bytes_done)
        documents, tokens = (
            max(now.documents, self.piled.documents),
            max(now.tokens, self.piled.tokens),
        )
        return dataclasses.replace(now, documents=documents, tokens=tokens)

    def _reached(self, summary: Summary) -> int:
        return self.bytes_before[-1]
