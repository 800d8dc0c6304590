"""The benchmark's verdicts can be trusted: right ratios, and none for a wrong result."""

import json
import sys
from xml.etree import ElementTree

import pytest

import data
from benchmarks import chart, report, runner
from benchmarks.environments import OURS, REFERENCE
from benchmarks.jobs import FAMILIES, bulk
from benchmarks.rows import ALLOWANCE, BEST, MB, Measurement, Row, Run, Target


def outcome(measurements, *targets):
    runs = [Run(bulk.encode, peer) for peer in measurements]
    results = {run.peer: runner.Result(run, [measurements[run.peer]]) for run in runs}
    runner.count_differences(results)
    return runner.Outcome(Row("bulk/gpt2/code", "MB/s", runs, targets), results)


def test_ratios_are_of_rates_and_a_peer_with_other_ids_is_marked():
    measured = outcome(
        {
            OURS: Measurement(1, 120 * MB, peak=50 * MB, digests={"a": 1, "b": 2}),
            "tokie": Measurement(2, 200 * MB, peak=40 * MB, digests={"a": 1, "b": 3}),
            REFERENCE: Measurement(1, 3 * MB, digests={"a": 1}),
        },
        Target(1.1, BEST),
        Target(1, "tokie", "peak"),
    )
    verdicts = [(v.rival, round(v.ratio, 3), v.outcome) for v in measured.verdicts]
    assert verdicts == [("tokie", 1.2, "met"), ("tokie", 0.8, "short")]
    assert report.markdown([measured], 1).endswith(
        "| gpt2/code | 120 MB/s (peak 50 MB) | tokie 100 (peak 40 MB) (output differs: 1) "
        f"**1.20×** **0.80× in memory**; {REFERENCE} 3 (peak 0 MB) |\n"
    )
    assert "target" not in report.markdown([measured], 1)
    assert "0.80× tokie in memory, target 1×: short" in report.lines(measured)
    assert json.loads(json.dumps(report.document([measured])))["rows"][0]["targets"][0]["ratio"]
    assert "100 tokie" in ElementTree.fromstring(chart.draw([measured])).itertext()


def test_memory_that_does_not_grow_meets_its_allowance():
    measured = outcome(
        {OURS: Measurement(1, MB, peak=9 * MB, growth=0, allowance=MB)},
        Target(1, OURS, "peak"),
        Target(1, ALLOWANCE, "growth"),
    )
    assert [verdict.outcome for verdict in measured.verdicts] == ["met", "met"]
    assert ": 1 (growth 0 MB) (peak 9 MB)\n" in report.lines(measured)


def test_chunks_are_compared_with_the_peer_that_makes_fewest():
    measured = outcome(
        {
            OURS: Measurement(1, MB, chunks=104),
            "quick": Measurement(2, MB, chunks=200),
            "thrifty": Measurement(9, MB, chunks=100),
        },
        Target(10, BEST),
        Target(1 / 1.05, BEST, "chunks"),
    )
    verdicts = [(verdict.rival, verdict.outcome) for verdict in measured.verdicts]
    assert verdicts == [("quick", "short"), ("thrifty", "met")]
    assert "1 (104 chunks)" in report.lines(measured)


def test_our_wrong_ids_get_no_ratio():
    measured = outcome(
        {OURS: Measurement(1, digests={"a": 1}), REFERENCE: Measurement(9, digests={"a": 2})},
        Target(1, REFERENCE),
    )
    assert not measured.sound
    assert [verdict.outcome for verdict in measured.verdicts] == ["unmeasured"]
    assert "×" not in report.markdown([measured], 1)


def test_every_target_names_a_run_of_its_row():
    for row in (row for family in FAMILIES for row in family.rows(MB)):
        labels = {BEST, ALLOWANCE, *(run.label for run in row.runs)}
        assert {target.rival for target in row.targets} <= labels, row.name


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")
def test_a_run_reports_from_its_own_process():
    data.tokenizer_file("gpt2")
    size = sum(len(text.encode()) for text in data.documents("code", 5000))
    job = {"corpus": "code", "size": 5000}
    runs = [
        Run(bulk.encode, OURS, tokenizer="gpt2", **job),
        Run(bulk.encode, OURS, label="absent", tokenizer="no-such-tokenizer", **job),
    ]
    results = runner.measure(Row("bulk/gpt2/code", "MB/s", runs), rounds=1).results
    assert [measurement.work for measurement in results[OURS].rounds] == [size]
    assert "no-such-tokenizer" in results["absent"].failure
