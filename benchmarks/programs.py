"""Builds the C and Swift programs that the benchmarks, the tests and `make parity` run.

They link the library that `make build` or `make release` made last. The variables CC and SWIFT
name the compilers, and may have several words.
"""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SWIFT = shlex.split(os.environ.get("SWIFT") or "swift")
if "/" in SWIFT[0]:
    SWIFT[0] = os.path.abspath(SWIFT[0])
CC = shlex.split(os.environ.get("CC") or "cc")
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


class BuildError(Exception):
    """A compiler is missing, or refuses a program."""


def _compile(command: list[str]) -> None:
    try:
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    except OSError as error:
        raise BuildError(f"there is no `{command[0]}`: name yours with SWIFT= or CC=") from error
    if result.returncode:
        raise BuildError(f"{result.stdout}{result.stderr}\n`{shlex.join(command)}` failed")


def c(
    source: str,
    library: str = "tokenloom",
    folder: Path = ROOT / "bindings/c/lib",
    flags: Sequence[str] = ("-Ibindings/c",),
) -> list[str]:
    """Compile one C file against a `library` in `folder`, and give the command that runs it."""
    program = ROOT / "target/programs" / library / source.replace("/", "-").removesuffix(".c")
    program.parent.mkdir(parents=True, exist_ok=True)
    linking = [f"-L{folder}", f"-Wl,-rpath,{folder}", f"-l{library}"]
    _compile([*CC, "-std=c99", "-O2", *STRICT, *flags, source, *linking, "-o", str(program)])
    return [str(program)]


def swift(product: str, configuration: str = "debug") -> list[str]:
    """Build one of the Swift package's tools, and give the command that runs it."""
    package = ["--package-path", str(ROOT / "bindings/swift"), "--configuration", configuration]
    _compile([*SWIFT, "build", *package, "--product", product])
    return [*SWIFT, "run", *package, "--skip-build", product]
