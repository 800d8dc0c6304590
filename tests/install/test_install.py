"""Each way to install gives a package that works outside the checkout. Run: `make check-dist`.

Installing from source compiles the optimized library, so these tests take minutes.
"""

import os
import shutil
import subprocess
import sys

import pytest

import data
import pages

PYTHONS = os.environ.get("PYTHONS", "").split() or [sys.executable]
#: Our own crates in each profile. Cargo cannot tell one copy of their source from another.
CRATES = {
    "release": ["tokenloom-engine", "tokenloom-pretrained", "tokenloom-ffi"],
    "bindgen": ["tokenloom-bindgen"],
}

WITHOUT_EXTRAS = """
import tokenloom
tokenizer = tokenloom.Tokenizer.from_file("tokenizer.json")
for call in (
    lambda: tokenizer.encode_flat([]).to_arrow(),
    lambda: tokenloom.pack(tokenizer, "corpus.txt", "on-ray", ray=True),
):
    try:
        call()
    except tokenloom.MissingDependencyError as error:
        print(error)
print(tokenloom.__file__)
"""


@pytest.fixture
def compiled_dependencies(tmp_path, monkeypatch):
    """Gives cargo a copy of the checkout's builds, without the project's own crates."""
    target = tmp_path / "target"
    monkeypatch.setenv("CARGO_TARGET_DIR", str(target))
    for profile, crates in CRATES.items():
        if (built := data.ROOT / "target" / profile).exists():
            shutil.copytree(built, target / profile)
            clean = ["cargo", "clean", f"--profile={profile}", *(f"-p={name}" for name in crates)]
            subprocess.run(clean, cwd=data.ROOT, check=True)
    yield
    shutil.rmtree(target)


def install_and_try(python, source, folder):
    scripts = folder / "venv/bin"
    subprocess.run([python, "-m", "venv", scripts.parent], check=True)
    subprocess.run([scripts / "pip", "install", "--no-cache-dir", source], check=True)

    pages.take_the_tour(folder, scripts)
    command = [scripts / "python", "-c", WITHOUT_EXTRAS]
    output = subprocess.check_output(command, cwd=folder / "work", text=True)
    assert "tokenloom[arrow]" in output
    assert "tokenloom[ray]" in output
    assert str(scripts.parent) in output


@pytest.mark.parametrize("python", PYTHONS)
def test_the_wheel(python, tmp_path):
    (wheel,) = data.ROOT.glob("dist/tokenloom-*-py3-none-*.whl")
    install_and_try(python, wheel, tmp_path)


@pytest.mark.parametrize("kind", ["archive", "git"])
def test_from_source(kind, tmp_path, compiled_dependencies):
    (archive,) = data.ROOT.glob("dist/tokenloom-*.tar.gz")
    source = archive if kind == "archive" else f"git+{data.ROOT.as_uri()}"
    install_and_try(sys.executable, source, tmp_path)
