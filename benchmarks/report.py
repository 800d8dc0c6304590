"""Outcomes as lines for the terminal, as a Markdown table and as JSON."""

import dataclasses
import itertools
import os
import platform
import re
from pathlib import Path
from typing import Any

from .environments import OURS, PINS
from .rows import MB, THREADS
from .runner import Outcome, Result, Verdict

PER_SECOND = {"s": 1, "ms": 1e3, "µs": 1e6}
#: The metrics that count something. The others are speed and memory.
COUNTS = ("chunks", "tokens")


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def figure(outcome: Outcome, result: Result) -> float:
    """The result in the row's unit: a time per call, or millions per second."""
    speed, unit = result.median("speed"), outcome.row.unit
    return PER_SECOND[unit] / speed if unit in PER_SECOND else speed / MB


def _result(outcome: Outcome, result: Result, unit: str = "") -> str:
    if result.failure:
        return "failed"
    text = f"{number(figure(outcome, result))} {unit}".rstrip()
    for metric in sorted({target.metric for target in outcome.row.targets} - {"speed"}):
        value = result.median(metric)
        is_count = metric in COUNTS
        text += f" ({value:,.0f} {metric})" if is_count else f" ({metric} {value / MB:,.0f} MB)"
    return text + (f" (output differs: {result.differences})" if result.differences else "")


def _in_what(metric: str) -> str:
    return "" if metric == "speed" else f" in {metric if metric in COUNTS else 'memory'}"


def _verdict(verdict: Verdict) -> str:
    target = verdict.target
    ratio = "?" if verdict.ratio is None else f"{verdict.ratio:.2f}"
    measured = f"{ratio}× {verdict.rival}{_in_what(target.metric)}"
    return f"{measured}, target {target.ratio:.3g}×: {verdict.outcome}"


def _others(outcome: Outcome) -> str:
    others = ((label, result) for label, result in outcome.results.items() if label != OURS)
    return "; ".join(f"{label} {_result(outcome, result)}" for label, result in others)


def lines(outcome: Outcome) -> str:
    row, ours = outcome.row, outcome.results[OURS]
    failures = (f"{label}: {r.failure}" for label, r in outcome.results.items() if r.failure)
    details = filter(None, [_others(outcome), *failures, *map(_verdict, outcome.verdicts)])
    return "\n    ".join([f"{row.name} [{row.unit}]: {_result(outcome, ours)}", *details])


def summary(outcomes: list[Outcome]) -> str:
    verdicts = [verdict.outcome for outcome in outcomes for verdict in outcome.verdicts]
    return f"{verdicts.count('met')} of {len(verdicts)} targets met."


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} CPUs, Python {platform.python_version()}"


def _beside(outcome: Outcome, label: str) -> str:
    """Another contender's result, followed by our ratios to it."""
    ratios = [
        f"**{verdict.ratio:.2f}×{_in_what(verdict.target.metric)}**"
        for verdict in outcome.verdicts
        if verdict.rival == label and verdict.ratio is not None
    ]
    # Two targets may name one rival, as "the best peer" and by its name.
    return " ".join([label, _result(outcome, outcome.results[label]), *dict.fromkeys(ratios)])


def markdown(outcomes: list[Outcome], rounds: int) -> str:
    """The tables of docs/benchmarks.md. They hold what was measured, and no targets."""
    text = [
        f"{machine()}; {THREADS} threads; the median of {rounds} round(s).",
        "",
        f"Peers: {', '.join(PINS.values())}.",
    ]
    for family, group in itertools.groupby(outcomes, lambda o: o.row.name.split("/")[0]):
        text += ["", f"### {family}", "", "| Job | Tokenloom | Beside |", "|---|--:|---|"]
        for outcome in group:
            ours = _result(outcome, outcome.results[OURS], outcome.row.unit)
            others = "; ".join(_beside(outcome, name) for name in outcome.results if name != OURS)
            text.append(f"| {outcome.row.name.partition('/')[2]} | {ours} | {others} |")
    return "\n".join(text) + "\n"


def document(outcomes: list[Outcome]) -> dict[str, Any]:
    def contender(result: Result) -> dict[str, Any]:
        rounds = [{k: v for k, v in vars(m).items() if k != "digests"} for m in result.rounds]
        return {"failure": result.failure, "differences": result.differences, "rounds": rounds}

    rows = [
        {
            "name": outcome.row.name,
            "unit": outcome.row.unit,
            "contenders": {label: contender(result) for label, result in outcome.results.items()},
            "targets": [dataclasses.asdict(v) | {"outcome": v.outcome} for v in outcome.verdicts],
        }
        for outcome in outcomes
    ]
    return {"version": 1, "machine": machine(), "threads": THREADS, "peers": PINS, "rows": rows}
