"""Real tokenizers and corpora, for the tests and the benchmarks.

They belong to others, so they live in a cache folder and never in the repository.
`python -m benchmarks.data` fills it.
"""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

FOLDER = Path(os.environ.get("TOKENLOOM_TEST_DATA") or Path.home() / ".cache/tokenloom-test-data")
CORPORA = ("english", "code", "multilingual")


def tokenizer_folder(name: str) -> Path:
    return FOLDER / "tokenizers" / name


def tokenizer_file(name: str) -> Path:
    return tokenizer_folder(name) / "tokenizer.json"


def package_folder(name: str) -> Path:
    return FOLDER / "packages" / name


@contextlib.contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A folder to fill, in a scratch folder. It appears as `target` whole or not at all, so an
    interrupted run can be repeated."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        (folder := Path(scratch, target.name)).mkdir()
        yield folder
        folder.rename(target)


def corpus_file(name: str) -> Path:
    return FOLDER / "corpora" / f"{name}.jsonl"


def documents(corpus: str, size: int) -> list[str]:
    """The first documents that reach `size` bytes. Corpora are shuffled, so this is a sample."""
    found = []
    with corpus_file(corpus).open("rb") as lines:
        for line in lines:
            if size <= 0:
                break
            found.append(json.loads(line)["text"])
            size -= len(found[-1].encode())
    return found
