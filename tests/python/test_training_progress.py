"""Training as it is watched and stopped, from Python and from C, and the example scripts."""

import io
import json
import os
import subprocess
import sys
import types

import pytest

import data
import tiny
import trained
from command_line import on_terminal
from tokenloom import Tokenizer
from tokenloom._native import buffers, ffi, lib, objects

pytestmark = trained.on_any_build
BPE_PHASES = ["Count words", "Tokenize words", "Count pairs", "Compute merges"]
PHASES = {
    "BPE": BPE_PHASES,
    "WordPiece": BPE_PHASES,
    "WordLevel": ["Count words", "Rank words"],
    "Unigram": ["Count words", "Find pieces", "Prune pieces"],
}


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def corpus(tmp_path):
    (path := tmp_path / "corpus.txt").write_text(data.stdlib_text(40_000), encoding="utf-8")
    return path


def python(*arguments):
    command = [sys.executable, "-X", "utf8", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)


@pytest.mark.parametrize("model", trained.MODELS)
def test_a_terminal_gets_a_finished_bar_for_each_phase(monkeypatch, corpus, model):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    trained.tokenizer(model).train(corpus, trained.trainer(model, show_progress=True))
    bars = [line.rpartition("\r")[2] for line in screen.getvalue().split("\n")[:-1]]
    assert [bar.partition(":")[0].strip() for bar in bars] == PHASES[model]
    assert all("100%" in bar and "<00:00" in bar and "/s]" in bar for bar in bars)


def test_a_terminal_that_reports_no_size_gets_bars(tmp_path, corpus):
    shown = on_terminal("train", corpus, "-o", tmp_path)
    assert all(f"{phase:14}: 100%" in shown for phase in BPE_PHASES)


def test_a_notebook_gets_bars(monkeypatch, capsys):
    shell = types.SimpleNamespace(kernel=object(), config={})
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    trained.on(["a b"], show_progress=True)
    assert "Compute merges" in capsys.readouterr().err


def test_it_is_silent_in_a_pipe_and_when_asked(monkeypatch, capfd):
    trained.on(["a b"], show_progress=True)
    assert capfd.readouterr() == ("", "")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    trained.on(["a b"], show_progress=False)
    trained.on(["a b"], show_progress=True, progress_format="silent")
    assert screen.getvalue() == ""


def test_progress_as_json(capsys):
    trained.on(["ab ab abc"], progress_format="json")
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert list(dict.fromkeys(line["stage"] for line in lines)) == BPE_PHASES
    assert lines[-1] == {"stage": "Compute merges", "current": 2, "total": 2}


@pytest.mark.parametrize(
    ("model", "phase"), [(model, phase) for model in ("BPE", "Unigram") for phase in PHASES[model]]
)
def test_ctrl_c_in_any_phase_changes_nothing(monkeypatch, corpus, model, phase):
    class Impatient(Terminal):
        def write(self, text):
            if phase in text and not self.getvalue().endswith("^C"):
                super().write("^C")
                raise KeyboardInterrupt
            return len(text)

    made = trained.tokenizer(model)
    before = made.to_str()
    monkeypatch.setattr(sys, "stderr", Impatient())
    with pytest.raises(KeyboardInterrupt):
        made.train(corpus, trained.trainer(model, show_progress=True))
    assert made.to_str() == before


def test_a_real_ctrl_c_stops_work_that_would_never_end(corpus):
    script = """if True:
        import os, signal, sys, threading, time
        from tokenloom import *
        tokenizer = Tokenizer(models.Unigram())
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            tokenizer.train(sys.argv[1], trainers.UnigramTrainer(n_sub_iterations=2**32 - 1))
        except KeyboardInterrupt:
            spent = -1
            while time.process_time() - spent > 0.01:  # Until the work has stopped too.
                spent = time.process_time()
                time.sleep(0.2)
            print(tokenizer.get_vocab_size())
    """
    assert python("-c", script, corpus).stdout == "1\n"


def test_a_debug_build_says_once_that_it_is_slow():
    train = "Tokenizer(BPE()).train_from_iterator(['a'])"
    result = python("-W", "always", "-c", f"from tokenloom import *\n{train}\n{train}")
    assert result.stderr.count("training is slow") == objects.is_debug_build()


def test_the_c_abi_alone_trains_in_steps(tmp_path, corpus):
    def check(status):
        assert status == lib.TL_STATUS_OK, ffi.string(lib.tl_error_message())

    def start():
        check(
            lib.tl_training_new(tokenizer, options, len(options), out := ffi.new("tl_training **"))
        )
        return ffi.gc(out[0], lib.tl_training_free)

    trained.tokenizer().save(path := tmp_path / "tokenizer.json")
    tokenizer = buffers.read_object("tokenizer", lib.tl_tokenizer_from_file, os.fsencode(path))
    options, counts = b'{"vocab_size": 300}', os.fsencode(tmp_path / "counts")
    file, text = ffi.new("char[]", os.fsencode(corpus)), ffi.new("char[]", "雨".encode())
    check(lib.tl_training_add_files(counting := start(), [file], 1, ffi.NULL))
    check(lib.tl_training_add_texts(counting, [(text, 3)], 1))
    assert lib.tl_training_add_texts(counting, [(text, 2)], 1) == lib.TL_STATUS_TEXT
    check(lib.tl_training_save_counts(counting, counts))

    check(lib.tl_training_load_counts(learning := start(), counts))
    check(lib.tl_training_learn(learning))
    now, phases = ffi.new("tl_progress *", {"busy": True}), {}
    while now.busy:
        check(lib.tl_training_step(learning, now))
        phases[ffi.unpack(now.phase.data, now.phase.len).decode()] = now.done == now.total
    assert all(phases[phase] for phase in BPE_PHASES[1:])
    check(lib.tl_training_apply(learning, tokenizer))
    check(lib.tl_tokenizer_save(tokenizer, os.fsencode(path), False))
    expected = trained.on([corpus.read_text(encoding="utf-8"), "雨"], vocab_size=300)
    assert Tokenizer.from_file(path).to_str() == expected.to_str()


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("train.py", "'[UNK]', '?']"),
        ("train_gpt.py", "Naïve readers paid 2048 ¥ for it 🦊"),
        ("train_bert.py", "naive readers paid 2048 for it"),
        ("train_llama.py", "Naïve readers paid 2048 ¥ for it 🦊"),
    ],
)
def test_a_training_example(reference, tmp_path, corpus, script, expected):
    output = tmp_path / "tokenizer.json"
    result = python(
        data.ROOT / "examples/python" / script, corpus, "-o", output, "--vocab-size", "900"
    )
    assert expected in result.stdout, result.stderr
    assert reference.Tokenizer.from_file(str(output)).get_vocab_size() == 900


def test_the_example_of_extending(tmp_path, corpus):
    tiny.byte_level().save(tmp_path / "tokenizer.json")
    options = ["--base", tmp_path, "--new-tokens", "500", "-o", tmp_path / "extended.json"]
    result = python(data.ROOT / "examples/python/extend_gpt2.py", corpus, *options)
    before, after = result.stdout.splitlines()
    assert before == "before 256 tokens: 1.00 bytes per token"
    assert after.startswith("after  756 tokens")
    assert float(after.split()[3]) > 2
