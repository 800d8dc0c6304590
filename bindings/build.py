"""Compile the library and generate its bindings. The Makefile and the wheel both build this way.

Usage: python bindings/build.py dev|release|compact
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GENERATED = ROOT / "python" / "tokenloom" / "_native" / "_generated"
HEADER = ROOT / "bindings" / "c" / "tokenloom.h"
LIBRARIES = ROOT / "bindings" / "c" / "lib"
SWIFT_SOURCES = ROOT / "bindings" / "swift" / "Sources"
STAMP = GENERATED / "stamp"

#: What uniffi writes for Python, and what takes its place. It has no setting for any of these.
ADJUSTMENTS = {
    # Failures are the package's own errors.
    "import platform\n": "import platform\nfrom .. import failures\n",
    "raise error_ffi_converter.lift(call_status.error_buf)": (
        "raise failures.of_record(error_ffi_converter.lift(call_status.error_buf))"
    ),
    "raise InternalError(msg)": "raise failures.of_panic(msg)",
    # To copy one byte at a time takes seconds for a large tokenizer.json.
    "for i, byte in enumerate(value):\n                self.rbuf.data[self.rbuf.len + i] = byte": (
        "start = ctypes.c_void_p.from_buffer(self.rbuf.data).value or 0\n"
        "            ctypes.memmove(start + self.rbuf.len, bytes(value), len(value))"
    ),
    # At exit the module's globals may be gone, and each object would print a traceback.
    "def __del__(self):\n": (
        "def __del__(self, is_exiting=sys.is_finalizing):\n"
        "        if is_exiting():\n"
        "            return\n"
    ),
}


def check_rust() -> None:
    """An old cargo, such as Debian 12's, cannot read the manifest that says how new it must be."""
    manifest = (ROOT / "Cargo.toml").read_text(encoding="utf-8")
    (oldest,) = re.findall(r'^rust-version = "1\.(\d+)"', manifest, re.MULTILINE)
    advice = f"Building Tokenloom needs Rust 1.{oldest} or later, from https://rustup.rs"
    if shutil.which("cargo") is None:
        sys.exit(f"{advice}: there is no `cargo` on the PATH")
    found = subprocess.check_output(["cargo", "--version"], cwd=ROOT, text=True).strip()
    if int(found.split(".")[1]) < int(oldest):
        sys.exit(f"{advice}: this is {found}")


def cargo(command: str, package: str, profile: str, *options: str) -> list[Path]:
    """Build one package, and return the files that it makes."""
    arguments = ["cargo", command, "--locked", "--package", package, "--profile", profile]
    arguments += [*options, "--message-format=json-render-diagnostics"]
    result = subprocess.run(arguments, cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(f"cargo could not build {package}")
    messages = map(json.loads, result.stdout.splitlines())
    *_, last = (message for message in messages if message["reason"] == "compiler-artifact")
    return [Path(name) for name in last["filenames"]]


def adjust(module: Path) -> None:
    """Make the `ADJUSTMENTS`. If a new uniffi writes something else, the build stops."""
    source = module.read_text(encoding="utf-8")
    for written, wanted in ADJUSTMENTS.items():
        if written not in source:
            sys.exit(f"uniffi no longer writes {written!r}: update ADJUSTMENTS in {__file__}")
        source = source.replace(written, wanted)
    module.write_text(source, encoding="utf-8")


def generate(generator: Path, library: Path, folder: Path) -> None:
    """Write into `folder` the uniffi module, the cffi module and the library that both load."""
    import cffi

    def run(*arguments: str | Path) -> None:
        subprocess.run([generator, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL, check=True)

    source, declarations = ROOT / "ffi" / "src" / "lib.rs", folder / "declarations.h"
    run("python", library, folder)
    adjust(folder / "objects.py")
    run("header", source, HEADER)
    run("cffi", source, declarations)
    builder = cffi.FFI()
    builder.cdef(declarations.read_text(encoding="utf-8"))
    builder.set_source("abi", None)
    builder.compile(str(folder))
    declarations.unlink()
    shutil.copy(library, folder)
    (folder / "__init__.py").write_text(f'LIBRARY = "{library.name}"\n', encoding="utf-8")


def generate_native(generator: Path, library: Path) -> None:
    """Put both libraries where C and Swift link them, and write Swift's generated sources."""
    LIBRARIES.mkdir(exist_ok=True)
    for file in (GENERATED / library.name, library.with_suffix(".a")):
        (LIBRARIES / file.name).unlink(missing_ok=True)
        (LIBRARIES / file.name).symlink_to(os.path.relpath(file, LIBRARIES))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([generator, "swift", library, folder], cwd=ROOT, check=True)
        for module, file in (
            ("CTokenloom", HEADER),
            ("CTokenloom", Path(folder, "objects.h")),
            ("TokenloomObjects", Path(folder, "TokenloomObjects.swift")),
        ):
            target = SWIFT_SOURCES / module / file.name
            # SwiftPM goes by the time of a file, and would compile everything again.
            if not target.exists() or target.read_bytes() != file.read_bytes():
                target.parent.mkdir(exist_ok=True)
                shutil.copy(file, target)


def build(profile: str) -> None:
    """Bring the generated files up to date with the library built in `profile`."""
    check_rust()
    generator, *_ = cargo("build", "tokenloom-bindgen", "bindgen")
    built = cargo("rustc", "tokenloom-ffi", profile, "--lib", "--crate-type=cdylib,staticlib")
    library = next(file for file in built if file.suffix in (".so", ".dylib", ".dll"))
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
    if os.name == "posix":
        generate_native(generator, library)
    STAMP.write_text(stamp, encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:] not in (["dev"], ["release"], ["compact"]):
        sys.exit(__doc__)
    build(sys.argv[1])
