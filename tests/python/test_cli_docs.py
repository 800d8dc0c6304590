"""The manual's commands run, and its sessions print what they are shown to."""

import glob
import json
import re
import shlex
from pathlib import Path

import pyarrow
import pytest

import data
import pages
from command_line import output
from formats import write_gguf, write_ranks

SESSIONS = pages.blocks(data.ROOT / "docs/cli.md", "console")
COMMANDS = {
    line
    for page in pages.MANUAL
    for block in pages.blocks(page, "sh")
    for line in block.splitlines()
    if line.startswith("tokenloom ")
}


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.split()[2])
def test_a_session(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in set(re.findall(r"-t ([^\s/]+)", session)):
        Path(name).symlink_to(data.tokenizer_folder(name))
    for step in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, _, expected = step.partition("\n")
        match shlex.split(command):
            case ["echo", text, ">", name]:
                Path(name).write_text(text + "\n")
            case [_, *arguments]:
                assert output(*arguments) == expected


@pytest.fixture
def named_files(tmp_path, monkeypatch):
    """A folder with every input that a command of the manual names."""
    monkeypatch.chdir(tmp_path)
    text = data.stdlib_text(50_000)
    records = "".join(json.dumps({"text": line}) + "\n" for line in text.splitlines()).encode()
    Path("corpus.txt").write_text(text, encoding="utf-8")
    Path("medical.jsonl").write_bytes(records)
    Path("data").mkdir()
    Path("data/part.jsonl.zst").write_bytes(pyarrow.compress(records, "zstd"))
    Path("gpt2").symlink_to(data.tokenizer_folder("gpt2"))
    Path("SmolLM2-135M-Instruct").symlink_to(data.tokenizer_folder("SmolLM2-135M-Instruct"))
    Path("chats.jsonl").write_text(json.dumps({"prompt": "Two and two?", "completion": "Four."}))
    Path("spiece.model").symlink_to(data.tokenizer_folder("t5-small") / "spiece.model")
    write_ranks(Path("tokenizer.model"), "gpt2")
    write_gguf("model.gguf", "gpt2", ["a", "b", "ab"], token_merges=["a b"], tokenizer_pre="gpt-2")


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_a_command_writes_its_output(command, named_files):
    arguments = [path for word in shlex.split(command)[1:] for path in glob.glob(word) or [word]]
    output(*arguments)
    target = Path(arguments[arguments.index("-o") + 1] if "-o" in arguments else "tokenizer.json")
    if target.is_dir():
        assert json.loads((target / "manifest.json").read_bytes())["shards"]
    else:
        assert output("encode", "-t", target, "--no-special", "--text", "ab").split()
