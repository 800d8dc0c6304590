"""The Swift package's own tests, its examples and its manual. SWIFT names the compiler."""

import contextlib
import os
import pty
import re
import shutil
import subprocess
import sys

import pytest

import data
import pages
import tiny
from benchmarks.programs import SWIFT
from hub_server import Hub, client_variables

PACKAGE, EXAMPLES = data.ROOT / "bindings/swift", data.ROOT / "examples/swift"
SAMPLES = pages.blocks(data.ROOT / "docs/swift.md", "swift")
#: The samples run as one program.
MANUAL = "\n".join(sample for sample in SAMPLES if ".package(" not in sample)
SMALL = """
import TokenizersCore
let tokenizer = try Tokenizer(contentsOfFile: CommandLine.arguments[1])
print(try tokenizer.decode(tokenizer.encodeIds("The cats")))
"""
MORE_TARGETS = """
package.targets += ["Manual": "Tokenizers", "Small": "TokenizersCore"].map {
    .executableTarget(name: $0, dependencies: [.product(name: $1, package: "Tokenloom")], path: $0)
}
"""

pytestmark = pytest.mark.usefixtures("swift_turn")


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


def make_package(folder):
    command = [sys.executable, PACKAGE / "package.py", folder]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """The examples and the manual, as an app outside the checkout that adds the package by URL.

    It gives the command that runs one of its programs.
    """
    data.need_swift()
    root = tmp_path_factory.mktemp("swift")
    made = make_package(root / "Tokenloom")
    assert made.returncode == 0, made.stderr
    app = shutil.copytree(
        EXAMPLES, root / "my app", ignore=shutil.ignore_patterns("Tokenloom", ".*")
    )
    manifest = (app / "Package.swift").read_text(encoding="utf-8")
    manifest = manifest.replace(
        '.package(path: "Tokenloom")', re.search(r"\.package.*", made.stdout)[0]
    )
    (app / "Package.swift").write_text(manifest + MORE_TARGETS)
    for name, program in {"Manual": MANUAL, "Small": SMALL}.items():
        (app / name).mkdir()
        (app / name / "main.swift").write_text(program, encoding="utf-8")
    swift("build", app, env=os.environ | {"TMPDIR": str(root)})
    assert (app / ".build/checkouts/Tokenloom").is_dir()
    # A Swift that is started through a wrapper has its runtime there too.
    yield lambda name, *arguments: [*SWIFT[:-1], app / ".build/debug" / name, *arguments]
    shutil.rmtree(root)


def output_of(command, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stderr
    assert "\x1b" not in result.stderr, "only a terminal gets bars"
    return result.stdout


def on_a_terminal(command, variables):
    """The lines that a command leaves on standard error."""
    terminal, stderr = pty.openpty()
    options = {
        "stdout": subprocess.DEVNULL,
        "stderr": stderr,
        "env": {**variables, "TERM": "xterm"},
    }
    with subprocess.Popen(command, **options), open(terminal, "rb", buffering=0) as screen:
        os.close(stderr)
        shown = b""
        with contextlib.suppress(OSError):  # This is how a terminal ends on Linux.
            while part := screen.read(4096):
                shown += part
    *lines, unfinished = re.sub(r"\x1b\[[?\d]*\w", "", shown.decode()).split("\r\n")
    assert not unfinished
    return [line.rpartition("\r")[2] for line in lines]


def test_the_pretrained_example(app, hub):
    output = output_of(app("PretrainedTokenizerExample"), env=hub)
    assert output == '["[CLS]", "Hey", "there", "!", "[SEP]"]\n'


def test_the_training_example(app, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("Hello, y'all! How are you?")
    tokens, saved = output_of(app("TrainingTokenizerExample", corpus)).splitlines()
    assert tokens == """["Hello", ",", "y", "\\'", "all", "!", "How", "are", "you", "[UNK]", "?"]"""
    (file,) = tmp_path.glob("tokenizer-*.json")
    assert saved.endswith(f" tokens in {file}")


def test_the_manual(app, hub, tmp_path):
    """A comment after a `print` is what it prints."""
    shutil.copy(data.ROOT / "LICENSE", tmp_path / "corpus.txt")
    output = output_of(app("Manual"), env=hub, cwd=tmp_path)
    assert output.splitlines() == re.findall(r"^print\(.*?  // (.*)", MANUAL, re.M)


def test_the_core_module_reaches_no_training_or_chat(app, tmp_path):
    tiny.bert().save(file := tmp_path / "tokenizer.json")
    assert output_of(app("Small", file)) == "the cats\n"
    built = app("Small")[-1].parent
    for module, is_whole in (("TokenloomObjects", True), ("TokenloomCoreObjects", False)):
        needed = output_of(["nm", "--undefined-only", *built.glob(f"{module}.build/*.o")])
        parts = ("fn_method_training_learn", "fn_method_config_render_chat", "fn_func_load_gguf")
        assert [part in needed for part in parts] == [is_whole] * 3


def test_a_download_shows_its_progress_on_a_terminal(app, hub, tmp_path):
    command = app("PretrainedTokenizerExample")
    (line,) = on_a_terminal(command, hub | {"HF_HUB_DISABLE_PROGRESS_BARS": ""})
    assert re.match(r"tokenizer.json 100% \|#+\| ([\d.]+k)/\1 bytes ", line)
    assert on_a_terminal(command, hub) == [], "a cached file has no bar"
    quiet = {"HF_HOME": str(tmp_path / "other"), "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    assert on_a_terminal(command, hub | quiet) == []


def test_training_shows_its_progress_on_a_terminal(app, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("Hello, y'all! How are you?")
    counting, *later = on_a_terminal(app("TrainingTokenizerExample", corpus), os.environ)
    assert "100% |################| 26/26 bytes" in counting
    assert later


def test_the_examples_find_the_package_in_the_checkout():
    assert "tokenloom<" in swift("package", EXAMPLES, "show-dependencies")


def test_packaging_leaves_a_folder_with_other_files_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    assert "has other files" in make_package(tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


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
