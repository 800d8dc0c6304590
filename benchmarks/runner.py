"""Runs a row's contenders in turn, checks their outputs, and judges its targets."""

import json
import os
import statistics
import subprocess
from dataclasses import dataclass, field

from .environments import OURS, REFERENCE, interpreter
from .programs import ROOT
from .rows import ALLOWANCE, BEST, THREADS, Measurement, Row, Run, Target

TIME_LIMIT = 600
#: The least growth that the gauge can show. It stands for none at all, which has no ratio.
PAGE = 4096


@dataclass
class Result:
    """One contender's rounds in one row."""

    run: Run
    rounds: list[Measurement] = field(default_factory=list)
    failure: str | None = None
    #: How many checked outputs differ from the reference's, or from ours where it has none.
    differences: int = 0

    def median(self, metric: str) -> float:
        """`speed` is work per second; the other metrics are fields of a measurement."""
        if metric == "speed":
            return statistics.median(m.work / m.seconds for m in self.rounds)
        return statistics.median(getattr(m, metric) for m in self.rounds)


@dataclass(frozen=True)
class Verdict:
    """How a target came out. There is no ratio if a side failed, or if our output is wrong."""

    target: Target
    rival: str
    ratio: float | None

    @property
    def outcome(self) -> str:
        if self.ratio is None:
            return "unmeasured"
        return "met" if self.ratio >= self.target.ratio else "short"


@dataclass(frozen=True)
class Outcome:
    """A row, measured. Results are by label."""

    row: Row
    results: dict[str, Result]

    @property
    def sound(self) -> bool:
        """Whether all of our own runs finished, with the right output."""
        ours = (result for result in self.results.values() if result.run.peer == OURS)
        return not any(result.failure or result.differences for result in ours)

    @property
    def best_peer(self) -> Result | None:
        return self._best("speed")

    def _best(self, metric: str) -> Result | None:
        peers = (r for r in self.results.values() if r.run.peer != OURS and not r.failure)
        best = max if metric == "speed" else min
        return best(peers, key=lambda result: result.median(metric), default=None)

    @property
    def verdicts(self) -> list[Verdict]:
        return [self._judge(target) for target in self.row.targets]

    def _judge(self, target: Target) -> Verdict:
        ours = self.results[OURS]
        if self.sound and target.rival == ALLOWANCE:
            growth = max(ours.median("growth"), PAGE)
            return Verdict(target, ALLOWANCE, ours.median("allowance") / growth)
        is_open = target.rival == BEST
        rival = self._best(target.metric) if is_open else self.results.get(target.rival)
        if not self.sound or rival is None or rival.failure:
            return Verdict(target, target.rival, None)
        ratio = ours.median(target.metric) / rival.median(target.metric)
        ratio = ratio if target.metric == "speed" else 1 / ratio
        return Verdict(target, rival.run.label, ratio)


def measure(row: Row, rounds: int) -> Outcome:
    """Contenders alternate, so that a slow spell of the machine falls on all of them."""
    results = {run.label: Result(run) for run in row.runs}
    for _ in range(rounds):
        for result in results.values():
            if not result.failure and not (result.run.once and result.rounds):
                _run_once(result)
    count_differences(results)
    return Outcome(row, results)


def count_differences(results: dict[str, Result]) -> None:
    right: dict[str, int] = {}
    for label in (OURS, REFERENCE):
        if label in results and results[label].rounds:
            right |= results[label].rounds[0].digests
    for result in results.values():
        found = (item for measurement in result.rounds for item in measurement.digests.items())
        result.differences = len({part for part, got in found if right.get(part, got) != got})


def _run_once(result: Result) -> None:
    run = result.run
    request = json.dumps([run.job.__module__, run.job.__name__, run.peer, run.arguments])
    threads = dict.fromkeys(("RAYON_NUM_THREADS", "TOKENLOOM_THREADS"), str(THREADS))
    try:
        process = subprocess.run(
            [interpreter(run.peer), "-m", "benchmarks.worker", request],
            cwd=ROOT,
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **threads, **run.variables},
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        result.failure = f"took over {TIME_LIMIT} s"
        return
    if process.returncode:
        result.failure = process.stderr.strip().rpartition("\n")[2] or f"exit {process.returncode}"
    else:
        result.rounds.append(Measurement(**json.loads(process.stdout.splitlines()[-1])))
