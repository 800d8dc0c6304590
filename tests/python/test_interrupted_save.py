"""A save that meets a full disk, or whose process is killed, leaves the old file whole."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tiny
import tokenloom

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and mounts")

PRELUDE = """
import os, sys, tokenloom
from tokenloom import Tokenizer, models
path = os.path.join(sys.argv[1], "tokenizer.json")
large = Tokenizer(models.WordLevel({f"word{id}": id for id in range(50_000)}, "word0"))
"""
OVERFILL = """
Tokenizer(models.WordLevel({"old": 0}, "old")).save(path)
try:
    large.save(path)
except tokenloom.FileError as error:
    print(error.errno, error.filename == path)
print(os.listdir(sys.argv[1]), Tokenizer.from_file(path).get_vocab())
"""
LIMIT = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536))"
UNHARMED = "['tokenizer.json'] {'old': 0}"


def test_a_full_disk(tmp_path):
    # The disk is 64 kB of memory, mounted where only the child sees it.
    mount = 'mount -t tmpfs -o size=64k tmpfs "$0" && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("this machine allows no private mounts")
    command = [*on_small_disk, sys.executable, "-c", PRELUDE + OVERFILL, tmp_path]
    output = subprocess.check_output(command, text=True)
    assert output.splitlines() == [f"{errno.ENOSPC} True", UNHARMED]


def test_a_limit_on_the_size_of_files(tmp_path):
    command = [sys.executable, "-c", PRELUDE + LIMIT + OVERFILL, tmp_path]
    output = subprocess.check_output(command, text=True)
    assert output.splitlines() == [f"{errno.EFBIG} True", UNHARMED]


def test_a_folder_whose_save_meets_that_limit_keeps_every_file(tmp_path):
    old = tiny.bert()
    old.chat_template = {"default": "a", "tool_use": "b"}
    files = {path: Path(path).read_bytes() for path in old.save_pretrained(tmp_path)}
    command = [sys.executable, "-c", PRELUDE + LIMIT + "; large.save_pretrained(sys.argv[1])"]
    assert b"File too large" in subprocess.run([*command, tmp_path], capture_output=True).stderr
    assert {str(path): path.read_bytes() for path in tmp_path.rglob("*.*")} == files


def test_a_kill_in_the_middle(tmp_path):
    tiny.bert().save(path := tmp_path / "tokenizer.json")
    program = PRELUDE + "large.save(path); print(flush=True)\nwhile True: large.save(path)"
    command = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline()
            whole = path.read_bytes()
            # Look at frozen moments until one is half way through a save.
            for _ in range(10_000):
                child.send_signal(signal.SIGSTOP)
                os.waitpid(child.pid, os.WUNTRACED)
                if any(file.stat().st_size < len(whole) for file in tmp_path.iterdir()):
                    break
                child.send_signal(signal.SIGCONT)
                time.sleep(0.002)
            else:
                pytest.fail("no save was caught under way")
        finally:
            child.kill()
    assert path.read_bytes() == whole
    tiny.bert().save(path)
    assert tokenloom.Tokenizer.from_file(path).get_vocab_size() == len(tiny.TOKENS)
