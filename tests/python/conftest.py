"""Fixtures for every test. Input files come from `data.py`."""

import importlib
import importlib.util
import runpy
from collections.abc import Iterator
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
def swift_turn(tmp_path: Path) -> Iterator[None]:
    """For a test that may build or run the Swift package."""
    with data.swift_turn(tmp_path):
        yield


@pytest.fixture(scope="session")
def damaged(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder of odd or damaged tokenizer files. Its `index.json` has the right outcomes."""
    folder = tmp_path_factory.mktemp("damaged")
    runpy.run_path(str(data.CASES / "make_damaged.py"))["write_cases"](folder)
    return folder
