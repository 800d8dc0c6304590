"""Compile the library and generate its bindings. The Makefile and the wheel both build this way.

Usage: python bindings/build.py dev|release
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GENERATED = ROOT / "python" / "tokenloom" / "_generated"
HEADER = ROOT / "bindings" / "c" / "tokenloom.h"
STAMP = GENERATED / "stamp"


def cargo(command: str, package: str, profile: str, *options: str) -> Path:
    """Build one package, and return the file that it makes."""
    if shutil.which("cargo") is None:
        sys.exit("Building Tokenloom needs Rust's `cargo`: get it from https://rustup.rs")
    arguments = ["cargo", command, "--locked", "--package", package, "--profile", profile]
    arguments += [*options, "--message-format=json-render-diagnostics"]
    result = subprocess.run(arguments, cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(f"cargo could not build {package}")
    messages = map(json.loads, result.stdout.splitlines())
    *_, last = (message for message in messages if message["reason"] == "compiler-artifact")
    return Path(last["filenames"][0])


def generate(generator: Path, library: Path, folder: Path) -> None:
    """Write into `folder` the uniffi module, the cffi module and the library that both load."""
    import cffi

    def run(*arguments: str | Path) -> None:
        subprocess.run([generator, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL, check=True)

    source, declarations = ROOT / "ffi" / "src" / "lib.rs", folder / "declarations.h"
    run("python", library, folder)
    run("header", source, HEADER)
    run("cffi", source, declarations)
    builder = cffi.FFI()
    builder.cdef(declarations.read_text(encoding="utf-8"))
    builder.set_source("abi", None)
    builder.emit_python_code(str(folder / "abi.py"))
    declarations.unlink()
    shutil.copy(library, folder)
    (folder / "__init__.py").write_text(f'LIBRARY = "{library.name}"\n', encoding="utf-8")


def build(profile: str) -> None:
    """Bring the package's generated files up to date with the library built in `profile`."""
    generator = cargo("build", "tokenloom-bindgen", "bindgen")
    library = cargo("rustc", "tokenloom-ffi", profile, "--lib", "--crate-type=cdylib")
    inputs = (generator, library, Path(__file__).resolve())
    stamp = repr([(str(file), file.stat().st_mtime_ns) for file in inputs])
    if HEADER.exists() and STAMP.exists() and STAMP.read_text(encoding="utf-8") == stamp:
        return
    GENERATED.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=GENERATED) as folder:
        generate(generator, library, Path(folder))
        # Writing over a library would crash every process that has it loaded. Renaming does not.
        for file in Path(folder).iterdir():
            os.replace(file, GENERATED / file.name)
    STAMP.write_text(stamp, encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:] not in (["dev"], ["release"]):
        sys.exit(__doc__)
    build(sys.argv[1])
