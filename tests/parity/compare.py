"""Runs the programs, and finds where their answers differ."""

import subprocess
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.programs import ROOT, BuildError

from .cases import Request
from .protocol import pack, unpack

#: Builds a language's program, and gives the command that runs it.
Program = Callable[[], list[str]]
SHOWN = 10


@dataclass
class Report:
    """What was asked of each language under each heading, and what was wrong."""

    languages: list[str]
    asked: Counter[tuple[str, str]] = field(default_factory=Counter)
    wrong: Counter[tuple[str, str]] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    not_run: dict[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.faults and not self.not_run

    def _cell(self, heading: str, language: str) -> str:
        asked, wrong = self.asked[heading, language], self.wrong[heading, language]
        if language in self.not_run:
            return "did not run"
        return f"{wrong} of {asked} WRONG" if wrong else f"{asked} same" if asked else "-"

    def __str__(self) -> str:
        headings = dict.fromkeys(heading for heading, _ in self.asked)
        rows = [["", *self.languages]]
        rows += [[h, *(self._cell(h, language) for language in self.languages)] for h in headings]
        lines = [f"{name:14}" + "".join(f"{cell:>20}" for cell in cells) for name, *cells in rows]
        lines += ["", *self.faults[:SHOWN]]
        if len(self.faults) > SHOWN:
            lines.append(f"... and {len(self.faults) - SHOWN} more")
        lines += [f"{language} did not run: {why}" for language, why in self.not_run.items()]
        return "\n".join([*lines, "The languages agree." if self.passed else "Parity FAILED."])


def answers(program: Program, requests: Sequence[Request]) -> list[str]:
    lines = "".join(pack(request.command, request.fields) + "\n" for request in requests)
    result = subprocess.run(program(), input=lines.encode(), capture_output=True, cwd=ROOT)
    found = result.stdout.decode(errors="replace").splitlines()
    if result.returncode or len(found) != len(requests):
        raise ChildProcessError(
            f"it exited with {result.returncode} after {len(found)} of {len(requests)} answers\n"
            + result.stderr.decode(errors="replace")[-2000:]
        )
    return found


def fault(request: Request, answer: str, other: str, other_language: str) -> str | None:
    """What is wrong with an answer. Errors must be of the right kind, and may word it their way."""
    outcome, fields = unpack(answer)
    if outcome == "error":
        return None if fields[0] == request.error else f"failed with {fields[0]}: {fields[1]!r}"
    if request.error:
        return f"succeeded, and should fail with {request.error}"
    if answer == other:
        return None
    ours, theirs = ascii(fields), ascii(unpack(other)[1])
    differences = (at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    start = max(0, next(differences, 0) - 20)
    return f"has {ours[start : start + 70]} where {other_language} has {theirs[start : start + 70]}"


def compare(programs: Mapping[str, Program], requests: Sequence[Request]) -> Report:
    """Each answer is held against that of the first language to give one."""
    report = Report(list(programs))
    first: dict[int, tuple[str, str]] = {}
    for language, program in programs.items():
        try:
            found = answers(program, requests)
        except (BuildError, OSError) as error:
            report.not_run[language] = str(error).strip()
            continue
        for index, (request, answer) in enumerate(zip(requests, found, strict=True)):
            report.asked[request.heading, language] += 1
            if wrong := fault(request, answer, *first.setdefault(index, (answer, language))):
                report.wrong[request.heading, language] += 1
                report.faults.append(f"{request.label}, {request.command}: {language} {wrong}")
    return report
