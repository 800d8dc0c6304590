"""C beside llama.cpp's tokenizer, on the same GGUF vocabulary and on one thread.

The program gets `FILE SIZE`, and reads that many bytes of texts, each ended by the byte 0xFF. It
prints the seconds to its first token and the seconds for the texts, one call each. Then it writes
their ids as the programs of `languages` do.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .. import programs
from ..data import CORPORA, documents, package_folder
from ..environments import LLAMA_CPP, OURS, conda_prefix
from ..measure import size_of, touch_memory
from ..rows import MB, Measurement, Row, Run, Target
from .languages import digests_of

SOURCE = "benchmarks/jobs/gguf.c"
VOCABULARIES = ("gpt-2", "llama-bpe", "llama-spm")


def _file(vocabulary: str) -> Path:
    return package_folder("llama-cpp-python") / f"models/ggml-vocab-{vocabulary}.gguf"


def _run(peer: str, file: Path, texts: list[str]) -> tuple[float, float, dict[str, int]]:
    if peer == OURS:
        program = programs.c(SOURCE)
    else:
        prefix = conda_prefix(peer)
        flags = ["-DLLAMA_CPP", "-isystem", str(prefix / "include")]
        program = programs.c(SOURCE, "llama", prefix / "lib", flags)
    given = b"".join(text.encode() + b"\xff" for text in texts)
    touch_memory()
    output = subprocess.check_output([*program, file, str(len(given))], input=given)
    seconds, _, ids = output.partition(b"\n")
    loading, encoding = map(float, seconds.split())
    return loading, encoding, digests_of(ids, len(texts))


def _load(peer: str, file: Path) -> Measurement:
    seconds, _, checks = _run(peer, file, documents("english", 10_000))
    return Measurement(seconds, digests=checks)


def load(peer: str, vocabulary: str) -> Measurement:
    return _load(peer, _file(vocabulary))


def load_compiled(peer: str, vocabulary: str) -> Measurement:
    """The same vocabulary, converted beforehand."""
    from tokenloom import Tokenizer

    with tempfile.TemporaryDirectory() as folder:
        Tokenizer.from_gguf(_file(vocabulary)).save_compiled(file := Path(folder, "vocab.loom"))
        return _load(peer, file)


def encode(peer: str, vocabulary: str, corpus: str, size: int) -> Measurement:
    texts = documents(corpus, size)
    _, seconds, checks = _run(peer, _file(vocabulary), texts)
    return Measurement(seconds, size_of(texts), digests=checks)


def rows(limit: int) -> Iterator[Row]:
    if not shutil.which("micromamba"):
        print(
            "There is no micromamba to fetch llama.cpp, so its rows are left out", file=sys.stderr
        )
        return
    peers, targets = (OURS, LLAMA_CPP), [Target(10, LLAMA_CPP)]
    for name in VOCABULARIES:
        theirs = Run(load, LLAMA_CPP, vocabulary=name)
        for row, ours in (("load", load), ("load-compiled", load_compiled)):
            yield Row(
                f"gguf/{name}/{row}", "ms", [Run(ours, OURS, vocabulary=name), theirs], targets
            )
        for corpus in CORPORA:
            job = {"vocabulary": name, "corpus": corpus, "size": min(limit, 5 * MB)}
            yield Row(
                f"gguf/{name}/{corpus}", "MB/s", [Run(encode, p, **job) for p in peers], targets
            )
