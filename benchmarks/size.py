"""Print how much the static library adds to a stripped program that only encodes and decodes.

`make size` runs this, on Linux. The variables CC and SWIFT name the compilers.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .programs import CC, ROOT, SWIFT
from .rows import MB

C_EMPTY = "int main(void) { return 0; }"
C_PROGRAM = """
#include <tokenloom.h>
int main(void) {
    tl_tokenizer *tokenizer;
    tl_ids ids = TL_EMPTY;
    tl_text text = TL_EMPTY;
    return tl_tokenizer_from_file("tokenizer.json", &tokenizer)
        || tl_encode_ids(tokenizer, "Hello", 5, NULL, &ids)
        || tl_decode(tokenizer, ids.data, ids.len, 0, &text);
}
"""
SWIFT_PROGRAM = """
import {module}
let tokenizer = try Tokenizer(contentsOfFile: "tokenizer.json")
print(try tokenizer.decode(tokenizer.encodeIds("Hello")))
"""
MODULES = ("TokenizersCore", "Tokenizers")
MANIFEST = """// swift-tools-version: 6.0
import PackageDescription
let package = Package(
    name: "App", dependencies: [.package(path: "../Tokenloom")],
    targets: [.executableTarget(name: "Empty")] + ["TokenizersCore", "Tokenizers"].map {
        .executableTarget(
            name: "With" + $0, dependencies: [.product(name: $0, package: "Tokenloom")])
    })
"""


def run(*command: str | Path, given: str = "") -> None:
    subprocess.run(command, input=given.encode(), stdout=sys.stderr, check=True)


def stripped(program: Path) -> int:
    run("strip", program)
    return program.stat().st_size


def c(scratch: Path) -> Iterator[tuple[str, int]]:
    sizes = []
    for source in (C_EMPTY, C_PROGRAM):
        linking = [ROOT / "bindings/c/lib/libtokenloom.a", "-Wl,--gc-sections", "-lpthread", "-lm"]
        output = [f"-I{ROOT}/bindings/c", "-o", scratch / "program"]
        run(*CC, "-O2", "-xc", "-", "-xnone", *linking, "-ldl", *output, given=source)
        sizes.append(stripped(scratch / "program"))
    yield "C", sizes[1] - sizes[0]


def swift(scratch: Path) -> Iterator[tuple[str, int]]:
    run(sys.executable, ROOT / "bindings/swift/package.py", scratch / "Tokenloom")
    sources = {f"With{module}": SWIFT_PROGRAM.format(module=module) for module in MODULES}
    for name, source in {"Empty": "import Foundation", **sources}.items():
        (folder := scratch / "App/Sources" / name).mkdir(parents=True)
        (folder / "main.swift").write_text(source)
    (scratch / "App/Package.swift").write_text(MANIFEST)
    run(*SWIFT, "build", "--configuration", "release", "--package-path", scratch / "App")
    built = scratch / "App/.build/release"
    for module in MODULES:
        yield f"Swift, {module}", stripped(built / f"With{module}") - stripped(built / "Empty")


def main() -> None:
    if not (has_swift := shutil.which(SWIFT[0])):
        print("There is no Swift, so it is left out: name one with SWIFT=", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        gains = [*c(Path(folder)), *(swift(Path(folder)) if has_swift else ())]
    for name, gain in gains:
        print(f"{name:24}{gain / MB:6.2f} MB")


if __name__ == "__main__":
    main()
