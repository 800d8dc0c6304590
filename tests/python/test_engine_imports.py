"""The check that holds the direction of the engine's imports sees each way to break it."""

import runpy
import shutil

import pytest

import data

ENGINE = data.ROOT / "core/engine"
faults = runpy.run_path(ENGINE / "check_imports.py")["faults"]


def faults_with(tmp_path, file, code):
    source = shutil.copytree(ENGINE / "src", tmp_path / "src")
    with (source / file).open("a", encoding="utf-8") as out:
        out.write(code + "\n")
    return list(faults(source))


@pytest.mark.parametrize(
    ("file", "code", "used"),
    [
        ("spec/vocab.rs", "use crate::files::parse_json;", "files"),
        ("spec/vocab.rs", "fn f() { crate::encode::g::<u8>() }", "encode"),
        ("spec/mod.rs", "use super::stages;", "stages"),
        ("spec/vocab.rs", "use super::{super::stages, Spec};", "stages"),
        ("spec/mod.rs", "mod inner { use super::super::cache; }", "cache"),
        ("spec/vocab.rs", "use crate::{Error as E, text::{self, utf8}, {train::Phase}};", "train"),
        ("decode/stream.rs", "use crate::Pipeline;", "tokenizer"),
        ("decode/stream.rs", "use crate::train::Trainer;", "train"),
        ("limits.rs", "use crate::*;", "*"),
        ("limits.rs", "use crate as root;", "*"),
        ("train/watch.rs", "use super::Training;", "training"),
    ],
)
def test_an_import_that_points_up_or_sideways_is_found(tmp_path, file, code, used):
    (fault,) = faults_with(tmp_path, file, code)
    assert file in fault
    assert f"may not use `{used}`" in fault


def test_a_new_module_needs_a_row(tmp_path):
    (fault,) = faults_with(tmp_path, "stray.rs", "")
    assert "give `stray` a row" in fault


def test_comments_strings_and_tests_may_name_anything(tmp_path):
    code = """// crate::train
        const A: (char, &str) = ('"', "crate::train");
        #[cfg(test)]
        mod more_tests { use crate::Tokenizer; }"""
    assert faults_with(tmp_path, "limits.rs", code) == []
