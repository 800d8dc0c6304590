"""The time to a first result, from a file or a folder."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..adapters import ADAPTERS
from ..data import documents, tokenizer_file, tokenizer_folder
from ..environments import OURS, REFERENCE
from ..measure import digest, timed
from ..rows import Measurement, Row, Run, Target

CHAT_PROGRAM = """
from {library} import AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained({folder!r})
chat = [dict(role="user", content="Why is the sky blue?")]
print(tokenizer.apply_chat_template(chat, add_generation_prompt=True, {options}))
"""
COUNT_PROGRAM = """
import sys
from tokenizers import Tokenizer
tokenizer = Tokenizer.from_file(sys.argv[1])
with open(sys.argv[2], encoding="utf-8", newline="") as file:
    print(len(tokenizer.encode(file.read())), sys.argv[2])
"""
SENTENCE = "The quick brown fox jumps over the lazy dog, twice a day."
#: A process is over so soon that its time is the mean of several runs.
PROCESS_RUNS = 5


def load(peer: str, tokenizer: str) -> Measurement:
    importlib.import_module(ADAPTERS[peer].module)
    with timed() as measurement:
        adapter = ADAPTERS[peer](tokenizer_file(tokenizer))
        ids = adapter.encode("word")
    measurement.digests = {"ids": digest(ids)}
    return measurement


def load_compiled(peer: str, tokenizer: str) -> Measurement:
    """Loading and a first sentence: ours from the compiled form, and the others' from JSON."""
    importlib.import_module(ADAPTERS[peer].module)
    with tempfile.TemporaryDirectory() as folder:
        file = tokenizer_file(tokenizer)
        if peer == OURS:  # Another process compiles it, so that nothing here is warm.
            source, file = file, Path(folder, "tokenizer.loom")
            command = [sys.executable, "-m", "tokenloom", "convert", source, "-o", file]
            subprocess.run(command, check=True, capture_output=True)
        with timed() as measurement:
            adapter = ADAPTERS[peer](file)
            ids = adapter.encode(SENTENCE)
    measurement.digests = {"ids": digest(ids)}
    return measurement


def whole_process(peer: str, *arguments: str | Path) -> tuple[Measurement, bytes]:
    """The time of a Python process from its start to its exit, and what it prints."""
    command, variables = [sys.executable, *arguments], dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        if peer == OURS:  # An installed package has its bytecode compiled; a source tree may not.
            variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        printed = subprocess.check_output(command, env=variables)
        with timed(PROCESS_RUNS, touch=False) as measurement:
            for _ in range(PROCESS_RUNS):
                subprocess.check_output(command, env=variables)
    return measurement, printed


def first_chat(peer: str, tokenizer: str) -> Measurement:
    """Importing the package, loading a folder and tokenizing one chat."""
    options = "" if peer == OURS else "return_dict=False"
    folder = str(tokenizer_folder(tokenizer))
    program = CHAT_PROGRAM.format(library=peer, folder=folder, options=options)
    measurement, printed = whole_process(peer, "-c", program)
    measurement.digests = {"ids": digest(json.loads(printed))}
    return measurement


def count(peer: str, tokenizer: str) -> Measurement:
    """`tokenloom count` on a small file, or a script that does the same."""
    program = ["-m", "tokenloom", "count", "-t"] if peer == OURS else ["-c", COUNT_PROGRAM]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "notes.txt")
        file.write_bytes(documents("english", 2000)[0][:2000].encode())
        measurement, printed = whole_process(peer, *program, tokenizer_file(tokenizer), file)
    measurement.digests = {"count": int(printed.split()[0])}
    return measurement


def rows(_limit: int) -> Iterator[Row]:
    runs = [Run(load, p, tokenizer="gemma-3") for p in (OURS, "kitoken", "gigatoken", REFERENCE)]
    targets = [Target(2, "kitoken"), Target(1, "gigatoken", "peak")]
    yield Row("startup/load/gemma-3", "ms", runs, targets)
    runs = [Run(load_compiled, p, tokenizer="gemma-3") for p in (OURS, "kitoken", REFERENCE)]
    yield Row("startup/load-compiled/gemma-3", "ms", runs, [Target(50, "kitoken")])
    runs = [Run(first_chat, p, tokenizer="SmolLM2-135M-Instruct") for p in (OURS, "transformers")]
    yield Row("startup/first-chat/SmolLM2", "ms", runs, [Target(10, "transformers")])
    runs = [Run(count, peer, tokenizer="gpt2") for peer in (OURS, REFERENCE)]
    yield Row("startup/count/gpt2", "ms", runs, [Target(1 / 1.5, REFERENCE)])
