"""Fixtures for every test. Input files come from `data.py`."""

import importlib
import importlib.util
import runpy
from pathlib import Path
from types import ModuleType

import pytest

import data


@pytest.fixture(scope="session")
def reference() -> ModuleType:
    """The `tokenizers` package, whose results we match."""
    data.need(importlib.util.find_spec("tokenizers"), "the `tokenizers` package is not installed")
    return importlib.import_module("tokenizers")


@pytest.fixture(scope="session")
def transformers(reference: ModuleType) -> ModuleType:
    """The `transformers` package, which is slow to import."""
    return importlib.import_module("transformers")


@pytest.fixture
def own_temporary_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """For child processes. Swift's compiler leaves folders behind in it on every run."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.fixture(scope="session")
def damaged(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder of odd or damaged tokenizer files. Its `index.json` has the right outcomes."""
    folder = tmp_path_factory.mktemp("damaged")
    runpy.run_path(str(data.CASES / "make_damaged.py"))["write_cases"](folder)
    return folder
