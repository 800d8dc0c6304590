"""The time to a first result, from a file or a folder."""

import importlib
import json
import subprocess
import sys
from collections.abc import Iterator

from ..adapters import ADAPTERS
from ..data import tokenizer_file, tokenizer_folder
from ..environments import OURS, REFERENCE
from ..measure import digest, timed
from ..rows import Measurement, Row, Run, Target

CHAT_PROGRAM = """
from {library} import AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained({folder!r})
chat = [dict(role="user", content="Why is the sky blue?")]
print(tokenizer.apply_chat_template(chat, add_generation_prompt=True, {options}))
"""


def load(peer: str, tokenizer: str) -> Measurement:
    importlib.import_module(ADAPTERS[peer].module)
    with timed() as measurement:
        adapter = ADAPTERS[peer](tokenizer_file(tokenizer))
        ids = adapter.encode("word")
    measurement.digests = {"ids": digest(ids)}
    return measurement


def first_chat(peer: str, tokenizer: str) -> Measurement:
    """A whole process, from its start to its exit."""
    options = "" if peer == OURS else "return_dict=False"
    folder = str(tokenizer_folder(tokenizer))
    program = CHAT_PROGRAM.format(library=peer, folder=folder, options=options)
    with timed(touch=False) as measurement:
        printed = subprocess.check_output([sys.executable, "-c", program])
    measurement.digests = {"ids": digest(json.loads(printed))}
    return measurement


def rows(_limit: int) -> Iterator[Row]:
    runs = [Run(load, p, tokenizer="gemma-3") for p in (OURS, "kitoken", "gigatoken", REFERENCE)]
    targets = [Target(2, "kitoken"), Target(1, "gigatoken", "peak")]
    yield Row("startup/load/gemma-3", "ms", runs, targets)
    runs = [Run(first_chat, p, tokenizer="SmolLM2-135M-Instruct") for p in (OURS, "transformers")]
    yield Row("startup/first-chat/SmolLM2", "ms", runs, [Target(10, "transformers")])
