"""The installed C library, as a user's programs meet it."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

import data
import pages
import tiny
from benchmarks.programs import STRICT
from tokenloom import AutoTokenizer, Tokenizer, __version__

EXAMPLE = data.ROOT / "examples/c/example.c"
CORPUS = data.ROOT / "LICENSE"
CHAT_MODEL = "SmolLM2-135M-Instruct"
C, CPLUSPLUS = ["cc", "-std=c99"], ["c++", "-std=c++11", "-x", "c++"]
AROUND_TRAINING = """
#include <string.h>
#include <tokenloom.h>
int main(int argc, char **argv) {
    const char *const *paths = (const char *const *)argv + 1;
    size_t path_count = (size_t)argc - 1;
    tl_tokenizer *tokenizer;
    tl_tokenizer_from_file("tokenizer.json", &tokenizer);
    SAMPLE
    return tl_tokenizer_save(tokenizer, "tokenizer.json", false);
}
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    data.need(shutil.which("pkg-config"), "pkg-config is not installed")
    prefix = tmp_path_factory.mktemp("c") / "a prefix"
    subprocess.run([data.ROOT / "bindings/c/install.sh", prefix], check=True)
    yield prefix
    shutil.rmtree(prefix)


def build(prefix, compiler, source, program, static=False):
    variables = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    query = ["--cflags", "--libs", *["--static"] * static, "tokenloom"]
    flags = shlex.split(run("pkg-config", *query, env=variables, check=True).stdout)
    if static:
        flags[flags.index("-ltokenloom")] = prefix / "lib/libtokenloom.a"
        flags.append("-Wl,-S")  # Copying debug information would take most of the time.
    else:
        flags.append(f"-Wl,-rpath,{prefix}/lib")
    result = run(*compiler, *STRICT, source, *flags, "-o", program)
    assert (result.returncode, result.stderr) == (0, "")
    return program


@pytest.fixture(scope="module")
def example(prefix):
    return build(prefix, C, EXAMPLE, prefix / "example")


@pytest.mark.parametrize(("compiler", "static"), [(C, False), (CPLUSPLUS, False), (C, True)])
def test_the_example(prefix, tmp_path, compiler, static):
    data.need(shutil.which(compiler[0]), f"{compiler[0]} is not installed")
    program = build(prefix, compiler, EXAMPLE, tmp_path / "example", static)
    lines = run(program, CORPUS, tmp_path / "saved.json", " the License é").stdout.splitlines()
    assert lines[0] == "learned 1000 tokens"
    assert [line.split()[1:] for line in lines[1:6]] == [
        ["0..4", "Ġthe"],
        ["4..12", "ĠLicense"],
        ["12..13", "Ġ"],
        ["13..15", "Ã"],
        ["13..15", "©"],
    ]
    counts = ["text 0 has 5 tokens", "text 1 has 0 tokens", "text 2 has 3 tokens"]
    assert lines[6:] == [*counts, "streamed:  the License é"]


@pytest.mark.parametrize(
    ("corpus", "text", "message"),
    [("absent.txt", b"a", "error 1: absent.txt"), (CORPUS, b"a\xff", "error 4: the text is not")],
)
def test_the_example_reports_bad_input(example, tmp_path, corpus, text, message):
    result = run(example, corpus, tmp_path / "saved.json", text)
    assert (result.returncode, result.stderr[: len(message)]) == (1, message)


def test_the_example_is_clean_under_valgrind(example, tmp_path):
    data.need(shutil.which("valgrind"), "valgrind is not installed")
    checks = ["-q", "--error-exitcode=9", "--leak-check=full", "--read-inline-info=no"]
    checks.append(f"--suppressions={data.ROOT}/bindings/c/valgrind.supp")
    result = run("valgrind", *checks, example, CORPUS, tmp_path / "saved.json")
    assert (result.returncode, result.stderr) == (0, "")


def cmake(prefix, source, build):
    data.need(shutil.which("cmake"), "cmake is not installed")
    settings = {
        "PREFIX_PATH": prefix,
        "CXX_FLAGS": shlex.join(STRICT),
        "EXE_LINKER_FLAGS": "-Wl,-S",
    }
    return run(
        "cmake", "-S", source, "-B", build, *(f"-DCMAKE_{k}={v}" for k, v in settings.items())
    )


def test_cmake_builds_a_cplusplus_program_both_ways(prefix, tmp_path):
    source = shutil.copytree(EXAMPLE.parent, tmp_path / "source")
    configured, built = cmake(prefix, source, tmp_path), run("cmake", "--build", tmp_path)
    assert (configured.stderr, built.stderr, built.returncode) == ("", "", 0)
    folder, messages = (
        data.tokenizer_folder(CHAT_MODEL),
        [{"role": "user", "content": "<|im_end|>"}],
    )
    ids = AutoTokenizer.from_pretrained(folder).apply_chat_template(
        messages, add_generation_prompt=True
    )
    for name, is_static in (("chat", False), ("chat-static", True)):
        output = run(program := tmp_path / name, folder, json.dumps(messages)).stdout
        assert output == f"prompt: {' '.join(map(str, ids))}\nreply:the cat sat\n"
        assert (b"libtokenloom." not in program.read_bytes()) == is_static
    assert run(program, folder, "[").stderr.startswith("`messages` is not JSON")
    # The linker has left out what the program never calls.
    symbols = run("nm", program, check=True).stdout
    assert ("tl_chat_encode" in symbols, "tl_training_new" in symbols) == (True, False)
    program.unlink()


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [("", True), ("{} EXACT", True), ("0.0.1...{}", True), ("0.0.1...<{}", False), ("99", False)],
)
def test_cmake_checks_the_version(prefix, tmp_path, wanted, is_found):
    find = f"find_package(tokenloom {wanted.format(__version__)} REQUIRED)\n"
    start = "cmake_minimum_required(VERSION 3.19)\nproject(app NONE)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + find * 2)
    assert (cmake(prefix, tmp_path, tmp_path / "build").returncode == 0) == is_found


def test_the_manual_of_chats(prefix, tmp_path):
    _, sample = pages.blocks(data.ROOT / "docs/c.md", "c")
    (source := tmp_path / "manual.c").write_text(sample)
    program = build(prefix, C, source, tmp_path / "manual")
    output = run(program, cwd=data.tokenizer_folder(CHAT_MODEL).parent).stdout
    assert output == re.search(r"// (.*\n)", sample)[1]


def test_the_manual(prefix, tmp_path):
    sample, _ = pages.blocks(data.ROOT / "docs/c.md", "c")
    (source := tmp_path / "manual.c").write_text(sample)
    program = build(prefix, C, source, tmp_path / "manual")
    output = run(program, cwd=data.tokenizer_folder("gpt2")).stdout
    assert output == "15496\n995\nHello world\n"


def test_the_manual_of_training(prefix, tmp_path):
    (sample,) = pages.blocks(data.ROOT / "docs/training.md", "c")
    (source := tmp_path / "manual.c").write_text(AROUND_TRAINING.replace("SAMPLE", sample))
    tiny.byte_level().save(tmp_path / "tokenizer.json")
    program = build(prefix, C, source, tmp_path / "manual")
    assert run(program, CORPUS, cwd=tmp_path).returncode == 0
    assert Tokenizer.from_file(tmp_path / "tokenizer.json").count("License") == 1


@pytest.mark.parametrize(
    ("function", "promise"),
    [
        ("tl_count", "Threads    Safe from any number at once."),
        ("tl_flat_add", "Threads    Safe while no other uses `flat`."),
        ("tl_json_lines_add", "Threads    Safe while no other uses `texts`."),
        ("tl_stream_new", "Ownership  `*out` goes to tl_stream_free."),
        ("tl_stream_new", "Errors     TL_STATUS_ARGUMENT.\n"),
        ("tl_stream_step", "Errors     TL_STATUS_ARGUMENT, and as said above."),
    ],
)
def test_the_header_states_each_contract(prefix, function, promise):
    header = (prefix / "include/tokenloom.h").read_text(encoding="utf-8")
    (comment,) = (part for part in header.split("/**") if re.search(rf" {function}\(", part))
    assert promise in comment
