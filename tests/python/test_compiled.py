"""The compiled form, as a user meets it. The engine's tests damage and forge it byte by byte."""

import copy
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import data
import tokenloom
from command_line import output
from tokenloom import AutoTokenizer, Tokenizer, normalizers, trainers

TEXT = "Hello world!  It's 12,345 o'clock\n\tin 東京, naïve café 😁 <s>\u200b f(x,y);" * 3
CHAT = [{"role": "user", "content": "Why is the sky blue? <|im_end|>"}]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases on files")


def compiled(tokenizer, folder, name="tokenizer.loom"):
    tokenizer.save_compiled(folder / name)
    return folder / name


def behaviour(tokenizer):
    encoding = tokenizer.encode(TEXT, "and its pair")
    as_text = tokenizer.encode_ids(TEXT, encode_special_tokens=True)
    fields = (encoding.ids, encoding.tokens, encoding.offsets, encoding.type_ids)
    return fields, as_text, tokenizer.decode(encoding.ids), tokenizer.get_vocab_size()


def is_mapped(path):
    return str(path) in Path("/proc/self/maps").read_text()


@pytest.fixture(scope="module")
def gpt2():
    return Tokenizer.from_file(data.tokenizer_file("gpt2"))


@pytest.fixture(scope="module")
def gpt2_bytes(gpt2, tmp_path_factory):
    return compiled(gpt2, tmp_path_factory.mktemp("gpt2")).read_bytes()


@pytest.fixture
def file(gpt2_bytes, tmp_path):
    (path := tmp_path / "gpt2.loom").write_bytes(gpt2_bytes)
    return path


@pytest.mark.parametrize("name", ["gpt2", "mistral-7b", "bert-base-uncased", "t5-small"])
def test_it_is_the_same_tokenizer_and_converts_back(name, tmp_path):
    tokenizer = Tokenizer.from_file(data.tokenizer_file(name))
    loaded = Tokenizer.from_file(compiled(tokenizer, tmp_path))
    assert behaviour(loaded) == behaviour(tokenizer)
    assert loaded.to_str() == tokenizer.to_str()


def test_a_sentencepiece_model_keeps_its_own_rules(tmp_path):
    tokenizer = Tokenizer.from_sentencepiece(data.tokenizer_folder("t5-small") / "spiece.model")
    loaded = Tokenizer.from_file(compiled(tokenizer, tmp_path))
    assert behaviour(loaded) == behaviour(tokenizer)
    assert loaded.to_str() == tokenizer.to_str()


@pytest.mark.parametrize("model", ["BPE", "WordPiece", "WordLevel", "Unigram"])
def test_an_untrained_tokenizer(model, tmp_path):
    tokenizer = Tokenizer(getattr(tokenloom.models, model)())
    assert Tokenizer.from_file(compiled(tokenizer, tmp_path)).to_str() == tokenizer.to_str()


def test_a_model_keeps_its_config_and_chat_templates(tmp_path):
    auto = AutoTokenizer.from_pretrained(data.tokenizer_folder("SmolLM2-135M-Instruct"))
    auto.chat_template = {"default": auto.chat_template, "short": "{{ eos_token }}"}
    auto.padding_side = "left"
    path = compiled(auto, tmp_path)
    for loaded in (AutoTokenizer.from_pretrained(path), AutoTokenizer.from_file(str(path))):
        assert repr(loaded) == repr(auto)
        assert (loaded.chat_template, loaded.padding_side) == (auto.chat_template, "left")
        assert loaded.apply_chat_template(CHAT) == auto.apply_chat_template(CHAT)
        assert loaded.to_str() == auto.to_str()
    assert AutoTokenizer.from_pretrained(path, pad_token="<new>").pad_token_id == 49152
    assert type(Tokenizer.from_file(path)) is Tokenizer


def test_an_argument_replaces_a_framing_token_as_in_the_folder(tmp_path):
    folder, file = data.tokenizer_folder("t5-small"), tmp_path / "t5.loom"
    AutoTokenizer.from_pretrained(folder).save_compiled(file)
    for source in (folder, file):
        tokenizer = AutoTokenizer.from_pretrained(source, eos_token="<pad>")
        assert tokenizer.encode("a").tokens == ["▁", "a", "<pad>"]


def test_from_pretrained_takes_the_file_for_no_repository(gpt2, file, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(file.parent)
    for name in (file, file.name):
        assert behaviour(Tokenizer.from_pretrained(name)) == behaviour(gpt2)


def test_assigned_settings_are_saved_as_in_a_folder(gpt2, tmp_path):
    tokenizer = copy.copy(gpt2)
    tokenizer.eos_token = "<|endoftext|>"
    assert AutoTokenizer.from_pretrained(compiled(tokenizer, tmp_path)).eos_token_id == 50256


def test_stored_lengths_count_as_a_files(gpt2, tmp_path):
    tokenizer = copy.copy(gpt2)
    tokenizer.enable_truncation(4)
    loaded = Tokenizer.from_file(compiled(tokenizer, tmp_path))
    assert (len(loaded.encode(TEXT)), loaded.encode_ids(TEXT)) == (4, gpt2.encode_ids(TEXT))


@pytest.mark.filterwarnings("ignore:this is a debug build")
def test_edits_pickles_and_training_work_after_loading(tmp_path):
    def story(tokenizer):
        yield behaviour(pickle.loads(pickle.dumps(tokenizer)))
        tokenizer.add_tokens(["o'clock"])
        tokenizer.normalizer = normalizers.Lowercase()
        tokenizer.model.ignore_merges = True
        yield behaviour(tokenizer)
        trainer = trainers.BpeTrainer(vocab_size=280, show_progress=False)
        tokenizer.train_from_iterator([TEXT], trainer, extend=True)
        yield behaviour(tokenizer)

    tokenizer = Tokenizer.from_file(Path(__file__).parents[1] / "cases/stored/0.1.0/tokenizer.json")
    assert [*story(Tokenizer.from_file(compiled(tokenizer, tmp_path)))] == [*story(tokenizer)]


def test_bytes_and_pipes_load_too(gpt2, gpt2_bytes):
    assert Tokenizer.from_buffer(gpt2_bytes).encode_ids(TEXT) == gpt2.encode_ids(TEXT)
    if sys.platform != "win32":
        program = "import tokenloom as t; print(t.Tokenizer.from_file('/dev/stdin').count('a b'))"
        assert int(subprocess.check_output([sys.executable, "-c", program], input=gpt2_bytes)) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda it: it[: len(it) // 2], "is cut short"),
        (lambda it: it[:20], "is cut short"),
        (lambda it: it[:-9] + bytes([it[-9] ^ 1]) + it[-8:], "checksum is wrong"),
        (lambda it: it + b"\n", "checksum is wrong"),
        (lambda it: it.replace(b"\r\n", b"\n"), "took it for text"),
        (lambda it: it.decode(errors="replace").encode(), "took it for text"),
        (lambda it: b"\xef\xbb\xbf" + it, "took it for text"),
        (lambda it: b"", "is empty"),
        (lambda it: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(file, damage, message):
    file.write_bytes(damage(file.read_bytes()))
    for load in (Tokenizer.from_file, AutoTokenizer.from_pretrained):
        with pytest.raises(tokenloom.FormatError, match=rf"gpt2\.loom: .*{message}"):
            load(file)


@on_linux
def test_the_file_is_mapped_for_as_long_as_it_is_used(file):
    descriptors = len(os.listdir("/proc/self/fd"))
    tokenizer = Tokenizer.from_file(file)
    assert is_mapped(file)
    del tokenizer
    assert not is_mapped(file)
    assert len(os.listdir("/proc/self/fd")) <= descriptors


@pytest.mark.parametrize("how", ["save", "copy", "empty", "another process", "delete"])
def test_a_loaded_tokenizer_outlives_its_file(gpt2, file, tmp_path, how):
    tokenizer, other = Tokenizer.from_file(file), Tokenizer(tokenloom.models.BPE())
    program = f"open({str(file)!r}, 'r+b').write(bytes({file.stat().st_size}))"
    {
        "save": lambda: other.save_compiled(file),
        "copy": lambda: shutil.copyfile(compiled(other, tmp_path), file),
        "empty": lambda: os.truncate(file, 0),
        "another process": lambda: subprocess.run([sys.executable, "-c", program], check=True),
        "delete": file.unlink,
    }[how]()
    assert behaviour(tokenizer) == behaviour(gpt2)


@on_linux
def test_a_file_that_is_open_for_writing_is_copied(gpt2, file):
    with file.open("r+b") as writer:
        tokenizer = Tokenizer.from_file(file)
        writer.truncate(0)
    assert behaviour(tokenizer) == behaviour(gpt2)


@on_linux
def test_a_forked_child_outlives_the_file_too(gpt2, file):
    program = f"""
import os, tokenloom
tokenizer = tokenloom.Tokenizer.from_file({str(file)!r})
if os.fork() == 0:
    os.truncate({str(file)!r}, 0)
    print(tokenizer.encode_ids({TEXT!r}))
else:
    os.wait()
"""
    printed = subprocess.check_output([sys.executable, "-W", "error", "-c", program])
    assert json.loads(printed) == gpt2.encode_ids(TEXT)


def test_the_command_line_writes_and_reads_it(tmp_path):
    folder, path = data.tokenizer_folder("SmolLM2-135M-Instruct"), tmp_path / "model.loom"
    auto = AutoTokenizer.from_pretrained(folder)
    output("convert", folder, "-o", path)
    assert AutoTokenizer.from_pretrained(path).chat_template == auto.chat_template
    output("convert", path, "-o", tmp_path / "again.loom")
    assert (tmp_path / "again.loom").read_bytes() == path.read_bytes()
    assert json.loads(output("convert", "-t", path, "-o", "-")) == json.loads(auto.to_str())
