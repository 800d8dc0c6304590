"""Check that Python, Swift and C give the same answers. `make parity` runs this.

With no arguments it runs the project's own cases. It fails on any difference, and if a language
does not run. The variables SWIFT and CC name the compilers.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import tokenloom
from benchmarks import programs
from benchmarks.data import tokenizer_folder

from . import cases
from .compare import Program, compare

PROGRAMS: dict[str, Program] = {
    "Python": lambda: [sys.executable, "-m", "tests.parity.program"],
    "Swift": lambda: programs.swift("Parity"),
    "C": lambda: programs.c("tests/parity/program.c"),
}


def tokenizer_file(name: str, scratch: Path) -> Path:
    """A `tokenizer.json` is taken as it is. Anything else is converted to one."""
    if name.lower().endswith(".json"):
        tokenloom.Tokenizer.from_file(name)
        return Path(name).resolve()
    tokenloom.AutoTokenizer.from_pretrained(name, strict=False).save(scratch / "tokenizer.json")
    return scratch / "tokenizer.json"


def main() -> None:
    parser = argparse.ArgumentParser("python -m tests.parity", description=__doc__)
    parser.add_argument("--tokenizer", help="a tokenizer.json, a model's folder or a Hub name")
    parser.add_argument("--text", help="a UTF-8 file; without a tokenizer, one is trained on it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if options.tokenizer or options.text:
            try:
                text = Path(options.text).read_bytes().decode() if options.text else None
                file = tokenizer_file(options.tokenizer, scratch) if options.tokenizer else None
            except UnicodeDecodeError as error:
                sys.exit(f"{options.text} is not UTF-8, from byte {error.start}: convert it")
            except (OSError, tokenloom.TokenloomError) as error:
                sys.exit(str(error))
            requests = cases.own(scratch, file, text)
        else:
            if not tokenizer_folder("gpt2").exists():
                print("To check real tokenizers too, run `make test-data` first.")
            requests = cases.builtin(scratch)
        report = compare(PROGRAMS, list(requests))
    print(report)
    sys.exit(not report.passed)


if __name__ == "__main__":
    main()
