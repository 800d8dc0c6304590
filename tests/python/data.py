"""Where tests find their input.

Real tokenizers, corpora and `../shared` are not part of the repository. A test that asks for one
that is absent is skipped with the reason, or fails when `CI` is set.
"""

import contextlib
import fcntl
import functools
import math
import os
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import pytest

from benchmarks import data as cache
from benchmarks.data.downloads import NAMES
from benchmarks.programs import ROOT, SWIFT

CASES = ROOT / "tests/cases"
CORPORA = cache.CORPORA
# These two come with a vocabulary, and no tokenizer.json.
TOKENIZERS = [name for name in NAMES if name not in ("bert-base-NER", "wav2vec2-base-960h")]
#: Multiplies the size of the samples, and the number of random cases. A fraction shortens only the
#: Rust tests.
EFFORT = math.ceil(float(os.environ.get("TOKENLOOM_TEST_EFFORT") or 1))


def need(condition: object, reason: str) -> None:
    """Go on only if `condition` holds."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def has_swift() -> bool:
    return shutil.which(SWIFT[0]) is not None


def need_swift() -> None:
    need(has_swift(), "no Swift, so the Swift tests are skipped: name one with SWIFT=")


@contextlib.contextmanager
def swift_turn(folder: Path) -> Iterator[None]:
    """A turn at the Swift package, whose build folder all of pytest's processes share.

    The compiler leaves files in TMPDIR on every run, so that is `folder`. SwiftPM keeps its own
    lock there, which then keeps no one out.
    """
    with (
        (ROOT / "bindings/swift/Package.swift").open() as file,
        pytest.MonkeyPatch.context() as patch,
    ):
        fcntl.flock(file, fcntl.LOCK_EX)
        patch.setenv("TMPDIR", str(folder))
        yield


def tokenizer_folder(name: str) -> Path:
    folder = cache.tokenizer_folder(name)
    need(folder.is_dir(), "no real tokenizers: run `make test-data`")
    return folder


def tokenizer_file(name: str) -> Path:
    return tokenizer_folder(name) / "tokenizer.json"


def documents(corpus: str, size: int) -> list[str]:
    """About `size` bytes of a corpus, in documents of 1 to 20 KB."""
    need(cache.corpus_file(corpus).exists(), "no corpora: run `make test-data`")
    return cache.documents(corpus, size)


def shared(relative: str) -> Path:
    path = ROOT.parent / "shared" / relative
    if os.environ.get("TOKENLOOM_WITHOUT_SHARED"):
        pytest.skip("this machine is not given ../shared")
    need(path.exists(), "../shared, which has text and templates by others, is absent")
    return path


@functools.cache
def stdlib_text(size: int) -> str:
    """`size` characters of Python's own source, which every machine has."""
    text = ""
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        if len(text) >= size:
            break
        text += path.read_text(encoding="utf-8")
    return text[:size]
