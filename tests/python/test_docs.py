"""The samples of the README and the manual run, and print what they show. Their links hold."""

import re
import sysconfig
from pathlib import Path

import pytest

import data
import pages
import samples


def test_the_readme(tmp_path):
    pages.take_the_tour(tmp_path, Path(sysconfig.get_path("scripts")))


def test_the_readme_has_the_swift_of_an_example():
    example = data.ROOT / "examples/swift/PretrainedTokenizerExample/main.swift"
    (sample,) = pages.blocks(pages.README, "swift")
    assert sample in example.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    [page for page in pages.MANUAL if samples.BLOCK.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_the_samples_run(page, tmp_path):
    pages.run_samples(page, tmp_path)


def test_a_sample_that_is_wrong_fails(tmp_path, capsys):
    (page := tmp_path / "page.md").write_text("```python\nx = 1\n```\n```pycon\n>>> x\n2\n```\n")
    assert samples.run(page) == 1
    assert "line 5" in capsys.readouterr().out


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [pages.README, *pages.MANUAL], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (file or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)
