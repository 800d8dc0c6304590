"""Time Tokenloom beside its peers, and print each ratio beside its target.

Every figure comes from a fresh process with two threads, on its first pass over the text. The
output that was timed is compared with that of tokenizers 0.23; if ours differs, the row gets no
ratio and the command fails. Data and peers are fetched on first use. Linux only.
"""

import argparse
import fnmatch
import json
import sys
from pathlib import Path

from . import chart, report, runner
from .data import corpora, downloads
from .environments import OURS, REFERENCE
from .jobs import FAMILIES
from .programs import ROOT
from .rows import MB, Row


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("only", nargs="*", help="rows to run, as in `bulk`, `bulk/gpt2` or `*/english`")
    add("--list", action="store_true", help="name the rows, and run nothing")
    add("--rounds", type=int, default=1, help="runs of each contender; the median counts")
    add("--megabytes", type=float, default=1000, help="cut every input to this size")
    add("--peers", help="of the peers, run only tokenizers 0.23 and these: `gigatoken,tokie`")
    add("--output", type=Path, default=ROOT / "target/bench", help="folder for the results")
    options = parser.parse_args()
    if options.rounds < 1 or options.megabytes <= 0:
        parser.error("--rounds and --megabytes must be positive")
    return options


def select(options: argparse.Namespace) -> list[Row]:
    def matches(row: Row, pattern: str) -> bool:
        return fnmatch.fnmatch(f"{row.name}/", f"{pattern.rstrip('/')}/*")

    rows = [row for family in FAMILIES for row in family.rows(int(options.megabytes * MB))]
    for pattern in options.only:
        if not any(matches(row, pattern) for row in rows):
            sys.exit(f"no row matches {pattern!r}: see --list")
    rows = [row for row in rows if any(matches(row, p) for p in options.only or ["*"])]
    if options.peers is not None:
        kept = {OURS, REFERENCE, *options.peers.split(",")}
        rows = [Row(r.name, r.unit, [x for x in r.runs if x.peer in kept], r.targets) for r in rows]
    return rows


def main() -> None:
    options = parse_options()
    rows = select(options)
    if options.list:
        print(*(row.name for row in rows), sep="\n")
        return
    if sys.platform != "linux":
        sys.exit("the benchmarks read /proc, and so need Linux")
    downloads.fetch_missing()
    corpora.build_missing()
    folder = options.output
    folder.mkdir(parents=True, exist_ok=True)

    outcomes = []
    for row in rows:
        outcomes.append(runner.measure(row, options.rounds))
        print(report.lines(outcomes[-1]), flush=True)
        # Written after every row, so that an interrupted run keeps what it has.
        (folder / "results.json").write_text(json.dumps(report.document(outcomes), indent=1))
        (folder / "results.md").write_text(report.markdown(outcomes, options.rounds), "utf-8")
        if drawing := chart.draw(outcomes):
            (folder / "bulk.svg").write_text(drawing, "utf-8")
    print(f"{report.summary(outcomes)} The results are in {folder}")
    if unsound := [outcome.row.name for outcome in outcomes if not outcome.sound]:
        sys.exit(f"Tokenloom failed, or gave other output, in: {', '.join(unsound)}")


main()
