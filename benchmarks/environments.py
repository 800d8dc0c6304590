"""The peers' pinned versions, and the virtual environments that hold them."""

import functools
import subprocess
import sys
import venv
from pathlib import Path

from .data import FOLDER

OURS = "tokenloom"
REFERENCE = "tokenizers-0.23"
NEXT = "tokenizers-1.0"
#: A C library from conda-forge. Every other peer is a Python package.
LLAMA_CPP = "llama.cpp"

PINS = {
    REFERENCE: "tokenizers==0.23.3",
    NEXT: "tokenizers==1.0.1",
    "chonkie": "chonkie==1.7.0",
    "datasets": "datasets==5.2.0",
    "fastokens": "fastokens==0.3.5",
    "gigabpe": "gigabpe==0.1.0",
    "gigatoken": "gigatoken==0.10.0",
    "kitoken": "kitoken==0.11.1",
    LLAMA_CPP: "llama.cpp=9222",
    "nanotoken": "nanotoken==0.1.0",
    "semantic-text-splitter": "semantic-text-splitter==0.33.1",
    "semchunk": "semchunk==4.1.1",
    "sentencepiece": "sentencepiece==0.2.3",
    "snaptokens": "snaptokens==0.2.6",
    "tiktoken": "tiktoken==0.14.0",
    "tokie": "tokie==0.1.4",
    "transformers": "transformers==5.27.1",
}


@functools.cache
def interpreter(peer: str) -> Path:
    """The Python that has `peer`, set up on first use."""
    if peer == OURS:
        return Path(sys.executable)
    if peer == LLAMA_CPP:
        conda_prefix(peer)
        return Path(sys.executable)
    # Both lines of tokenizers have the same import name.
    if peer == NEXT:
        return _environment(NEXT, [PINS[NEXT], "numpy"])
    pins = [pin for name, pin in PINS.items() if name not in (NEXT, LLAMA_CPP)]
    return _environment("peers", [*pins, "numpy", "jinja2"])


def conda_prefix(peer: str) -> Path:
    """Where micromamba has installed `peer`, which it does on first use."""
    folder = FOLDER / "environments" / PINS[peer].replace("=", "-")
    if not (stamp := folder / "installed.txt").exists():
        print(f"installing {PINS[peer]} into {folder}", file=sys.stderr)
        create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", folder, PINS[peer]], check=True)
        stamp.write_text(PINS[peer])
    return folder


def _environment(name: str, requirements: list[str]) -> Path:
    folder = FOLDER / "environments" / name
    python, stamp = folder / "bin/python", folder / "installed.txt"
    wanted = "\n".join([sys.version, *requirements])
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"installing {', '.join(requirements)} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        stamp.write_text(wanted)
    return python
