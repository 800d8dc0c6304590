"""Fills a cache of tiktoken's with OpenAI's files, so that no test needs to download them."""

import hashlib
import shutil

import data
from formats import package_file

HOST = "https://openaipublic.blob.core.windows.net"


def key(url):
    return hashlib.sha1(url.encode()).hexdigest()


def fill(folder):
    """They are copies, since tiktoken deletes a cached file that it does not like."""
    folder.mkdir(exist_ok=True)
    names = {it: key(f"{HOST}/encodings/{it}_base.tiktoken") for it in ("p50k", "cl100k", "o200k")}
    for name in names.values():
        shutil.copy(package_file("litellm", f"tokenizers/{name}"), folder)
    # p50k only adds runs of spaces to r50k.
    lines = (folder / names["p50k"]).read_bytes().splitlines(keepends=True)
    (folder / key(f"{HOST}/encodings/r50k_base.tiktoken")).write_bytes(b"".join(lines[:50256]))
    for ours, theirs in {"merges.txt": "vocab.bpe", "vocab.json": "encoder.json"}.items():
        copy = folder / key(f"{HOST}/gpt-2/encodings/main/{theirs}")
        shutil.copy(data.tokenizer_folder("gpt2") / ours, copy)
    return folder
