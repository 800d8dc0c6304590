"""Follows the README and the manual as a reader would, with the test tokenizers as the Hub."""

import contextlib
import re
import shlex
import subprocess
import sys

import data
import samples
from benchmarks.data import tokenizer_folder
from hub_server import Hub, client_variables

README = data.ROOT / "README.md"
MANUAL = sorted(data.ROOT.glob("docs/*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@contextlib.contextmanager
def _shell(folder):
    """Runs commands, which must succeed, in a folder that starts with only `corpus.txt`."""
    data.tokenizer_folder("gpt2")
    (work := folder / "work").mkdir()
    (work / "corpus.txt").write_text(data.stdlib_text(200_000), encoding="utf-8")
    with Hub(lambda name, revision: tokenizer_folder(name)) as hub:
        options = {"cwd": work, "env": client_variables(hub.endpoint, folder / "cache")}

        def run(*command):
            result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
            assert result.returncode == 0, result.stdout + result.stderr

        yield run


def run_samples(page, folder):
    with _shell(folder) as run:
        run(sys.executable, "-X", "utf8", samples.__file__, page)


def take_the_tour(folder, scripts):
    """The README's Python samples and then its commands, with the programs in `scripts`."""
    (commands,) = (block for block in blocks(README, "sh") if block.startswith("tokenloom "))
    with _shell(folder) as run:
        run(scripts / "python", "-X", "utf8", samples.__file__, README)
        for program, *arguments in map(shlex.split, commands.splitlines()):
            run(scripts / program, *arguments)
