"""The build says what it lacks, before it compiles anything."""

import subprocess
import sys

import pytest

import data


@pytest.mark.parametrize(
    ("version", "cause"), [("cargo 1.65.0", "this is cargo 1.65.0"), (None, "there is no `cargo`")]
)
def test_rust_that_is_old_or_absent(tmp_path, version, cause):
    if version:
        (cargo := tmp_path / "cargo").write_text(f"#!/bin/sh\necho {version}\n")
        cargo.chmod(0o755)
    command = [sys.executable, data.ROOT / "bindings/build.py", "release"]
    result = subprocess.run(command, env={"PATH": tmp_path}, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Building Tokenloom needs Rust 1.")
    assert cause in result.stderr
