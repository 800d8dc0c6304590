"""The Python samples of the README and the manual run, and print what they show."""

import re
import subprocess
import sys

import pytest

import data
import samples
from benchmarks.data import tokenizer_folder
from hub_server import Hub, client_variables

PAGES = sorted([*data.ROOT.glob("*.md"), *data.ROOT.glob("docs/*.md")])


def run_page(page, folder, python=sys.executable):
    """Runs a page in a folder that has only `corpus.txt`, with the test tokenizers as the Hub."""
    data.tokenizer_folder("gpt2")
    (work := folder / "work").mkdir()
    (work / "corpus.txt").write_text(data.stdlib_text(200_000), encoding="utf-8")
    with Hub(lambda name, revision: tokenizer_folder(name)) as hub:
        result = subprocess.run(
            [python, "-X", "utf8", samples.__file__, page],
            cwd=work,
            env=client_variables(hub.endpoint, folder / "cache"),
            capture_output=True,
            encoding="utf-8",
        )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if samples.BLOCK.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_the_samples_run(page, tmp_path):
    run_page(page, tmp_path)


def test_a_sample_that_is_wrong_fails(tmp_path, capsys):
    (page := tmp_path / "page.md").write_text("```python\nx = 1\n```\n```pycon\n>>> x\n2\n```\n")
    assert samples.run(page) == 1
    assert "line 5" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
