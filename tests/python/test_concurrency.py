"""Threads, forks, interrupts and exits in the middle of the work."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import soak
import tiny
import tokenloom
from tiny import CAT, CLS, SEP, THE, UNK

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
#: A background job inherits a SIGINT that is ignored.
PRELUDE = """
import os, signal, threading, time, tiny, tokenloom
signal.signal(signal.SIGINT, signal.default_int_handler)
tokenizer = tiny.bert()
"""


def run(program: str, **variables: str) -> str:
    """The output of a program that must end well, with nothing on standard error."""
    result = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", PRELUDE + program],
        cwd=Path(__file__).parent,
        env=os.environ | {"TOKENLOOM_THREADS": "2"} | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_threads_encode_while_another_adds_tokens():
    tokenizer, done = tiny.bert(), threading.Event()

    def encode():
        seen = set()
        while not seen or not done.is_set():
            seen.add(tuple(tokenizer.encode_ids("the w0w")))
            seen.add(tuple(tokenizer.encode_batch(["the w0w"] * 3)[2].ids))
            assert tokenizer.decode([THE, CAT]) == "the cat"
            tokenizer.token_to_id("w0w"), tokenizer.get_vocab_size()
        return seen

    with ThreadPoolExecutor(16) as pool:
        encoders = [pool.submit(encode) for _ in range(16)]
        try:
            for index in range(20):
                tokenizer.add_tokens([f"w{index}w"])
                assert tokenizer.get_vocab_size() == 13 + index
        finally:
            done.set()
    seen = set().union(*(encoder.result() for encoder in encoders))
    assert seen <= {(CLS, THE, UNK, SEP), (CLS, THE, 12, SEP)}


def test_each_thread_gets_the_padding_that_it_asked_for():
    tokenizer = tiny.bert()

    def lengths(length):
        return {len(tokenizer.encode_batch(["cat"], padding=length)[0]) for _ in range(200)}

    with ThreadPoolExecutor(8) as pool:
        assert [*pool.map(lengths, range(4, 12))] == [{length} for length in range(4, 12)]


def test_results_do_not_depend_on_the_number_of_threads():
    tokenizer, texts = tiny.bert(), [f"the {'cats ' * count}" for count in range(600)]
    results = []
    try:
        for threads in (1, 2, 5):
            tokenloom.set_threads(threads)
            assert tokenloom.get_threads() == threads
            results.append(tokenizer.encode_flat(texts).ids.tobytes())
    finally:
        tokenloom.set_threads(None)
    assert len(set(results)) == 1


@pytest.mark.parametrize("call", ["encode_ids(text)", "encode_batch([text])", "decode(ids)"])
def test_other_threads_run_during_a_long_call(call):
    program = f"""
import sys
sys.setswitchinterval(1000)  # A thread now runs only if the other gives way.
text, ids, gate, seen = "the cat " * 9999, [4] * 99_999, threading.Event(), []
tokenizer.{call}
threading.Thread(target=lambda: seen.append(gate.wait())).start()
gate.set()
while not seen:
    tokenizer.{call}
print(seen)
"""
    assert run(program) == "[True]"


@pytest.mark.filterwarnings("ignore::tokenloom.TokenloomWarning")
def test_a_moment_of_the_soak_gives_right_results():
    assert len(soak.soak(1)) == soak.SAMPLES


def test_the_environment_sets_the_number_of_threads():
    assert run("print(tokenloom.get_threads())", TOKENLOOM_THREADS="3") == "3"
    for own, parallelism, threads in (("3", "false", "3"), ("", "False", "1"), ("", "true", "5")):
        variables = {"TOKENIZERS_PARALLELISM": parallelism, "RAYON_NUM_THREADS": "5"}
        assert run("print(tokenloom.get_threads())", TOKENLOOM_THREADS=own, **variables) == threads


@posix_only
def test_a_child_works_though_its_parent_was_encoding_and_editing():
    program = """
texts = ["the cat sat " * 100] * 200
expected = tokenizer.encode_flat(texts).ids.tobytes()

def churn():
    for index in range(10**9):
        tokenizer.add_tokens([f"w{index % 500}w"])
        tokenizer.encode_flat(texts[:50])

threading.Thread(target=churn, daemon=True).start()
codes = set()
for _ in range(20):
    if not (child := os.fork()):
        signal.alarm(60)
        tokenizer.add_tokens(["dog"])
        os._exit(tokenizer.encode_flat(texts).ids.tobytes() != expected)
    codes.add(os.waitpid(child, 0)[1])
print(codes)
"""
    assert run(program, TOKENIZERS_PARALLELISM="true") == "{0}"


@posix_only
def test_a_child_works_though_its_parent_was_building_a_table():
    program = """
vocab, ids, codes = {f"w{id}": id for id in range(100_000)}, [5] * 5000, set()
for delay in (0.001, 0.003, 0.01):
    large = tokenloom.Tokenizer(tokenloom.models.WordLevel(vocab, "w0"))
    large.encode("w1")
    threading.Thread(target=large.decode, args=[ids * 20]).start()
    time.sleep(delay)
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(large.decode(ids).split() != ["w5"] * 5000)
    codes.add(os.waitpid(child, 0)[1])
print(codes)
"""
    assert run(program) == "{0}"


@posix_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_takes_tokenizers_and_returns_encodings(method):
    program = f"""
import multiprocessing
tokenizer.encode_flat(["the cat " * 999] * 99)
with multiprocessing.get_context({method!r}).Pool(1) as pool:
    print(pool.apply(tokenizer.encode, ["cat"]).tokens)
"""
    assert run(program) == "['[CLS]', 'cat', '[SEP]']"


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "encode_flat(texts)",
        "encode_batch(texts)",
        "encode_batch([(texts[0], texts[0])] * len(texts))",
        "encode_batch(texts, padding=True)",
        "encode_arrays(texts)",
        "train_from_iterator(texts, tokenloom.trainers.WordPieceTrainer(show_progress=False))",
    ],
)
def test_ctrl_c_stops_work_that_would_take_hours(call):
    program = f"""
tokenizer.encode_flat([])
texts, before = [" " * 1_000_000] * 1_000_000, tokenizer.to_str()
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    tokenizer.{call}
except KeyboardInterrupt:
    print(tokenizer.encode("cat").tokens[1], tokenizer.to_str() == before)
"""
    assert run(program) == "cat True"


def test_the_interpreter_may_exit_during_a_call():
    program = """
tokenizer.encode_flat([])
texts = [" " * 1_000_000] * 1_000_000


def repeat(call, *arguments):
    while True:
        call(*arguments)

calls = [(tokenizer.encode_flat, texts), (tokenizer.encode, "cat"), (tokenizer.decode, [99])]
for call in calls:
    threading.Thread(target=repeat, args=call, daemon=True).start()
time.sleep(0.1)
print("leaving")
"""
    assert run(program) == "leaving"
