"""C beside llama.cpp's tokenizer, on the same GGUF vocabulary and on one thread.

The program gets `FILE SIZE`, and reads that many bytes of texts, each ended by the byte 0xFF. It
prints the seconds to its first token and the seconds for the texts, one call each. Then it writes
their ids as the programs of `languages` do.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator

from .. import programs
from ..data import CORPORA, documents, package_folder
from ..environments import LLAMA_CPP, OURS, conda_prefix
from ..measure import size_of, touch_memory
from ..rows import MB, Measurement, Row, Run, Target
from .languages import digests_of

SOURCE = "benchmarks/jobs/gguf.c"
VOCABULARIES = ("gpt-2", "llama-bpe", "llama-spm")


def _run(peer: str, vocabulary: str, texts: list[str]) -> tuple[float, float, dict[str, int]]:
    if peer == OURS:
        program = programs.c(SOURCE)
    else:
        prefix = conda_prefix(peer)
        flags = ["-DLLAMA_CPP", "-isystem", str(prefix / "include")]
        program = programs.c(SOURCE, "llama", prefix / "lib", flags)
    file = package_folder("llama-cpp-python") / f"models/ggml-vocab-{vocabulary}.gguf"
    given = b"".join(text.encode() + b"\xff" for text in texts)
    touch_memory()
    output = subprocess.check_output([*program, file, str(len(given))], input=given)
    seconds, _, ids = output.partition(b"\n")
    loading, encoding = map(float, seconds.split())
    return loading, encoding, digests_of(ids, len(texts))


def load(peer: str, vocabulary: str) -> Measurement:
    seconds, _, checks = _run(peer, vocabulary, documents("english", 10_000))
    return Measurement(seconds, digests=checks)


def encode(peer: str, vocabulary: str, corpus: str, size: int) -> Measurement:
    texts = documents(corpus, size)
    _, seconds, checks = _run(peer, vocabulary, texts)
    return Measurement(seconds, size_of(texts), digests=checks)


def rows(limit: int) -> Iterator[Row]:
    if not shutil.which("micromamba"):
        print(
            "There is no micromamba to fetch llama.cpp, so its rows are left out", file=sys.stderr
        )
        return
    peers, targets = (OURS, LLAMA_CPP), [Target(10, LLAMA_CPP)]
    for name in VOCABULARIES:
        yield Row(
            f"gguf/{name}/load", "ms", [Run(load, p, vocabulary=name) for p in peers], targets
        )
        for corpus in CORPORA:
            job = {"vocabulary": name, "corpus": corpus, "size": min(limit, 5 * MB)}
            yield Row(
                f"gguf/{name}/{corpus}", "MB/s", [Run(encode, p, **job) for p in peers], targets
            )
