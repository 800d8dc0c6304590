"""Swift and C beside Python, on one library: a batch, short calls, and memory over many calls.

A program gets `batch|each|mixed TOKENIZER TEXTS CALLS`, where the byte 0xFF ends each text in the
file. It prints its process id when it is ready and its seconds when it is done, and waits for a
line after each. Then it writes each text's ids as native 32-bit numbers, with `END` after them.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from .. import programs
from ..adapters import ready
from ..data import documents, tokenizer_file
from ..environments import OURS
from ..measure import digests, resident, size_of, timed, touch_memory
from ..rows import ALLOWANCE, MB, Measurement, Row, Run, Target
from .bulk import encode
from .calls import encode_each, snippets

PROGRAMS = {
    "swift": lambda: programs.swift("Benchmark", "release"),
    "c": lambda: programs.c("benchmarks/jobs/languages.c"),
}
END = 0xFFFF_FFFF
SHORT, CALLS = 60, 1_000_000
#: One leaked allocation in any of the three mixed calls would take over twice as much.
FLAT = 4 * MB


def digests_of(output: bytes, count: int) -> dict[str, int]:
    """Checksums of the ids that a program wrote for `count` texts."""
    import numpy as np

    ids = np.frombuffer(output, np.uint32)
    ends = np.flatnonzero(ids == END)
    starts = [0, *(ends + 1)]
    return digests("ids", count, lambda i: ids[starts[i] : ends[i]])


def _run(language: str, job: str, texts: list[str], work: float) -> Measurement:
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(text.encode() + b"\xff" for text in texts)
        file.flush()
        command = [*PROGRAMS[language](), job, tokenizer_file("gpt2"), file.name, str(CALLS)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as program:
            process = int(program.stdout.readline())
            if job == "batch":
                touch_memory()
            before = resident("VmRSS", process)
            program.stdin.write(b"\n")
            seconds = float(program.stdout.readline())
            growth = max(resident("VmRSS", process) - before, 0)
            checks = digests_of(program.communicate(b"\n")[0], len(texts))
    return Measurement(seconds, work, growth=growth, allowance=FLAT, digests=checks)


def batch(_peer: str, language: str, size: int) -> Measurement:
    texts = documents("english", size)
    return _run(language, "batch", texts, size_of(texts))


def each(_peer: str, language: str, size: int) -> Measurement:
    texts = snippets(SHORT, size)
    return _run(language, "each", texts, len(texts))


def mixed(_peer: str, language: str) -> Measurement:
    """Full encodings, ids and decoding in turn, after one pass has filled the caches."""
    texts = snippets(SHORT, MB)
    if language != "python":
        return _run(language, "mixed", texts, CALLS)
    tokenizer = ready(OURS, tokenizer_file("gpt2")).tokenizer

    def call(rounds: int) -> None:
        for index in range(rounds):
            text = texts[index % len(texts)]
            _ = tokenizer.encode(text).tokens, tokenizer.decode(tokenizer.encode_ids(text))

    call(len(texts))
    with timed(CALLS, touch=False) as measurement:
        call(CALLS // 3)
    measurement.allowance = FLAT
    return measurement


def rows(limit: int) -> Iterator[Row]:
    languages = list(PROGRAMS)
    if not shutil.which(programs.SWIFT[0]):
        print("There is no Swift, so its rows are left out: name one with SWIFT=", file=sys.stderr)
        languages.remove("swift")
    small = min(limit, 3 * MB)
    for language in languages:
        python = Run(encode, OURS, label="Python", tokenizer="gpt2", corpus="english", size=limit)
        runs = [Run(batch, OURS, language=language, size=limit), python]
        yield Row(f"languages/{language}/batch", "MB/s", runs, [Target(0.9, "Python")])
        python = Run(encode_each, OURS, label="Python", length=SHORT, size=small)
        runs = [Run(each, OURS, language=language, size=small), python]
        yield Row(f"languages/{language}/short-call", "µs", runs, [Target(1, "Python")])
    for language in (*languages, "python"):
        runs, flat = [Run(mixed, OURS, language=language)], Target(1, ALLOWANCE, "growth")
        yield Row(f"languages/{language}/million-calls", "µs", runs, [flat])
