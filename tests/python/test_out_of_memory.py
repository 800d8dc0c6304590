"""An input that is too large for the memory there is raises, and leaves the tokenizer working."""

import os
import subprocess
import sys

import pytest

import data

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's size")

#: Runs each call that it is given, with so many megabytes to spare beyond its inputs.
PROGRAM = """
import re, resource, sys, warnings
import numpy, tiny, tokenloom
from tokenloom import normalizers, pre_tokenizers

warnings.simplefilter("ignore")
tok = tiny.byte_level()
tok.add_tokens(["<s>"])
auto = tokenloom.AutoTokenizer.from_tokenizer(tok, chat_template="{{ messages }}")
words = tiny.byte_level()
words.normalizer = normalizers.NFKC()
general = tiny.byte_level()
general.pre_tokenizer = pre_tokenizers.UnicodeScripts()
long_token = tokenloom.Tokenizer(tokenloom.models.WordLevel({"a" * 200: 0}, "a" * 200))
page, book = "Hello world, again. " * 5000, "Hello world, again. " * 1_000_000
word, wide, marks = "a" * 20_000_000, "雨 " * 20_000_000, "<s>" * 5_000_000
many, ids = ["a"] * 4_000_000, numpy.zeros(2_000_000, "int64")
tok.encode_flat([page] * 9)

size = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_AS, (size + (int(sys.argv[1]) << 20), resource.RLIM_INFINITY))
for call in sys.argv[2:]:
    try:
        eval(call)
        print("done", flush=True)
    except MemoryError:
        print("MemoryError", flush=True)
    assert tok.decode(tok.encode_ids("still here")) == "still here"
"""
CALLS = [
    "tok.encode_flat([page] * 20_000)",
    "tok.encode_flat([page] * 20_000, offsets=True)",
    "tok.encode_flat([page] * 20_000, truncation=90_000)",
    "tok.encode_flat(many, padding={'pad_id': 0})",
    "tok.encode_flat([wide])",
    "tok.encode_batch([page] * 20_000)",
    "tok.encode_batch(many)",
    "tok.encode_batch(['a'] * 999, padding={'pad_id': 0, 'length': 200_000})",
    "tok.encode_arrays([page] * 2000)",
    "tok.encode_ids(book)",
    "tok.encode(book)",
    "tok.encode(marks)",
    "tok.encode(page * 2, truncation={'max_length': 99, 'stride': 98}).overflowing",
    "tok.count(word)",
    "words.encode(book)",
    "general.count(book)",
    "[tok.encode('a b c') for _ in many]",
    "tok.pre_tokenizer.pre_tokenize_str(book)",
    "words.normalizer.normalize_str(book)",
    "tok.add_tokens([book[:2_000_000] + str(n) for n in range(5)])",
    "tok.decode_stream(stop=[word])",
    "auto.apply_chat_template([{'role': 'user', 'content': page}] * 100, tokenize=False)",
    "long_token.decode(ids)",
    "long_token.decode_batch(ids.reshape(-1, 100))",
    "words.train_from_iterator('a' * (n % 9999) + 'b' * (n // 9999) for n in range(10**7))",
]


#: Makes short calls after the program itself has taken every byte that the system gives.
STARVED = """
import ctypes, resource, tiny

tok, texts = tiny.byte_level(), ["Hello world, again."] * 2000
tok.encode_arrays(texts)
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
limits = resource.getrlimit(resource.RLIMIT_AS)
for _ in range(3):
    pages = int(open("/proc/self/statm").read().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize(), limits[1]))
    for size in (1 << 20, 1 << 14, 1 << 10):
        while libc.malloc(size):
            pass
    try:
        tok.encode_arrays(texts)
    except MemoryError:
        pass
    resource.setrlimit(resource.RLIMIT_AS, limits)
    print(tok.encode_arrays(texts)["input_ids"].shape[0])
"""
#: Encodes one long word whose symbols are not its bytes, with ever more bytes to spare for each.
LONG_WORD = """
import resource, tokenloom

vocab, merges = {"a": 0, "a</w>": 1, "aa": 2}, [("a", "a")]
tok = tokenloom.Tokenizer(tokenloom.models.BPE(vocab, merges, end_of_word_suffix="</w>"))
word, pages = "a" * (2**23 + 1), int(open("/proc/self/statm").read().split()[0])
for spare in range(70, 200, 3):
    most = pages * resource.getpagesize() + spare * len(word)
    resource.setrlimit(resource.RLIMIT_AS, (most, resource.RLIM_INFINITY))
    try:
        print(tok.count(word))
        break
    except MemoryError:
        pass
"""


def run(program, *arguments, threads=2):
    result = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        cwd=data.ROOT / "tests/python",
        # Printing a backtrace with no memory left can hang.
        env=os.environ | {"TOKENLOOM_THREADS": str(threads), "RUST_BACKTRACE": "0"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.split()


@pytest.mark.parametrize("threads", [2, 8])
@pytest.mark.parametrize("megabytes", [70 + 9 * step for step in range(data.EFFORT)])
def test_calls_that_need_too_much_raise(megabytes, threads):
    outcomes = dict(zip(CALLS, run(PROGRAM, megabytes, *CALLS, threads=threads), strict=True))
    assert outcomes == dict.fromkeys(CALLS, "MemoryError")


def test_a_call_survives_when_the_program_has_left_no_memory():
    assert run(STARVED) == ["2000"] * 3


def test_a_long_word_needs_no_more_memory_than_was_checked():
    assert run(LONG_WORD) == [str(2**22 + 1)]
