"""Each way to install gives a package that works outside the checkout. Run: `make check-dist`.

Installing from source compiles the optimized library, so these tests take minutes.
"""

import os
import subprocess
import sys

import pytest

import data
from test_docs import run_page

PYTHONS = os.environ.get("PYTHONS", "").split() or [sys.executable]
#: The dependencies are compiled once for all the tests, and the project's own crates each time.
TARGET = data.ROOT / "target/install"
CRATES = ["tokenloom-engine", "tokenloom-pretrained", "tokenloom-ffi"]

WITHOUT_EXTRAS = """
import tokenloom
try:
    tokenloom.Tokenizer(tokenloom.BPE()).encode_flat([]).to_arrow()
except tokenloom.MissingDependencyError as error:
    print(error)
print(tokenloom.__file__)
"""


def install_and_try(python, source, folder):
    scripts = folder / "venv/bin"
    subprocess.run([python, "-m", "venv", scripts.parent], check=True)
    variables = os.environ | {"CARGO_TARGET_DIR": str(TARGET)}
    subprocess.run(
        [scripts / "pip", "install", "--no-cache-dir", source], env=variables, check=True
    )

    run_page(data.ROOT / "README.md", folder, scripts / "python")
    output = subprocess.check_output([scripts / "python", "-c", WITHOUT_EXTRAS], text=True)
    assert "tokenloom[arrow]" in output
    assert str(scripts.parent) in output
    assert subprocess.check_output([scripts / "tokenloom", "--help"]).startswith(b"Usage:")


@pytest.mark.parametrize("python", PYTHONS)
def test_the_wheel(python, tmp_path):
    (wheel,) = data.ROOT.glob("dist/tokenloom-*-py3-none-*.whl")
    install_and_try(python, wheel, tmp_path)


@pytest.mark.parametrize("kind", ["archive", "git"])
def test_from_source(kind, tmp_path):
    (archive,) = data.ROOT.glob("dist/tokenloom-*.tar.gz")
    clean = ["cargo", "clean", "--release", "--target-dir", TARGET]
    subprocess.run([*clean, *(f"--package={name}" for name in CRATES)], cwd=data.ROOT, check=True)
    source = archive if kind == "archive" else f"git+{data.ROOT.as_uri()}"
    install_and_try(sys.executable, source, tmp_path)
