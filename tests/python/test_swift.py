"""The Swift package's own tests, its examples and its manual. SWIFT names the compiler."""

import re
import shutil
import subprocess
import sys

import pytest

import data
import pages
from benchmarks.programs import SWIFT
from hub_server import Hub, client_variables

PACKAGE, EXAMPLES = data.ROOT / "bindings/swift", data.ROOT / "examples/swift"

pytestmark = pytest.mark.usefixtures("own_temporary_folder")


def swift(command, package, *arguments, **options):
    """What the command prints, if it succeeds without a warning from the compiler."""
    data.need_swift()
    words = [*SWIFT, command, "--package-path", package, *arguments]
    result = subprocess.run(words, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    assert not re.search(r"\.swift:\d+:\d+: warning", result.stdout + result.stderr)
    return result.stdout


@pytest.fixture
def hub(tmp_path):
    """The environment of a program whose Hub has the real tokenizers."""
    data.tokenizer_folder("gpt2")
    with Hub(lambda name, _revision: data.tokenizer_folder(name)) as server:
        yield client_variables(server.endpoint, tmp_path / "home")


def test_the_package():
    assert re.search(r"Executed \d\d+ tests, with .*0 failures", swift("test", PACKAGE))


def test_the_pretrained_example(hub):
    output = swift("run", EXAMPLES, "PretrainedTokenizerExample", env=hub)
    assert output == '["[CLS]", "Hey", "there", "!", "[SEP]"]\n'


def test_the_training_example(tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("Hello, y'all! How are you?")
    tokens, saved = swift("run", EXAMPLES, "TrainingTokenizerExample", corpus).splitlines()
    assert tokens == """["Hello", ",", "y", "\\'", "all", "!", "How", "are", "you", "[UNK]", "?"]"""
    (file,) = tmp_path.glob("tokenizer-*.json")
    assert saved.endswith(f" tokens in {file}")


def test_the_manual(hub, tmp_path):
    """The samples run as one program. A comment after a `print` is what it prints."""
    samples = pages.blocks(data.ROOT / "docs/swift.md", "swift")
    program = "\n".join(sample for sample in samples if ".package(" not in sample)
    shutil.copy(data.ROOT / "LICENSE", tmp_path / "corpus.txt")
    # SwiftPM makes a program of each file in this folder.
    (snippets := PACKAGE / "Snippets").mkdir(exist_ok=True)
    try:
        (snippets / "Manual.swift").write_text(program, encoding="utf-8")
        output = swift("run", PACKAGE, "Manual", env=hub, cwd=tmp_path)
    finally:
        shutil.rmtree(snippets)
    assert output.splitlines() == re.findall(r"^print\(.*?  // (.*)", program, re.M)


def test_the_repl_has_the_module_loaded():
    data.need_swift()
    typed = 'print("ids:", try Tokenizer(model: WordLevel(vocab: ["a", "b"])).encodeIds("b"))\n'
    command = [sys.executable, PACKAGE / "repl.py"]
    result = subprocess.run(command, input=typed, capture_output=True, encoding="utf-8")
    assert "ids: [1]" in result.stdout, result.stdout + result.stderr


def test_the_facade_has_nothing_that_traps():
    traps = re.compile(r"try!|as!|[\w)\]]!(?!=)|fatalError|precondition|assert")
    for file in (PACKAGE / "Sources/Tokenizers").rglob("*.swift"):
        code = re.sub(r"//.*", "", file.read_text(encoding="utf-8"))
        assert not traps.findall(code), file
