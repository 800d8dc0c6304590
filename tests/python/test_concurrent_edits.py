"""Edits of one tokenizer from several threads: none is lost, and none is seen half made."""

import copy
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiny
from tokenloom import AutoTokenizer, Tokenizer, normalizers

ROUNDS = 100


@pytest.fixture(autouse=True)
def eager_switching():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.fixture
def auto(tmp_path):
    tiny.bert().save_pretrained(tmp_path)
    return AutoTokenizer.from_pretrained(tmp_path)


def at_once(*calls):
    barrier = threading.Barrier(len(calls))

    def start(call):
        barrier.wait()
        return call[0](*call[1:])

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(start, calls))


def test_settings(auto):
    settings = {"eos_token": "<end>", "padding_side": "left", "chat_template": "a"}
    for _ in range(ROUNDS):
        twin = copy.copy(auto)
        at_once(*((setattr, twin, *setting) for setting in settings.items()))
        assert {name: getattr(twin, name) for name in settings} == settings


def test_options_of_one_component():
    def edit(tokenizer, name):
        setattr(tokenizer.model, name, "[PAD]")

    for _ in range(ROUNDS):
        tokenizer = copy.copy(tiny.bert())
        at_once((edit, tokenizer, "unk_token"), (edit, tokenizer, "continuing_subword_prefix"))
        model = Tokenizer.from_str(tokenizer.to_str()).model
        assert model.unk_token == model.continuing_subword_prefix == "[PAD]"


def test_steps_of_one_sequence():
    tokenizer = tiny.bert()
    for _ in range(ROUNDS):
        steps = tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("")] * 2)
        at_once(*((steps.__setitem__, i, normalizers.Prepend(str(i))) for i in range(2)))
        assert copy.copy(tokenizer).normalizer.normalize_str("a") == "10a"


def test_one_stage_set_twice_is_shown_as_the_engine_has_it():
    tokenizer = tiny.bert()
    for _ in range(ROUNDS):
        setters = [(setattr, tokenizer, "normalizer", normalizers.Prepend(mark)) for mark in "ab"]
        at_once(*setters, (getattr, tokenizer, "normalizer"))
        assert tokenizer.normalizer.prepend == copy.copy(tokenizer).normalizer.prepend


def test_readers_see_a_new_token_whole_or_not_at_all(auto, tmp_path):
    auto.pad_token, done = "<0>", threading.Event()

    def edit():
        try:
            for number in range(1, ROUNDS):
                auto.pad_token = f"<{number}>"
        finally:
            done.set()

    def read(snapshot):
        while not done.is_set():
            twin = snapshot(auto)
            assert twin.pad_token_id == twin.get_vocab_size() - 1

    def reload(tokenizer):
        tokenizer.save_pretrained(tmp_path)
        return AutoTokenizer.from_pretrained(tmp_path)

    def pad():
        while not done.is_set():
            row = auto.encode("cat", padding=4)
            assert auto.get_vocab_size() > row.ids[-1] == auto.token_to_id(row.tokens[-1])

    snapshots = [copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one)), reload]
    at_once((edit,), (pad,), *((read, snapshot) for snapshot in snapshots))


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_that_is_forked_during_an_edit_can_edit(auto):
    done = threading.Event()

    def edit():
        while not done.is_set():
            auto.model_max_length = 5

    def fork():
        try:
            for _ in range(5):
                if not (child := os.fork()):
                    signal.alarm(60)
                    auto.model_max_length = 6
                    os._exit(auto.model_max_length)
                assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 6
        finally:
            done.set()

    at_once((edit,), (fork,))
